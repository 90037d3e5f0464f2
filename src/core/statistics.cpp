#include "core/statistics.hpp"

#include <algorithm>
#include <cmath>

namespace assay {
namespace {

constexpr double kBinsPerFactorE = 1000;

}  // namespace

double median(std::vector<double> samples) {
  const auto upper = samples.begin() + std::ssize(samples) / 2;
  std::nth_element(samples.begin(), upper, samples.end());
  return samples.size() % 2 != 0 ? *upper
                                 : (*std::max_element(samples.begin(), upper) + *upper) / 2;
}

double relative_spread(const std::vector<double>& samples) {
  const double middle = median(samples);
  std::vector<double> deviations = samples;
  for (double& each : deviations) each = std::abs(each - middle);
  return 1.4826 * median(deviations) / middle;
}

Seconds summarize(const std::vector<double>& samples) {
  const auto [least, most] = std::minmax_element(samples.begin(), samples.end());
  return {median(samples), *least, *most, samples.size()};
}

bool StoppingRule::satisfied(const std::vector<double>& samples, double elapsed_seconds) const {
  if (samples.size() < min_samples || elapsed_seconds < min_seconds) return false;
  // The standard error of a median is sqrt(pi / 2) times that of a mean.
  const double error =
      1.2533 * relative_spread(samples) / std::sqrt(static_cast<double>(samples.size()));
  return error <= target_error || elapsed_seconds >= max_seconds;
}

void Histogram::add(double seconds) {
  seconds_.min = seconds_.samples == 0 ? seconds : std::min(seconds_.min, seconds);
  seconds_.max = std::max(seconds_.max, seconds);
  ++seconds_.samples;
  ++bins_[std::lround(std::log(seconds) * kBinsPerFactorE)];
}

Seconds Histogram::summary() const {
  Seconds seconds = seconds_;
  std::uint64_t seen = 0;
  for (const auto& [bin, count] : bins_) {
    seen += count;
    if (seen > seconds.samples / 2) {
      seconds.median = std::clamp(std::exp(static_cast<double>(bin) / kBinsPerFactorE), seconds.min,
                                  seconds.max);
      break;
    }
  }
  return seconds;
}

}  // namespace assay
