#include "checks/burn/stats.hpp"

#include <algorithm>
#include <utility>

#include "model/metrics.hpp"

namespace assay {

BurnStats::BurnStats(double work, std::string unit, double interval_seconds)
    : work_(work), unit_(std::move(unit)), interval_seconds_(interval_seconds) {}

void BurnStats::add_iteration(double device_seconds, double wall_seconds, bool right) {
  ++iterations_;
  wall_seconds_ += wall_seconds;
  for (Open* open : {&open_, &open_step_}) {
    ++open->interval.iterations;
    open->interval.seconds += wall_seconds;
  }
  device_seconds_.add(device_seconds);
  if (right) {
    ++verified_;
  } else {
    add_error();
  }
}

void BurnStats::add_error() {
  ++errors_;
  for (Open* open : {&open_, &open_step_}) ++open->interval.errors;
}

void BurnStats::add_readings(const Readings& readings) {
  for (SensorLog* log : {&sensors_, &open_.sensors, &open_step_.sensors}) log->add(readings);
}

Interval BurnStats::closed(const Open& open, double elapsed_seconds) const {
  Interval interval = open.interval;
  interval.elapsed_seconds = elapsed_seconds;
  interval.rate = work_ * static_cast<double>(interval.iterations) / interval.seconds;
  open.sensors.annotate(interval);
  return interval;
}

void BurnStats::close_step(Interval step) {
  if (open_step_.interval.iterations == 0) return;
  open_step_.interval.cpu_over_wall = step.cpu_over_wall;
  open_step_.interval.cpus = std::move(step.cpus);
  steps_.append(closed(std::exchange(open_step_, {}), step.elapsed_seconds));
}

std::optional<Interval> BurnStats::close_interval(double elapsed_seconds) {
  if (open_.interval.iterations == 0) return std::nullopt;
  const Interval interval = closed(std::exchange(open_, {}), elapsed_seconds);
  const std::vector<Interval>& points = series_.points();
  const bool stub = !points.empty() && interval.seconds < interval_seconds_ / 2;
  const double rate = stub ? merge_intervals(points.back(), interval).rate : interval.rate;
  if (!rates_) {
    rates_ = {rate, rate, rate, rate};
  } else {
    rates_ = {rates_->first, rate, std::max(rates_->best, rate), std::min(rates_->worst, rate)};
  }
  series_.append(interval);
  return interval;
}

void BurnStats::write_to(Result& result) const {
  set_metric(result, Metric::kIterations, iterations_);
  set_metric(result, Metric::kVerifiedIterations, verified_);
  set_metric(result, Metric::kErrors, errors_);
  sensors_.annotate(result);
  result.series = series_.points();
  if (iterations_ == 0) return;
  result.seconds = device_seconds_.summary();
  result.rate = Rate{work_ / result.seconds->median, unit_};
  const double sustained = work_ * static_cast<double>(iterations_) / wall_seconds_;
  set_metric(result, Metric::kSustainedRate, sustained);
  set_metric(result, Metric::kTotalSeconds, wall_seconds_);
  // A card's power is a mean over up to a second, which mixes a pulse with the pause before it.
  if (const auto watts = metric_of(result, Metric::kPowerWatts);
      watts && !result.params.contains("pulse_seconds")) {
    set_metric(result, Metric::kJoulesPerOperation, *watts / sustained);
  }
  if (!rates_) return;
  set_metric(result, Metric::kBestIntervalRate, rates_->best);
  set_metric(result, Metric::kWorstIntervalRate, rates_->worst);
  set_metric(result, Metric::kDropFromStart, 1 - rates_->last / rates_->first);
}

}  // namespace assay
