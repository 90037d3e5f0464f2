#include "fleet/host_names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "core/text.hpp"
#include "model/parse.hpp"

namespace assay {
namespace {

constexpr std::size_t kLongestHostName = 253;

[[noreturn]] void throw_bad_list(std::string_view text) {
  throw_bad_value(text, "a host list such as n[01-64,70],login1");
}

void require_room(std::uint64_t count) {
  if (count > kMaxListedHosts)
    throw PlanError(fmt::format("names more hosts than the limit of {}", kMaxListedHosts));
}

std::uint32_t host_number(std::string_view digits, std::string_view item) {
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error != std::errc() || end != digits.data() + digits.size()) throw_bad_list(item);
  return number;
}

/// A range keeps the leading zeros of its first number.
std::vector<std::string> numbers_in(std::string_view ranges, std::string_view item) {
  std::vector<std::string> numbers;
  for (const std::string& range : split(ranges, ',')) {
    const std::vector<std::string> ends = split(range, '-');
    if (ends.empty() || ends.size() > 2 || ends[0].size() > kLongestHostName) throw_bad_list(item);
    const std::uint64_t first = host_number(ends.front(), item);
    const std::uint64_t last = host_number(ends.back(), item);
    if (last < first) throw_bad_list(item);
    require_room(numbers.size() + last - first + 1);
    for (std::uint64_t number = first; number <= last; ++number)
      numbers.push_back(fmt::format("{:0{}}", number, ends[0].size()));
  }
  if (numbers.empty()) throw_bad_list(item);
  return numbers;
}

std::vector<std::string> expand_item(std::string_view item) {
  std::vector<std::string> names{""};
  for (std::string_view rest = item; !rest.empty();) {
    const bool is_range = rest[0] == '[';
    const std::size_t end = rest.find_first_of("[]", is_range ? 1 : 0);
    if (is_range ? end == std::string_view::npos || rest[end] != ']' : end == 0)
      throw_bad_list(item);
    const std::vector<std::string> pieces = is_range
                                                ? numbers_in(rest.substr(1, end - 1), item)
                                                : std::vector{std::string(rest.substr(0, end))};
    require_room(names.size() * pieces.size());
    if (names.back().size() + pieces.back().size() > kLongestHostName)
      throw PlanError(fmt::format("has a name of more than {} characters", kLongestHostName));
    std::vector<std::string> longer;
    for (const std::string& name : names) {
      for (const std::string& piece : pieces) longer.push_back(name + piece);
    }
    names = std::move(longer);
    rest.remove_prefix(std::min(rest.size(), is_range ? end + 1 : end));
  }
  return names;
}

}  // namespace

std::vector<std::string> expand_host_list(std::string_view text) {
  std::vector<std::string> names;
  bool in_brackets = false;
  for (std::size_t start = 0, end = 0; end <= text.size(); ++end) {
    if (end < text.size()) {
      in_brackets = text[end] == '[' || (in_brackets && text[end] != ']');
      if (in_brackets || !contains(std::string_view(", \t\r\n"), text[end])) continue;
    }
    if (end > start) append(names, expand_item(text.substr(start, end - start)));
    require_room(names.size());
    start = end + 1;
  }
  if (names.empty()) throw_bad_list(text);
  return names;
}

}  // namespace assay
