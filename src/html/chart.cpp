#include "html/chart.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/format.hpp"
#include "core/text.hpp"

namespace assay::html {
namespace {

constexpr double kWidth = 440, kHeight = 250;
constexpr double kLeft = 44, kRight = kWidth - 16, kTop = 24, kBottom = kHeight - 38;
constexpr std::size_t kMostDots = 40;
/// The rest of a large job is in the tables and in the fleet's distributions.
constexpr int kMostCharts = 24, kMostPages = 4;

/// A stored report can hold any number.
bool drawable(const Axis& axis, double value) {
  return std::abs(value) < 1e30 && (axis.scale != Axis::kLog || value > 1e-30);
}

struct Scale {
  bool log;
  double low, high, from, to;
  std::vector<double> ticks;

  [[nodiscard]] double operator()(double value) const {
    const double share =
        log ? std::log(value / low) / std::log(high / low) : (value - low) / (high - low);
    return from + share * (to - from);
  }
};

void add_log_ticks(Scale& scale, double base) {
  const double first = std::ceil(std::log(scale.low) / std::log(base));
  const double last = std::floor(std::log(scale.high) / std::log(base));
  const int count = static_cast<int>(last - first) + 1;
  if (base == 10 && count < 3) {
    for (int i = -1; i < count; ++i) {
      for (const double digit : {1, 2, 5}) scale.ticks.push_back(digit * std::pow(base, first + i));
    }
    return;
  }
  for (int i = 0; i < count; i += (count + 5) / 6) scale.ticks.push_back(std::pow(base, first + i));
}

void add_even_ticks(Scale& scale) {
  const double rough = (scale.high - scale.low) / 6;
  double step = std::pow(10, std::floor(std::log10(rough)));
  step *= rough > 5 * step ? 10 : rough > 2 * step ? 5 : 2;
  for (int i = 0; i < 8; ++i) scale.ticks.push_back((std::ceil(scale.low / step) + i) * step);
}

Scale scale_of(const Axis& axis, const std::vector<double>& values, double from, double to) {
  const auto [least, most] = std::minmax_element(values.begin(), values.end());
  Scale scale{axis.scale == Axis::kLog, *least, *most, from, to};
  if (scale.log) {
    scale.low /= 1.2;
    scale.high *= 1.2;
    add_log_ticks(scale, axis.unit == "B" || axis.unit == "size" ? 2 : 10);
  } else {
    if (axis.scale == Axis::kFromZero) scale.low = std::min(scale.low, 0.0);
    const double pad = std::max({0.06 * (scale.high - scale.low), 0.01 * std::abs(*most), 1e-30});
    if (axis.scale == Axis::kTight) scale.low -= pad;
    scale.high += pad;
    add_even_ticks(scale);
  }
  std::erase_if(scale.ticks, [&](double tick) { return tick < scale.low || tick > scale.high; });
  return scale;
}

/// The unit with the prefix that suits the largest figure, and what that prefix divides by.
std::pair<std::string, double> scale_unit(const std::string& unit, double most) {
  if (unit == "s") return most < 1e-5 ? std::pair{"ns", 1e-9} : std::pair{"s", 1.0};
  if (unit == "Hz") return {"MHz", 1e6};
  if (!unit.ends_with("/s")) return {unit == "size" || unit == "B" ? "" : unit, 1};
  const double factor = std::pow(1000, std::clamp(std::floor(std::log10(most / 5) / 3), 0.0, 6.0));
  return {format_rate(factor, unit).substr(std::string_view("1.00 ").size()), factor};
}

std::string axes_markup(const Chart& chart, const Scale& x, const Scale& y) {
  const auto [x_unit, x_factor] = scale_unit(chart.x.unit, x.high);
  const auto [y_unit, y_factor] = scale_unit(chart.y.unit, y.high);
  std::string svg;
  for (const double tick : y.ticks) {
    svg += fmt::format(R"(<path class="grid" d="M{} {:.1f}H{}"/>)", kLeft, y(tick), kRight);
    svg += fmt::format(R"(<text class="end" x="{}" y="{:.1f}">{:g}</text>)", kLeft - 6, y(tick) + 4,
                       tick / y_factor);
  }
  for (const double tick : x.ticks) {
    svg += fmt::format(
        R"(<path class="axis" d="M{0:.1f} {1}v4"/><text class="mid" x="{0:.1f}" y="{2}">{3}</text>)",
        x(tick), kBottom, kBottom + 17,
        chart.x.unit == "B" ? format_bytes(tick) : fmt::format("{:g}", tick / x_factor));
  }
  const std::string x_title =
      chart.x.title + (x_unit.empty() || chart.x.title.empty() ? x_unit : ", " + x_unit);
  return svg + fmt::format(R"(<path class="axis" d="M{} {}H{}"/><text x="2" y="11">{}</text>)"
                           R"(<text class="mid" x="{}" y="{}">{}</text>)",
                           kLeft, kBottom, kRight, escape_html(y_unit), (kLeft + kRight) / 2,
                           kHeight - 4, escape_html(x_title));
}

std::string shade_class(int shade) {
  return shade == kAlarmShade   ? "alarm"
         : shade == kMutedShade ? "muted"
                                : fmt::format("s{}", shade % kShades);
}

std::string line_markup(const Line& line, const Scale& x, const Scale& y) {
  const std::vector<Point>& points = line.points;
  std::string svg;
  if (line.style == Line::kJoined || line.style == Line::kDashed) {
    const auto place = [&](const Point& each) {
      return fmt::format("{:.1f},{:.1f}", x(each.x), y(each.y));
    };
    svg += fmt::format(R"(<polyline class="{}" points="{}"/>)",
                       line.style == Line::kDashed ? "dashed" : "solid",
                       join(texts_of(points, place), " "));
  }
  for (const Point& point : points) {
    if (line.style == Line::kColumns && point.y > 0) {
      const double width = points.size() > 1 ? x(points[1].x) - x(points[0].x) : 8;
      const double height = std::max(kBottom - y(point.y), 1.5);
      svg += fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"/>)",
                         x(point.x) - 0.45 * width, kBottom - height, 0.9 * width, height);
    } else if (line.style == Line::kDots ||
               (line.style == Line::kJoined && points.size() <= kMostDots)) {
      svg += fmt::format(
          R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}"{}>)", x(point.x), y(point.y),
          line.style == Line::kDots ? 3.5 : 2.2,
          point.label.empty() ? "/" : "><title>" + escape_html(point.label) + "</title></circle");
    }
  }
  return fmt::format(R"(<g class="{}">{}</g>)", shade_class(line.shade), svg);
}

