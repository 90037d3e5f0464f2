// A burn's intervals, in bounded memory however long it runs.
#pragma once

#include <assay/report.hpp>
#include <vector>

namespace assay {

/// Keeps all errors, the peak temperature, all throttle reasons and the fewest CPUs.
Interval merge_intervals(const Interval& early, Interval late);

/// When it is full, it merges its points in pairs.
class Series {
 public:
  static constexpr std::size_t kMaxPoints = 256;

  void append(const Interval& interval);
  [[nodiscard]] const std::vector<Interval>& points() const { return points_; }

 private:
  std::vector<Interval> points_;
  std::uint64_t intervals_ = 0, intervals_per_point_ = 1;
};

}  // namespace assay
