// Picking words and numbers out of a line. Each `take_` function removes what it returns.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace assay::health {

inline bool has(std::string_view text, std::string_view piece) {
  return text.find(piece) != std::string_view::npos;
}

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

inline bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// Removes all up to the end of the first `piece`, if there is one.
inline bool take_through(std::string_view& text, std::string_view piece) {
  const std::size_t at = text.find(piece);
  if (at != std::string_view::npos) text.remove_prefix(at + piece.size());
  return at != std::string_view::npos;
}

inline void take_blanks(std::string_view& text) {
  while (!text.empty() && (text[0] == ' ' || text[0] == '\t')) text.remove_prefix(1);
}

inline std::optional<std::uint64_t> take_number(std::string_view& text, int base = 10) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  if (error != std::errc{}) return std::nullopt;
  text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  return number;
}

/// Whether the text starts like `shape`, in which 9 stands for any digit.
inline bool has_shape(std::string_view text, std::string_view shape) {
  if (text.size() < shape.size()) return false;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] == '9' ? !is_digit(text[i]) : text[i] != shape[i]) return false;
  }
  return true;
}

/// A PCI address in the form of sysfs, such as 0000:3b:00.0. The text may lack the domain or the
/// function, or have a domain of eight digits.
std::optional<std::string> take_pci_address(std::string_view& text);

/// A decimal number with a unit after it, such as "2.5 GT/s", times `scale`.
std::optional<std::uint64_t> scaled_number(std::string_view text, double scale);

/// Removes terminal colour codes and zero bytes, and turns no-break spaces into spaces.
void remove_formatting(std::string& text);

}  // namespace assay::health
