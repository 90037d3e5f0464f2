// The minimum rate of a result, and where it comes from.
#pragma once

#include <assay/report.hpp>
#include <optional>
#include <string>
#include <vector>

#include "model/check.hpp"
#include "model/parse.hpp"

namespace assay {

/// A fraction of a healthy device's rate. Vendors' own diagnostics use the same minimum.
inline constexpr double kMinimumOfHealthy = 0.75;
/// Fractions of a CPU's peak. Some healthy CPUs write at a third of their read bandwidth.
inline constexpr double kGemmFloor = 0.5, kStreamFloor = 0.2;

// For descriptors: the minimum of a matrix product and of a pass over memory, and their --expect
// keys.
Minimum product_minimum(const Device& device, const Result& result);
Minimum stream_minimum(const Device& device, const Result& result);
template <class Enum>
std::string expect_value(std::string_view key) {
  return name_of(parse_name<Enum>(key));
}
inline constexpr ExpectKey kExpectByType{
    "dtype", "TYPE", [](std::string_view key) { return name_of(parse_dtype(key)); }};

bool concerns(const Expectation& expectation, const Device& device);
bool covers(const Floor& floor, const Result& result);
/// The minimum that this result sets for a later run of the same test.
Floor floor_from(const Result& result);
/// As an --expect file has it: gemm.fp32, or for one shape gemm."fp32 1x4096x4096 NT".
std::string key_of(const Floor& floor);

struct Reference {
  Expected expected;
  double rate;             // the user's minimum, the baseline's rate, or a healthy device's minimum
  std::string file{};      // with the line, for the first two
  bool specified = false;  // it follows from a CPU's specification, and not from its ceiling
};

/// The user's minimum, else the baseline, else one derived from the device's description. `sharers`
/// is how many ranks may have copied to their GPUs at once.
std::optional<Reference> reference_of(const std::vector<Expectation>& expectations,
                                      const Device& device, const Result& result,
                                      std::size_t sharers = 1);

/// The rate to compare with the reference: for a GPU's burn, the sustained rate.
double judged_rate(const Device& device, const Result& result, const Reference& reference);

/// Why a result with a rate has no reference.
std::string why_not_judged(const Report& report, const Device& device, const Result& result);

}  // namespace assay
