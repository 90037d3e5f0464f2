#include "model/parse.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <utility>

namespace assay {
namespace {

constexpr std::string_view kDigits = "0123456789";

/// digits x 10^exponent, so that no count is rounded on its way in.
struct Decimal {
  std::uint64_t digits = 0;
  int exponent = 0;

  [[nodiscard]] double real() const {
    const double power = std::pow(10.0, std::abs(exponent));
    return exponent < 0 ? static_cast<double>(digits) / power : static_cast<double>(digits) * power;
  }

  [[nodiscard]] std::optional<std::uint64_t> whole() const {
    std::uint64_t value = digits;
    for (int i = 0; i < exponent; ++i) {
      if (__builtin_mul_overflow(value, 10, &value)) return std::nullopt;
    }
    for (int i = 0; i > exponent; --i, value /= 10) {
      if (value % 10 != 0) return std::nullopt;
    }
    return value;
  }
};

template <class Integer>
bool take_integer(std::string_view& text, Integer& value) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  return error == std::errc{};
}

/// Takes a number off the front of lower-case text.
std::optional<Decimal> take_decimal(std::string_view& text) {
  Decimal number;
  std::string digits;
  bool fraction = false;
  for (; !text.empty(); text.remove_prefix(1)) {
    if (contains(kDigits, text[0])) {
      digits += text[0];
      number.exponent -= fraction ? 1 : 0;
    } else if (text[0] == '.' && !fraction) {
      fraction = true;
    } else if (text[0] != '_' || digits.empty()) {
      break;
    }
  }
  std::string_view all_digits = digits;
  if (!take_integer(all_digits, number.digits)) return std::nullopt;
  if (text.starts_with('e')) {
    text.remove_prefix(text.starts_with("e+") ? 2 : 1);
    std::int8_t power = 0;
    if (!take_integer(text, power)) return std::nullopt;
    number.exponent += power;
  }
  text = trim(text);
  return number;
}

std::optional<Decimal> only_decimal(std::string_view text) {
  const std::string lowered = lower(trim(text));
  std::string_view rest = lowered;
  const auto number = take_decimal(rest);
  return rest.empty() ? number : std::nullopt;
}

std::optional<std::uint64_t> only_count(std::string_view text) {
  const auto number = only_decimal(text);
  return number ? number->whole() : std::nullopt;
}

/// Empty unless every extent is a count above zero.
std::vector<std::uint64_t> extents_in(std::string_view text) {
  std::vector<std::uint64_t> extents;
  for (const std::string& piece : split(lower(text), 'x')) {
    extents.push_back(only_count(piece).value_or(0));
    if (extents.back() == 0) return {};
  }
  return extents;
}

/// One count, or for FIRST..LAST the first, its doubles and the last. Empty if it is neither.
std::vector<std::uint64_t> range_in(std::string_view text) {
  const std::size_t dots = text.find("..");
  const std::uint64_t first = only_count(text.substr(0, dots)).value_or(0);
  const std::uint64_t last =
      dots == std::string_view::npos ? first : only_count(text.substr(dots + 2)).value_or(0);
  if (first == 0 || last < first) return {};
  std::vector counts{first};
  while (counts.back() < last)
    counts.push_back(counts.back() > last / 2 ? last : 2 * counts.back());
  return counts;
}

template <class Units>
std::optional<double> factor_of(const Units& units, std::string_view name) {
  for (const auto& [unit, factor] : units) {
    if (unit == name) return factor;
  }
  return std::nullopt;
}

using Unit = std::pair<std::string_view, double>;

}  // namespace

void throw_bad_value(std::string_view text, std::string_view wanted) {
  throw PlanError(fmt::format("takes {}, not '{}'", wanted, text.substr(0, 80)));
}

std::uint64_t parse_count(std::string_view text) {
  if (const auto count = only_count(text)) return *count;
  throw_bad_value(text, "a whole number under 2^64, such as 4096, 1e8 or 100_000_000");
}

double parse_number(std::string_view text) {
  if (const auto number = only_decimal(text)) return number->real();
  throw_bad_value(text, "a number that is not negative, such as 85 or 2.5");
}

std::uint64_t parse_bytes(std::string_view text) {
  constexpr std::array kUnits{Unit{"b", 1},        Unit{"kb", 1e3},     Unit{"mb", 1e6},
                              Unit{"gb", 1e9},     Unit{"tb", 1e12},    Unit{"kib", 0x1p10},
                              Unit{"mib", 0x1p20}, Unit{"gib", 0x1p30}, Unit{"tib", 0x1p40}};
  if (const auto count = only_count(text); count > 0U) return *count;
  const std::string lowered = lower(trim(text));
  std::string_view unit = lowered;
  const auto number = take_decimal(unit);
  if (const auto factor = factor_of(kUnits, unit); number && factor) {
    const double bytes = std::round(number->real() * *factor);
    if (bytes >= 1 && bytes < 0x1p64) return static_cast<std::uint64_t>(bytes);
  }
  throw_bad_value(text,
                  "a size from 1 to 2^64 - 1 bytes, with kB, MB, GB, TB, KiB, MiB, GiB or TiB");
}

