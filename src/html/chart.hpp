// Charts as inline SVG, so that they need no script and print sharply. Colours are the style
// sheet's.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace assay::html {

/// Escapes text for use in HTML, including inside a quoted attribute.
std::string escape_html(std::string_view text);

/// A card of the page. `body` is markup.
std::string figure(const std::string& title, const std::string& note, const std::string& body,
                   bool wide = false);

struct Axis {
  std::string unit;   // "B", "s", or a unit that takes a decimal prefix; can be empty
  std::string title;  // of the horizontal axis
  enum Scale { kFromZero, kTight, kLog } scale = kFromZero;
};

struct Point {
  double x, y;
  std::string label{};  // shown when the pointer rests on it
};

inline constexpr int kShades = 8;
inline constexpr int kAlarmShade = -1, kMutedShade = -2;

struct Line {
  std::string label;  // for the legend; can be empty
  int shade = 0;
  enum Style { kJoined, kDashed, kDots, kColumns } style = kJoined;
  std::vector<Point> points;
};

/// A vertical rule, or with `pin` a named point on the horizontal axis.
struct Mark {
  std::string label;
  double x;
  bool pin = false;
};

struct Chart {
  std::string title, note;
  Axis x, y;
  std::vector<Line> lines;
  std::vector<Mark> marks;
};

/// Empty if there is no point to draw.
std::string draw_chart(Chart chart);
/// A chart with more than kShades shades continues in further ones, each with the lines that have
/// no shade of their own. If there are too many charts, a last card says how many are left out.
std::string draw_charts(const std::vector<Chart>& charts);

}  // namespace assay::html
