#include "measure/roofline.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/sizes.hpp"
#include "measure/sizing.hpp"
#include "measure/stream.hpp"
#include "model/dtype.hpp"
#include "model/metrics.hpp"

namespace assay {
namespace {

/// No device does this many operations in the time that it reads one element of an operand. An L4
/// in fp8 comes nearest, with about 800.
constexpr double kMostOperationsPerElement = 1000;

/// A smaller read would time the loop's start or the kernel's launch. It is in the same cache.
std::uint64_t least_read_bytes(const CheckContext& context) {
  const std::uint64_t cached =
      context.info().gpu ? last_cache_bytes(context) / 4 : 8 * kKiB * context.threads;
  return std::max(cached, 8 * kKiB);
}

/// Reads as many bytes as a product has. It reads the largest operand where that meets the same
/// cache as all three do, since that takes no more memory and uses the product's own pages.
class ReadProbe {
 public:
  ReadProbe(CheckContext& context, const GemmProblem& problem, std::uint64_t working_set) {
    const Operand* operand = std::ranges::max(
        problem.operands(), {}, [](const Operand* each) { return each->spec().data_bytes(); });
    const std::uint64_t wanted = std::max(working_set, least_read_bytes(context));
    std::uint64_t bytes = std::min(round_up(operand->spec().data_bytes(), 4), wanted);
    if (bytes < wanted - wanted / 16 &&
        bytes < std::max(8 * last_cache_bytes(context), least_read_bytes(context))) {
      Footprint footprint;
      footprint.add(vector_of(wanted / 4));
      if (fits(footprint, free_memory_of(context))) {
        operand = &spare_.emplace(context.device, vector_of(wanted / 4));
        bytes = wanted;
      }
    }
    const std::uint64_t words = bytes / 4;
    bytes_ = 4 * static_cast<double>(words);
    job_.emplace(context.device, stream_work(context, ASSAY_OP_READ, words),
                 Matrices{operand->words(1, words)}, ample_seconds(bytes_) / 4);
  }

  /// In bytes a second: the back end's ceiling for this read, or else its best timing.
  Ceiling bandwidth(double seconds) {
    if (const auto known = job_->ceiling(seconds)) return *known;
    double best = 0;
    double spent = 0;
    for (std::uint64_t iterations = 1, runs = 0; spent < seconds || runs < 3; ++runs) {
      const double taken = job_->run(iterations).seconds;
      best = std::max(best, bytes_ * static_cast<double>(iterations) / taken);
      spent += taken;
      if (taken < seconds / 4) iterations *= 2;
    }
    return {best};
  }

 private:
  std::optional<Operand> spare_;
  std::optional<Job> job_;
  double bytes_ = 0;
};

/// Absent if the back end has no way to read memory.
std::optional<Ceiling> bandwidth_for(CheckContext& context, const GemmProblem& problem,
                                     const Result& result) {
  const double bytes = working_set_bytes(problem.spec());
  const double seconds =
      std::clamp(metric_of(result, Metric::kTotalSeconds).value_or(0) / 4, 0.0005, 0.05);
  try {
    ReadProbe probe(context, problem, static_cast<std::uint64_t>(bytes));
    Ceiling best = probe.bandwidth(seconds);
    if (best.source != CeilingSource::kMeasured) return best;
    // Other load can only slow a probe, and it did if the product itself read faster.
    const double by_product = bytes / result.seconds->median;
    for (int i = 0; i < 4 && best.value < by_product; ++i)
      best.value = std::max(best.value, probe.bandwidth(2 * seconds).value);
    best.value = std::max(best.value, by_product);
    return best;
  } catch (const DeviceError& error) {
    if (error.status() != ASSAY_UNSUPPORTED) throw;
    return std::nullopt;
  }
}

}  // namespace

void apply_roofline(CheckContext& context, const GemmProblem& problem, Result& result) {
  const GemmSpec& spec = problem.spec();
  const double bytes = working_set_bytes(spec);
  // A label would drop a computed ceiling, but the compute limit holds in every cache.
  const std::optional<Ceiling> compute = std::exchange(result.ceiling, std::nullopt);
  label_level(context, result, static_cast<std::uint64_t>(bytes));
  result.ceiling = compute;
  const double intensity = operations(spec) / bytes;
  if (!compute || intensity * info_of(spec.dtype).element_bytes >= kMostOperationsPerElement)
    return;
  const std::optional<Ceiling> bandwidth = bandwidth_for(context, problem, result);
  if (!bandwidth) return;
  const double memory_limit = intensity * bandwidth->value;
  if (memory_limit < compute->value)
    result.ceiling = {.value = memory_limit, .source = bandwidth->source, .bound = Bound::kMemory};
  result.ceiling->compute_limit = compute->value;
  result.ceiling->memory_limit = memory_limit;
}

}  // namespace assay
