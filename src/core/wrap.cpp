#include "core/wrap.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace assay {
namespace {

/// The length of the colour code or the UTF-8 character that the text starts with.
std::size_t symbol_bytes(std::string_view text) {
  if (text[0] == '\x1b') return std::min(text.find('m'), text.size() - 1) + 1;
  std::size_t bytes = 1;
  while (bytes < text.size() && (text[bytes] & 0xC0) == 0x80) ++bytes;
  return bytes;
}

std::size_t symbol_width(std::string_view symbol) {
  return symbol[0] == '\x1b' ? 0 : width_of(symbol);
}

/// Whether the space is one like that in "32 MiB" or "55 C".
bool precedes_unit(std::string_view text, std::size_t space) {
  constexpr std::size_t kLongestUnit = 8;
  std::string_view word = text.substr(space + 1, kLongestUnit);
  word = word.substr(0, word.find_first_of(" ,.:;)"));
  return text[space - 1] >= '0' && text[space - 1] <= '9' &&
         (word == "C" || word == "W" || word == "s" || word.ends_with('B') ||
          word.ends_with("/s") || word.ends_with("Hz"));
}

/// Takes one line off the text. No break comes before the byte at `least`.
std::string_view take_line(std::string_view& text, std::size_t width, std::size_t least = 0) {
  std::size_t end = 0;
  for (std::size_t used = 0; end < text.size();) {
    const std::string_view symbol = text.substr(end, symbol_bytes(text.substr(end)));
    used += symbol_width(symbol);
    if (used > width && end > 0) break;
    end += symbol.size();
  }
  for (std::size_t space = end; end < text.size() && space > least; --space) {
    if (text[space] == ' ' && !precedes_unit(text, space)) {
      end = space;
      break;
    }
  }
  const std::string_view line = text.substr(0, end);
  text.remove_prefix(std::min(text.find_first_not_of(' ', end), text.size()));
  return line.substr(0, line.find_last_not_of(' ') + 1);
}

std::string fold_line(std::string_view line, std::size_t width) {
  const std::size_t start = std::min(line.find_first_not_of(' '), line.size());
  const std::size_t gap = line.substr(0, width / 2).rfind("  ");
  const bool has_columns = gap != std::string_view::npos && (gap > start || start > width / 4);
  const std::size_t hang =
      std::min(has_columns ? shown_width(line.substr(0, gap + 2)) : start + 2, width / 2);
  std::string folded(take_line(line, width, start));
  while (!line.empty()) folded.append("\n").append(hang, ' ').append(take_line(line, width - hang));
  return folded;
}

/// Splits at the spaces that a shell takes as such. An option stays with its value, and a comment
/// with the word before it.
std::vector<std::string_view> command_pieces(std::string_view command) {
  std::vector<std::string_view> pieces;
  std::size_t start = 0;
  char quote = 0;
  bool wants_value = command.starts_with('-');
  for (std::size_t at = 0; at + 1 < command.size(); ++at) {
    const char c = command[at];
    const char next = command[at + 1];
    if (c == '\\' && quote != '\'') {
      ++at;
    } else if (quote != 0) {
      if (c == quote) quote = 0;
    } else if (c == '\'' || c == '"') {
      quote = c;
    } else if (c == ' ' && next == '#') {
      break;
    } else if (c == ' ' && next != ' ') {
      if (!wants_value || next == '-') {
        pieces.push_back(command.substr(start, at - start));
        start = at + 1;
      }
      wants_value = next == '-';
    }
  }
  pieces.push_back(command.substr(start));
  return pieces;
}

}  // namespace

std::size_t shown_width(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    const std::size_t plain = std::min(text.find('\x1b'), text.size());
    width += width_of(text.substr(0, plain));
    text.remove_prefix(plain);
    if (!text.empty()) text.remove_prefix(symbol_bytes(text));
  }
  return width;
}

std::vector<std::string> wrap_words(std::string_view text, std::size_t width) {
  std::vector<std::string> lines;
  do {
    lines.emplace_back(take_line(text, width));
  } while (!text.empty());
  return lines;
}

std::string fold_lines(std::string_view text, std::size_t width) {
  std::string folded;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    folded += shown_width(line) <= width ? std::string(line) : fold_line(line, width);
    if (line.size() < text.size()) folded += '\n';
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return folded;
}

std::string command_lines(std::string_view command, std::size_t indent) {
  constexpr std::string_view kBreak = " \\\n";
  const std::string safe = printable(command);
  const std::vector<std::string_view> pieces = command_pieces(safe);
  std::string text = std::string(indent, ' ').append(pieces[0]);
  std::size_t column = width_of(text);
  for (std::size_t i = 1; i < pieces.size(); ++i) {
    const std::size_t after = i + 1 < pieces.size() ? kBreak.size() - 1 : 0;
    if (column + 1 + width_of(pieces[i]) + after > kLineWidth) {
      column = indent + 1;
      text.append(kBreak).append(column, ' ');
    }
    text.append(" ").append(pieces[i]);
    column += 1 + width_of(pieces[i]);
  }
  return text + '\n';
}

}  // namespace assay
