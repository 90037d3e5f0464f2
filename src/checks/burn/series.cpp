#include "checks/burn/series.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace assay {

Interval merge_intervals(const Interval& early, Interval late) {
  const double weight = early.seconds / (early.seconds + late.seconds);
  const auto mean = [&](std::optional<double> a, std::optional<double> b) -> std::optional<double> {
    return a && b ? *a * weight + *b * (1 - weight) : a ? a : b;
  };
  late.rate = *mean(early.rate, late.rate);
  late.power_watts = mean(early.power_watts, late.power_watts);
  late.clock_hertz = mean(early.clock_hertz, late.clock_hertz);
  late.cpu_over_wall = mean(early.cpu_over_wall, late.cpu_over_wall);
  if (late.cpus.empty() || (!early.cpus.empty() && early.cpus.size() < late.cpus.size()))
    late.cpus = early.cpus;
  late.temperature_celsius = std::max(early.temperature_celsius, late.temperature_celsius);
  late.seconds += early.seconds;
  late.iterations += early.iterations;
  late.errors += early.errors;
  for (const std::string& reason : early.throttle) {
    if (!contains(late.throttle, reason)) late.throttle.push_back(reason);
  }
  return late;
}

void Series::append(const Interval& interval) {
  if (intervals_++ % intervals_per_point_ != 0) {
    points_.back() = merge_intervals(points_.back(), interval);
    return;
  }
  if (points_.size() == kMaxPoints) {
    for (std::size_t i = 0; i < kMaxPoints / 2; ++i) {
      points_[i] = merge_intervals(points_[2 * i], points_[2 * i + 1]);
    }
    points_.resize(kMaxPoints / 2);
    intervals_per_point_ *= 2;
  }
  points_.push_back(interval);
}

}  // namespace assay
