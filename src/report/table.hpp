// Lays out text for a terminal. All input is made printable first.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/wrap.hpp"

namespace assay {

enum class Color { kNone, kBold, kDim, kGreen, kYellow, kRed };

std::string painted(const std::string& text, Color color, bool enabled);

/// Breaks the text at spaces into indented lines that fit the terminal.
std::string wrapped(std::string_view text, std::size_t indent);

struct Cell {
  Cell(std::string_view content, Color shade = Color::kNone);
  Cell(const std::string& content) : Cell(std::string_view(content)) {}
  Cell(const char* content) : Cell(std::string_view(content)) {}
  std::string text;
  Color color;
  std::optional<double> order;  // the sort key; if empty, the text is used
};

using Row = std::vector<Cell>;

/// Aligned and indented columns. `alignment` has an 'l' or an 'r' for each. With `headed`, the
/// first row is a heading, and a column with nothing under its heading is left out.
///
/// These steps are taken in order until it fits the width: a column with one text in every row
/// becomes a line under the table; columns marked 'L' or 'R' are left out, from the right; text is
/// wrapped in its cells; the table is split in several, which repeat the first column.
std::string table(const std::vector<Row>& rows, std::string_view alignment, bool color,
                  bool headed = true, std::size_t line_width = kLineWidth);

}  // namespace assay
