#include "fleet/noise.hpp"

#include <algorithm>
#include <cmath>

#include "model/check.hpp"
#include "model/result.hpp"
#include "model/workloads.hpp"

namespace assay {
namespace {

/// For a single sample, and for a mean from another program.
constexpr double kUnknownNoise = 0.02;
/// Runs differ by about as much as the samples of one run do, however many samples there are.
/// docs/performance.md has the runs on which these shares were set.
constexpr double kShareOfOwnSpread = 0.8, kShareOfUnrest = 0.6;
/// A process that takes CPU time also takes cache and bandwidth, by an amount that is not known.
constexpr double kShareOfLostTime = 0.5;

bool has_samples(const Result& result) {
  return result.seconds && result.seconds->samples > 1 && result.seconds->median > 0;
}

/// The samples' relative standard deviation.
double spread_of(const Result& result) {
  if (!has_samples(result)) return 0;
  const Seconds& seconds = *result.seconds;
  // The extremes of n normal samples lie about sqrt(2 ln n) deviations out. A few samples can agree
  // by luck, so the fast side of their range, which interruptions do not affect, is a second
  // estimate.
  const double deviations =
      std::sqrt(2 * std::log(static_cast<double>(seconds.samples))) * seconds.median;
  const double spread = std::max(
      metric_of(result, Metric::kSpread).value_or((seconds.max - seconds.min) / 2 / deviations),
      (seconds.median - seconds.min) / deviations);
  return std::clamp(spread, 0.0, 10.0);
}

double noise_of_lost_time(const Result& result) {
  const double share = cpu_share_of(result);
  return share > 0 ? -kShareOfLostTime * std::log(share) : 0;
}

}  // namespace

double cpu_share_of(const Result& result) {
  const double threads = number_in(result.params, "threads").value_or(0);
  const double cpus = metric_of(result, Metric::kCpuOverWall).value_or(0);
  return threads > 0 ? std::clamp(cpus / threads, 0.0, 1.0) : 0;
}

double unrest_of(const std::vector<const Result*>& results) {
  double squares = 0;
  double count = 0;
  for (const Result* result : results) {
    // Small work is unsteady on any machine.
    if (!result->rate || rate_source_of(*result) == RateSource::kErratic ||
        !fills_device(Device{}, *result))
      continue;
    squares += std::pow(std::max(spread_of(*result), noise_of_lost_time(*result)), 2);
    ++count;
  }
  return count > 0 ? std::sqrt(squares / count) : 0;
}

double noise_of(const Result& result, double unrest) {
  const double spread = spread_of(result);
  // The standard error of a median is sqrt(pi / 2) times that of a mean.
  const double within =
      has_samples(result)
          ? 1.2533 * spread / std::sqrt(static_cast<double>(result.seconds->samples))
          : kUnknownNoise;
  const double between = std::max(kShareOfOwnSpread * spread, kShareOfUnrest * unrest);
  return std::hypot(within, between, noise_of_lost_time(result));
}

}  // namespace assay
