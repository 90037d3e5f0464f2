#include "diagnose/floors.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "model/result.hpp"
#include "model/workloads.hpp"

namespace assay {
namespace {

/// For a product that is too small to reach the ceiling, yet large enough to keep each thread busy.
constexpr double kModestGemmFloor = 0.2;
/// A fraction of the baseline's rate: two runs on a shared machine can differ by this much.
constexpr double kFloorOfBaseline = 0.85;

constexpr const char* kTooSmall = "the work is too small to load the device fully";
constexpr const char* kTooThin = "no minimum is known for thin products or batches of small ones";
constexpr const char* kUnknownDevice = "no minimum is known for this device, engine and type";

Minimum minimum_of(const Device& device, const Result& result) {
  const auto own = check_of(result).minimum;
  return own != nullptr ? own(device, result) : Minimum{};
}

/// Whether a product does little but read a large B from memory, in a kernel made for that.
bool streams_from_memory(const Device& device, const Result& result) {
  const auto extent = [&](const char* key) { return number_in(result.params, key).value_or(0); };
  const std::string dtype = text_in(result.params, "dtype");
  return device.backend == "cpu" && result.engine == "native" && result.level == "memory" &&
         result.kernel.value_or("").ends_with("few rows") &&
         (dtype == "fp64" || dtype == "fp32" || dtype == "bf16") && extent("m") <= 4 &&
         std::min(extent("n"), extent("k")) >= std::max(1024.0, 64 * extent("threads"));
}

}  // namespace

Minimum product_minimum(const Device& device, const Result& result) {
  if (text_in(result.params, "op") == "tensordot")
    return {0, "this kind of work has no known minimum"};
  const bool large = fills_device(device, result);
  if (!large && is_memory_bound(result)) {
    return {streams_from_memory(device, result) ? kStreamFloor : 0,
            "memory limits this shape, and no minimum is known for it"};
  }
  const char* why_none = large ? kUnknownDevice : is_thin(result) ? kTooThin : kTooSmall;
  if (large && result.ceiling && result.ceiling->healthy_share)
    return {kMinimumOfHealthy * *result.ceiling->healthy_share};
  // Matrix units and bit-packed work wait for memory, far below a loop on registers.
  const bool memory_bound =
      text_in(result.params, "dtype") == "bool" || result.kernel.value_or("").starts_with("amx");
  if (device.backend != "cpu" || result.engine != "native" || memory_bound) return {0, why_none};
  const double threads = number_in(result.params, "threads").value_or(1);
  const bool modest = least_extent(result) >= 180 * std::sqrt(threads);
  return {large ? kGemmFloor : modest ? kModestGemmFloor : 0, why_none};
}

Minimum stream_minimum(const Device& device, const Result& result) {
  if (!fills_device(device, result)) return {0, kTooSmall};
  if (result.ceiling && result.ceiling->healthy_share)
    return {kMinimumOfHealthy * *result.ceiling->healthy_share};
  if (device.backend == "cpu") return {kStreamFloor, kUnknownDevice};
  const bool brief = result.ceiling && result.seconds && result.seconds->median < 1e-3;
  return {0, brief ? kTooSmall : kUnknownDevice};
}

bool concerns(const Expectation& expectation, const Device& device) {
  if (expectation.ports || expectation.links) return false;
  const std::string pattern = lower(expectation.device);
  std::string glob;  // only * is special: names hold brackets
  for (const char c : pattern) glob += c == '*' ? std::string("*") : std::string{'\\', c};
  return pattern == device.id || pattern == device.backend || (pattern == "gpu" && device.gpu) ||
         fnmatch(glob.c_str(), lower(device.name).c_str(), 0) == 0;
}

Floor floor_from(const Result& result) {
  const auto param = [&](const char* key) { return text_in(result.params, key); };
  const std::uint64_t size =
      count_in(result.params, result.params.contains("bytes") ? "bytes" : "n").value_or(0);
  // A transfer is judged from pinned memory, unless it is named otherwise.
  const std::string_view key = check_of(result).expect_key.parameter;
  const std::string op = param(key.empty() || key == "dtype" ? "op" : std::string(key).c_str()) +
                         (param("host_memory") == "pageable" ? "-pageable" : "");
  return {result.check,
          op,
          param("dtype"),
          size,
          result.rate ? result.rate->value : 0,
          is_plain_square(result) ? "" : layout_text(result)};
}

std::string key_of(const Floor& floor) {
  const std::string& work = floor.dtype.empty() ? floor.op : floor.dtype;
  if (!floor.size) return floor.check + "." + work;
  return fmt::format("{}.\"{} {}\"", floor.check, work,
                     floor.shape.empty() ? std::to_string(*floor.size) : floor.shape);
}

bool covers(const Floor& floor, const Result& result) {
  const Floor own = floor_from(result);
  return floor.check == own.check && (floor.op.empty() || floor.op == own.op) &&
         (floor.dtype.empty() || floor.dtype == own.dtype) &&
         (floor.size ? floor.size == own.size && floor.shape == own.shape : !is_thin(result)) &&
         !result.params.contains("cpu_node");
}

std::optional<Reference> reference_of(const std::vector<Expectation>& expectations,
                                      const Device& device, const Result& result,
                                      std::size_t sharers) {
  if (!result.rate) return std::nullopt;
  for (const bool baseline : {false, true}) {
    std::optional<Reference> highest;
    for (const Expectation& expectation : expectations) {
      if (expectation.baseline != baseline || !concerns(expectation, device)) continue;
      for (const Floor& floor : expectation.floors) {
        if (!covers(floor, result) || (highest && highest->rate >= floor.rate)) continue;
        highest = {baseline ? Expected{kFloorOfBaseline * floor.rate, ExpectedSource::kBaseline}
                            : Expected{floor.rate, ExpectedSource::kUser},
                   floor.rate, expectation.source};
      }
    }
    if (highest) return highest;
  }
  double least =
      result.ceiling ? minimum_of(device, result).share_of_ceiling * result.ceiling->value : 0;
  if (is_pinned_transfer(result)) least /= static_cast<double>(std::max<std::size_t>(sharers, 1));
  if (least <= 0) return std::nullopt;
  const bool covered = fills_device(device, result) && has_metric(result, Metric::kSpecifiedRate);
  const double specified = covered ? metric_of(result, Metric::kSpecifiedMinimum).value_or(0) : 0;
  if (specified > least)
    return Reference{{specified, ExpectedSource::kDevice}, specified, "", true};
  return Reference{{least, ExpectedSource::kDevice}, least};
}

double judged_rate(const Device& device, const Result& result, const Reference& reference) {
  const bool sustained = device.gpu && reference.expected.source == ExpectedSource::kDevice;
  const double rate = result.rate->value;
  return sustained ? metric_of(result, Metric::kSustainedRate).value_or(rate) : rate;
}

std::string why_not_judged(const Report& report, const Device& device, const Result& result) {
  if (report.placement) return "`placement` checks where threads run, not their rate";
  return minimum_of(device, result).why_none;
}

}  // namespace assay
