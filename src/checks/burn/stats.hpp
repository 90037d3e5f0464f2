#pragma once

#include <assay/report.hpp>
#include <optional>
#include <string>
#include <vector>

#include "checks/burn/series.hpp"
#include "core/statistics.hpp"
#include "device/sensor_log.hpp"

namespace assay {

class BurnStats {
 public:
  /// `work` is that of one iteration. An interval under half of `interval_seconds` is too short to
  /// be the best or the worst alone, and counts with the one before it.
  BurnStats(double work, std::string unit, double interval_seconds);

  /// The wall time includes the check and any gap before the iteration.
  void add_iteration(double device_seconds, double wall_seconds, bool right);
  /// For an error outside a timed iteration.
  void add_error();
  void add_readings(const Readings& readings);
  /// Ends a short step, whatever the report interval is. `step` has its end and its CPUs.
  void close_step(Interval step);
  /// Ends the open interval; absent if no iteration ended in it.
  std::optional<Interval> close_interval(double elapsed_seconds);

  [[nodiscard]] std::uint64_t verified_iterations() const { return verified_; }
  [[nodiscard]] const std::vector<Interval>& steps() const { return steps_.points(); }
  void write_to(Result& result) const;

 private:
  struct Open {
    Interval interval;
    SensorLog sensors;
  };

  [[nodiscard]] Interval closed(const Open& open, double elapsed_seconds) const;

  double work_;
  std::string unit_;
  double interval_seconds_;
  std::uint64_t iterations_ = 0, verified_ = 0, errors_ = 0;
  double wall_seconds_ = 0;
  Histogram device_seconds_;
  SensorLog sensors_;
  Open open_, open_step_;
  struct Rates {
    double first, last, best, worst;
  };
  std::optional<Rates> rates_;
  Series series_, steps_;
};

}  // namespace assay
