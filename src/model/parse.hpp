// Parsers for values that users type. Each throws a PlanError that says what it accepts.
#pragma once

#include <assay/plan.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/text.hpp"
#include "model/names.hpp"

namespace assay {

/// "100000000", "1e8", "100_000_000"; zero too.
std::uint64_t parse_count(std::string_view text);
/// "4096", "1.5GB", "256 MiB".
std::uint64_t parse_bytes(std::string_view text);
/// A size, or a percentage as a share of 1. It sets one of the two, and clears the other.
void parse_memory(std::string_view text, std::optional<std::uint64_t>& bytes,
                  std::optional<double>& share);
/// "90", "90s", "5m", "1h30m", "250ms", "7d"; in seconds.
double parse_duration(std::string_view text);
/// "600 TFLOP/s", "2.5 TB/s", "1200 TOP/s", "50 GiB/s".
Rate parse_rate(std::string_view text);
double parse_number(std::string_view text);
/// N or MxNxK. Each may be a range such as 1..64, which doubles and includes both ends.
std::vector<Shape> parse_shapes(std::string_view text);
std::vector<std::uint64_t> parse_extents(std::string_view text);
std::vector<int> parse_axes(std::string_view text);
/// A name of assay's, NumPy's or PyTorch's, in any letter case.
Dtype parse_dtype(std::string_view text);

/// The items of a list in lower case. An empty list has one, so that its parser refuses it.
std::vector<std::string> split_list(std::string_view text);
std::vector<GemmOp> parse_gemm_ops(std::string_view text);

[[noreturn]] void throw_bad_value(std::string_view text, std::string_view wanted);

template <class Enum>
std::vector<std::string> words_of() {
  return texts_of(all_of<Enum>(), [](Enum each) { return name_of(each); });
}

template <class Enum>
std::string choices() {
  return join(words_of<Enum>());
}

template <class Enum>
Enum parse_name(std::string_view text) {
  if (const auto value = named<Enum>(lower(trim(text)))) return *value;
  throw_bad_value(text, "one of " + choices<Enum>());
}

/// Comma-separated names, or "all". A repeat counts once.
template <class Enum>
std::vector<Enum> parse_names(std::string_view text, Enum (*parse)(std::string_view) = parse_name) {
  if (lower(trim(text)) == "all") return all_of<Enum>();
  std::vector<Enum> values;
  for (const std::string& piece : text.empty() ? std::vector<std::string>(1) : split(text, ',')) {
    try {
      if (const Enum value = parse(piece); !contains(values, value)) values.push_back(value);
    } catch (const PlanError&) {
      throw_bad_value(piece, "all, or some of " + choices<Enum>());
    }
  }
  return values;
}

}  // namespace assay