Rate parse_rate(std::string_view text) {
  constexpr std::array kPrefixes{Unit{"", 1},        Unit{"k", 1e3},     Unit{"m", 1e6},
                                 Unit{"g", 1e9},     Unit{"t", 1e12},    Unit{"p", 1e15},
                                 Unit{"mi", 0x1p20}, Unit{"gi", 0x1p30}, Unit{"ti", 0x1p40}};
  using Spelling = std::pair<std::string_view, const char*>;
  const std::string lowered = lower(trim(text));
  std::string_view unit = lowered;
  const auto number = take_decimal(unit);
  // In a unit that has a capital letter, the letter case is meant: Gb is gigabits.
  const std::string_view typed = trim(text).substr(lowered.size() - unit.size());
  const bool in_bits = unit.ends_with("bit/s") || typed.ends_with("bps") ||
                       (typed != unit && typed.ends_with("b/s"));
  for (const auto& [spelling, base] : {Spelling{"flop/s", "flop/s"},
                                       {"flops", "flop/s"},
                                       {"op/s", "op/s"},
                                       {"ops", "op/s"},
                                       {"b/s", "B/s"},
                                       {"bps", "B/s"},
                                       {"bit/s", "B/s"}}) {
    if (!number || !unit.ends_with(spelling)) continue;
    const auto factor = factor_of(kPrefixes, unit.substr(0, unit.size() - spelling.size()));
    if (factor && number->real() > 0) return {number->real() * *factor / (in_bits ? 8 : 1), base};
  }
  throw_bad_value(
      text,
      "a rate above 0 with its unit, such as \"600 TFLOP/s\", \"1200 TOP/s\" or \"2.5 TB/s\"");
}

void parse_memory(std::string_view text, std::optional<std::uint64_t>& bytes,
                  std::optional<double>& share) {
  bytes.reset();
  share.reset();
  if (text.ends_with('%')) {
    share = parse_number(text.substr(0, text.size() - 1)) / 100;
  } else {
    bytes = parse_bytes(text);
  }
}

double parse_duration(std::string_view text) {
  constexpr std::array kUnits{Unit{"ms", 1e-3}, Unit{"s", 1},    Unit{"m", 60},
                              Unit{"min", 60},  Unit{"h", 3600}, Unit{"d", 86400}};
  if (const auto number = only_decimal(text)) return number->real();
  const std::string lowered = lower(trim(text));
  std::string_view rest = lowered;
  double seconds = 0;
  do {
    const auto number = take_decimal(rest);
    const std::string_view unit = rest.substr(0, rest.find_first_of(kDigits));
    const auto factor = factor_of(kUnits, trim(unit));
    if (!number || !factor) throw_bad_value(text, "a duration such as 90, 90s, 5m or 1h30m");
    seconds += number->real() * *factor;
    rest.remove_prefix(unit.size());
  } while (!rest.empty());
  return seconds;
}

std::vector<Shape> parse_shapes(std::string_view text) {
  constexpr std::size_t kMostShapes = 1000;
  std::vector<std::vector<std::uint64_t>> sides;
  for (const std::string& piece : split(lower(text), 'x')) sides.push_back(range_in(piece));
  if ((sides.size() != 1 && sides.size() != 3) || contains(sides, std::vector<std::uint64_t>{})) {
    throw_bad_value(text,
                    text.find("..") != std::string_view::npos
                        ? "a rising range of whole numbers from 1, such as 1..64x4096x4096"
                        : "N or MxNxK in whole numbers from 1 to 2^64 - 1, sweep or standard");
  }
  std::vector<Shape> shapes;
  if (sides.size() == 1) {
    for (const std::uint64_t n : sides[0]) shapes.push_back({n, n, n});
    return shapes;
  }
  if (sides[0].size() * sides[1].size() * sides[2].size() > kMostShapes)
    throw_bad_value(text, fmt::format("ranges that give at most {} shapes", kMostShapes));
  for (const std::uint64_t k : sides[2]) {
    for (const std::uint64_t n : sides[1]) {
      for (const std::uint64_t m : sides[0]) shapes.push_back({m, n, k});
    }
  }
  return shapes;
}

std::vector<std::uint64_t> parse_extents(std::string_view text) {
  std::vector<std::uint64_t> extents = extents_in(text);
  if (extents.empty()) throw_bad_value(text, "dimensions above 0, such as 64x32x16");
  return extents;
}

std::vector<int> parse_axes(std::string_view text) {
  std::vector<int> axes;
  for (const std::string& piece : split(text, ',')) {
    std::string_view rest = piece;
    if (!take_integer(rest, axes.emplace_back()) || !rest.empty()) {
      throw_bad_value(text, "axis numbers, such as 1,2 or -1");
    }
  }
  return axes;
}

Dtype parse_dtype(std::string_view text) {
  std::string name = lower(trim(text));
  for (const std::string_view prefix : {"torch.", "numpy.", "np."}) {
    if (name.starts_with(prefix)) name.erase(0, prefix.size());
  }
  for (const DtypeInfo& info : kDtypes) {
    if (name == info.name || contains(split(info.aliases, ' '), name)) return info.dtype;
  }
  throw_bad_value(text, "one of " + choices<Dtype>());
}

std::vector<std::string> split_list(std::string_view text) {
  return text.empty() ? std::vector<std::string>{""} : split(lower(text), ',');
}

std::vector<GemmOp> parse_gemm_ops(std::string_view text) {
  if (lower(text) == "both") return all_of<GemmOp>();
  if (const auto op = named<GemmOp>(lower(text))) return {*op};
  throw_bad_value(text, "matmul, tensordot or both");
}

}  // namespace assay
