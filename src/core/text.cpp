#include "core/text.hpp"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>

namespace assay {
namespace {

struct Character {
  utf8proc_int32_t code = -1;  // -1 for a byte that is not valid UTF-8
  std::size_t bytes = 1;
};

Character first_character(std::string_view text) {
  utf8proc_int32_t code = 0;
  const auto bytes = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                      std::ssize(text), &code);
  return bytes > 0 ? Character{code, static_cast<std::size_t>(bytes)} : Character{};
}

bool is_printable(utf8proc_int32_t code) {
  // These break the line, or change the direction of the text that follows.
  const bool moves_text = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return code >= 0 && utf8proc_category(code) != UTF8PROC_CATEGORY_CC && !moves_text;
}

}  // namespace

std::string with_plain_spaces(std::string_view text) {
  constexpr std::array<std::string_view, 4> kSpaces{"\u00A0", "\u2007", "\u2009", "\u202F"};
  std::string plain;
  while (!text.empty()) {
    const auto* space =
        std::ranges::find_if(kSpaces, [&](auto each) { return text.starts_with(each); });
    plain += space == kSpaces.end() ? text[0] : ' ';
    text.remove_prefix(space == kSpaces.end() ? 1 : space->size());
  }
  return plain;
}

std::string lower(std::string_view text) {
  std::string lowered(text);
  for (char& c : lowered) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lowered;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlank = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kBlank);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlank) - first + 1);
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  for (std::size_t start = 0; !text.empty() && start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    pieces.emplace_back(trim(text.substr(start, end - start)));
    start = end + 1;
  }
  return pieces;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
  std::string joined;
  for (const std::string& piece : pieces) {
    if (&piece != pieces.data()) joined += separator;
    joined += piece;
  }
  return joined;
}

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const auto [code, bytes] = first_character(text);
    if (is_printable(code)) {
      safe += text.substr(0, bytes);
    } else {
      for (const unsigned char byte : text.substr(0, bytes)) safe += fmt::format("\\x{:02x}", byte);
    }
    text.remove_prefix(bytes);
  }
  return safe;
}

std::size_t width_of(std::string_view text) {
  std::size_t columns = 0;
  while (!text.empty()) {
    const auto [code, bytes] = first_character(text);
    columns += code < 0 ? 1 : utf8proc_charwidth(code);
    text.remove_prefix(bytes);
  }
  return columns;
}

std::string shell_word(std::string_view text) {
  constexpr std::string_view kPlain = "abcdefghijklmnopqrstuvwxyz0123456789_-+=.,:/%";
  if (!text.empty() && lower(text).find_first_not_of(kPlain) == std::string::npos) {
    return std::string(text);
  }
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

}  // namespace assay
