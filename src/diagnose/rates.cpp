#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/format.hpp"
#include "core/text.hpp"
#include "diagnose/rule.hpp"
#include "model/findings.hpp"
#include "model/metrics.hpp"
#include "model/workloads.hpp"

namespace assay {
namespace {

constexpr double kNoisySpread = 0.15;

std::string against_ceiling(const std::vector<const Result*>& results) {
  const Result& first = *results[0];
  return fmt::format("{}: {} is {} of the ceiling of {}", titles_of(results),
                     format_rate(first.rate->value, first.rate->unit),
                     format_percent(*share_of_ceiling(first)),
                     format_rate(first.ceiling->value, first.rate->unit));
}

}  // namespace

bool has_cpu_contention(const Notes& notes) {
  return std::any_of(notes.begin(), notes.end(), [](const Note& note) {
    return note.severity == Severity::kWarn &&
           contains(std::array{Code::kCpusBusy, Code::kCpuQuota, Code::kThreadsExceedCpus},
                    note.code);
  });
}

void implausible(const Subject& subject, Notes& notes) {
  // The bandwidth probe is timed in one piece, so other load can slow it more than the test itself.
  const bool starved = subject.device.backend == "cpu" && has_cpu_contention(notes);
  const auto fast = results_where(subject, [&](const Result& result) {
    if (!share_of_ceiling(result) || !fills_device(subject.device, result)) return false;
    if (starved && (result.rate->unit == "B/s" || is_memory_bound(result))) return false;
    // A probe can be unlucky, and a card can boost past its stated clock.
    return share_of_ceiling(result) >
           (result.ceiling->source == CeilingSource::kMeasured ? 1.3 : 1.15);
  });
  if (fast.empty()) return;
  notes.push_back({Code::kImplausible, Severity::kWarn,
                   against_ceiling(fast) + ", so one of the two is wrong.",
                   "Do not rely on this rate. Look for an overclock, an inaccurate timer, or a "
                   "variable in `assay info` that lowers the precision.",
                   fast});
}

void noisy(const Subject& subject, Notes& notes) {
  const auto unsteady = results_where(subject, [&](const Result& result) {
    return result.ceiling && fills_device(subject.device, result) &&
           metric_of(result, Metric::kSpread) > kNoisySpread;
  });
  if (unsteady.empty()) return;
  const Result& first = *unsteady[0];
  notes.push_back(
      {Code::kNoisy, Severity::kWarn,
       fmt::format("{}: the samples vary by {}, from {} to {}.", titles_of(unsteady),
                   format_percent(*metric_of(first, Metric::kSpread)),
                   format_seconds(first.seconds->min), format_seconds(first.seconds->max)),
       "Stop other work on the machine, or take more samples with --iters 50.", unsteady});
}

}  // namespace assay
