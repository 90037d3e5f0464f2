// Small operations on text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace assay {

std::string lower(std::string_view text);
/// Text that is copied from a web page or a PDF has no-break and thin spaces.
std::string with_plain_spaces(std::string_view text);
std::string_view trim(std::string_view text);
/// Trimmed pieces, empty ones included; none for empty text.
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& pieces, std::string_view separator = ", ");

/// Makes text safe for a terminal: control characters and invalid UTF-8 become `\xNN`.
std::string printable(std::string_view text);
/// Columns in a terminal. A wide character takes two, and a combining character none.
std::size_t width_of(std::string_view text);
/// Quotes the text, if needed, as one word for a POSIX shell.
std::string shell_word(std::string_view text);

template <class Range, class Item>
bool contains(const Range& range, const Item& item) {
  for (const auto& each : range) {
    if (each == item) return true;
  }
  return false;
}

template <class T>
void append(std::vector<T>& list, const std::vector<T>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

/// The result of `describe` for each item.
template <class Range, class Describe>
std::vector<std::string> texts_of(const Range& range, const Describe& describe) {
  std::vector<std::string> texts;
  texts.reserve(std::size(range));
  for (const auto& each : range) texts.emplace_back(describe(each));
  return texts;
}

}  // namespace assay
