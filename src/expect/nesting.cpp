#include "expect/nesting.hpp"

#include <algorithm>

namespace assay {
namespace {

/// The position of the last character of the string that starts at `start`.
std::size_t end_of_string(std::string_view toml, std::size_t start) {
  const char quote = toml[start];
  const bool multiline = toml.substr(start, 3) == (quote == '"' ? R"(""")" : "'''");
  const std::string_view mark = toml.substr(start, multiline ? 3 : 1);
  std::size_t at = start + mark.size();
  while (at < toml.size() && !toml.substr(at).starts_with(mark))
    at += toml[at] == '\\' && quote == '"' ? 2 : 1;
  // The text of a multi-line string may end in quotes.
  return multiline ? std::min(toml.find_first_not_of(quote, at), toml.size()) - 1 : at;
}

}  // namespace

std::optional<std::size_t> line_nested_too_deeply(std::string_view toml) {
  int dots = 0;
  int brackets = 0;
  for (std::size_t at = 0; at < toml.size(); ++at) {
    const char c = toml[at];
    if (c == '"' || c == '\'') at = end_of_string(toml, at);
    if (c == '#') at = std::min(toml.find('\n', at), toml.size()) - 1;
    if (c == '=' || c == ',' || c == '\n') dots = 0;
    if (c == '.') ++dots;
    if (c == '[' || c == '{') ++brackets;
    if (c == ']' || c == '}') --brackets;
    if (dots >= kMaxTomlNesting || brackets > kMaxTomlNesting)
      return std::ranges::count(toml.substr(0, at), '\n') + 1;
  }
  return std::nullopt;
}

}  // namespace assay
