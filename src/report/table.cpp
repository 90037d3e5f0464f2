#include "report/table.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <set>

#include "core/text.hpp"

namespace assay {
namespace {

constexpr std::size_t kColumnGap = 2;
/// Text is not wrapped into a narrower column than this.
constexpr std::size_t kLeastTextWidth = 16;

struct TableColumn {
  std::size_t index, width;
  bool is_text, is_optional;
};

using TableColumns = std::vector<TableColumn>;
using Phrases = std::map<std::size_t, std::string>;  // by column

std::size_t total_width(const TableColumns& columns) {
  return std::accumulate(
      columns.begin(), columns.end(), std::size_t{0},
      [](std::size_t sum, const TableColumn& each) { return sum + kColumnGap + each.width; });
}

TableColumns filled_columns(const std::vector<Row>& rows, std::string_view alignment, bool headed,
                            std::size_t line_width) {
  TableColumns columns;
  for (std::size_t index = 0; index < alignment.size(); ++index) {
    std::size_t width = 0;
    for (std::size_t row = headed ? 1 : 0; row < rows.size(); ++row)
      width = std::max(width, width_of(rows[row][index].text));
    if (width == 0) continue;
    const char side = alignment[index];
    columns.push_back({index, std::min(std::max(width, width_of(rows[0][index].text)), line_width),
                       side == 'l' || side == 'L', side == 'L' || side == 'R'});
  }
  return columns;
}

/// If the column has one text in every row, takes it out and adds a phrase for it.
bool take_if_constant(TableColumns& columns, std::size_t place, const std::vector<Row>& rows,
                      Phrases& phrases) {
  const std::size_t index = columns[place].index;
  const std::string& text = rows.back()[index].text;
  const auto differs = [&](const Row& row) { return row[index].text != text; };
  if (std::any_of(rows.begin() + 1, rows.end(), differs)) return false;
  phrases[index] = rows[0][index].text + ": " + text;
  columns.erase(columns.begin() + static_cast<std::ptrdiff_t>(place));
  return true;
}

void drop_optional_columns(TableColumns& columns, std::size_t line_width) {
  for (std::size_t i = columns.size(); i-- > 0 && total_width(columns) > line_width;) {
    if (columns[i].is_optional) columns.erase(columns.begin() + static_cast<std::ptrdiff_t>(i));
  }
}

/// Narrows the widest columns of text, as far as is needed or possible.
TableColumns narrow_text(TableColumns columns, std::size_t line_width) {
  while (total_width(columns) > line_width) {
    TableColumn& widest = *std::ranges::max_element(
        columns, {}, [](const TableColumn& each) { return each.is_text ? each.width : 0; });
    if (!widest.is_text || widest.width <= kLeastTextWidth) break;
    --widest.width;
  }
  return columns;
}

/// The first column, with one more if it takes that to tell the rows apart.
TableColumns key_columns(const TableColumns& columns, const std::vector<Row>& rows,
                         std::size_t line_width) {
  for (const TableColumn& column : columns) {
    std::set<std::pair<std::string_view, std::string_view>> keys;
    for (const Row& row : rows) keys.emplace(row[columns[0].index].text, row[column.index].text);
    if (keys.size() < rows.size()) continue;
    TableColumns pair{columns[0], column};
    if (&column == columns.data() || total_width(pair) > line_width / 2) break;
    return pair;
  }
  return {columns[0]};
}

/// Columns that cannot share a line go into further tables, which start with the same keys.
std::vector<TableColumns> split_columns(const TableColumns& columns, const std::vector<Row>& rows,
                                        std::size_t line_width) {
  const TableColumns narrow = narrow_text(columns, line_width);
  if (total_width(narrow) <= line_width) return {narrow};
  const TableColumns keys = key_columns(columns, rows, line_width);
  std::vector<TableColumns> parts{keys};
  for (const TableColumn& column : columns) {
    if (column.index == keys[0].index || column.index == keys.back().index) continue;
    if (parts.back().size() > keys.size() &&
        total_width(parts.back()) + kColumnGap + column.width > line_width)
      parts.push_back(keys);
    parts.back().push_back(column);
  }
  for (TableColumns& part : parts) {
    std::ranges::sort(part, {}, &TableColumn::index);
    part = narrow_text(part, line_width);
  }
  return parts;
}

/// The rest of a row's first cell is indented, so that it does not look like another row.
std::vector<std::string> cell_lines(const std::string& text, const TableColumn& column) {
  if (width_of(text) <= column.width) return {text};
  if (column.index > 0) return wrap_words(text, column.width);
  std::vector<std::string> lines = wrap_words(text, column.width - kColumnGap);
  for (std::size_t i = 1; i < lines.size(); ++i) lines[i].insert(0, kColumnGap, ' ');
  return lines;
}

std::string row_lines(const Row& row, const TableColumns& columns, bool color, bool is_heading) {
  std::vector<std::vector<std::string>> cells;
  std::size_t height = 1;
  for (const TableColumn& column : columns)
    height =
        std::max(height, cells.emplace_back(cell_lines(row[column.index].text, column)).size());
  std::string text;
  for (std::size_t line = 0; line < height; ++line) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const std::string piece = line < cells[i].size() ? cells[i][line] : "";
      const std::string padding(columns[i].width - std::min(columns[i].width, width_of(piece)),
                                ' ');
      const Color shade = is_heading ? Color::kDim : row[columns[i].index].color;
      const std::string shown = painted(piece, shade, color && !piece.empty());
      text.append(kColumnGap, ' ').append(columns[i].is_text ? shown + padding : padding + shown);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace

std::string painted(const std::string& text, Color color, bool enabled) {
  constexpr std::array kCodes{"", "1", "2", "32", "33", "1;31"};
  if (!enabled || color == Color::kNone) return text;
  return std::string("\x1b[") + kCodes[static_cast<std::size_t>(color)] + "m" + text + "\x1b[0m";
}

std::string wrapped(std::string_view text, std::size_t indent) {
  std::string lines;
  for (const std::string& line : wrap_words(printable(text), kLineWidth - indent))
    lines.append(line.empty() ? 0 : indent, ' ').append(line).append("\n");
  return lines;
}

Cell::Cell(std::string_view content, Color shade) : text(printable(content)), color(shade) {}

std::string table(const std::vector<Row>& rows, std::string_view alignment, bool color, bool headed,
                  std::size_t line_width) {
  TableColumns columns = filled_columns(rows, alignment, headed, line_width);
  Phrases phrases;
  for (std::size_t i = 1; headed && i + 1 < columns.size() && total_width(columns) > line_width;) {
    if (!columns[i].is_text || !take_if_constant(columns, i, rows, phrases)) ++i;
  }
  drop_optional_columns(columns, line_width);
  // The figures and the last column stay in place, unless the table would have to be split.
  for (std::size_t i = columns.size(); headed && i-- > 1;) {
    if (total_width(narrow_text(columns, line_width)) > line_width)
      take_if_constant(columns, i, rows, phrases);
  }
  std::string text;
  for (const TableColumns& part : split_columns(columns, rows, line_width)) {
    if (!text.empty()) text += '\n';
    for (const Row& row : rows) text += row_lines(row, part, color, headed && &row == rows.data());
  }
  if (phrases.empty()) return text;
  const auto constants = texts_of(phrases, [](const auto& each) { return each.second; });
  for (const std::string& line : wrap_words(join(constants, "; "), line_width - kColumnGap))
    text.append(kColumnGap, ' ').append(painted(line, Color::kDim, color)).append("\n");
  return text;
}

}  // namespace assay