/// Pins are sorted left to right, and each label is lower than the last, so that none overlap.
std::string marks_markup(const std::vector<Mark>& marks, const Scale& x) {
  std::string svg;
  double pin_top = kTop + 14;
  for (const Mark& mark : marks) {
    if (!(mark.x >= x.low && mark.x <= x.high)) continue;
    const double top = mark.pin ? pin_top += 15 : kTop - 10;
    const bool flipped = x(mark.x) > (mark.pin ? kRight - 60 : kLeft + 40);
    svg += fmt::format(
        R"(<g class="{}"><path d="M{:.1f} {}V{}"/><text{} x="{:.1f}" y="{}">{}</text></g>)",
        mark.pin ? "pin" : "rule", x(mark.x), kBottom, top, flipped ? R"( class="end")" : "",
        x(mark.x) + (flipped ? -4 : 4), top + 9, escape_html(mark.label));
  }
  return svg;
}

}  // namespace

std::string escape_html(std::string_view text) {
  std::string safe;
  for (const char c : printable(text)) {
    switch (c) {
      case '<': safe += "&lt;"; break;
      case '>': safe += "&gt;"; break;
      case '&': safe += "&amp;"; break;
      case '"': safe += "&quot;"; break;
      case '\'': safe += "&#39;"; break;
      default: safe += c;
    }
  }
  return safe;
}

std::string figure(const std::string& title, const std::string& note, const std::string& body,
                   bool wide) {
  return fmt::format("<figure{}><figcaption><b>{}</b><span>{}</span></figcaption>{}</figure>\n",
                     wide ? R"( class="wide")" : "", escape_html(title), escape_html(note), body);
}

std::string draw_chart(Chart chart) {
  std::vector<double> xs;
  std::vector<double> ys;
  for (Line& line : chart.lines) {
    std::erase_if(line.points, [&](const Point& each) {
      return !drawable(chart.x, each.x) || !drawable(chart.y, each.y);
    });
    std::stable_sort(line.points.begin(), line.points.end(),
                     [](const Point& a, const Point& b) { return a.x < b.x; });
    for (const Point& point : line.points) {
      xs.push_back(point.x);
      ys.push_back(point.y);
    }
  }
  if (xs.empty()) return "";
  const Scale x = scale_of(chart.x, xs, kLeft, kRight);
  const Scale y = scale_of(chart.y, ys, kBottom, kTop);
  std::string svg = axes_markup(chart, x, y);
  std::string legend;
  for (const Line& line : chart.lines) {
    if (line.points.empty()) continue;
    svg += line_markup(line, x, y);
    if (line.label.empty()) continue;
    legend += fmt::format(R"(<li><i class="{}{}"></i>{}</li>)", shade_class(line.shade),
                          line.style == Line::kDashed ? " dashed" : "", escape_html(line.label));
  }
  return figure(chart.title, chart.note,
                fmt::format(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{}">{}{}</svg>)"
                            R"(<ul class="legend">{}</ul>)",
                            kWidth, kHeight, escape_html(chart.title), svg,
                            marks_markup(chart.marks, x), legend));
}

std::string draw_charts(const std::vector<Chart>& charts) {
  std::string figures;
  int drawn = 0;
  std::uint64_t left_out = 0;
  for (const Chart& chart : charts) {
    int pages = 0;
    for (const Line& line : chart.lines) {
      if (line.shade >= 0 && !line.points.empty())
        pages = std::max(pages, line.shade / kShades + 1);
    }
    const int shown = pages > 0 && ++drawn <= kMostCharts ? std::min(pages, kMostPages) : 0;
    left_out += pages - shown;
    for (int page = 0; page < shown; ++page) {
      Chart part{chart.title, chart.note, chart.x, chart.y, {}, chart.marks};
      if (pages > 1) part.title += fmt::format(" ({} of {})", page + 1, pages);
      for (const Line& line : chart.lines) {
        if (line.shade < 0 || line.shade / kShades == page) part.lines.push_back(line);
      }
      figures += draw_chart(part);
    }
  }
  if (left_out == 0) return figures;
  return figures + figure(counted(left_out, "more chart") + " of this kind",
                          "left out for length; the JSON and the CSV have every result", "");
}

}  // namespace assay::html
