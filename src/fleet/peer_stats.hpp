#pragma once

#include <cstddef>
#include <vector>

namespace assay {

/// With only two, it is not known which one is wrong.
inline constexpr std::size_t kLeastPeers = 3;

struct Reading {
  double value, noise;
  std::size_t host;  // any number that tells hosts apart
};

/// The distribution of a set of peers.
struct PeerStats {
  double center = 0, deviation = 0;
  double typical_noise = 0;  // of one reading; it is a part of `deviation`
  double least_margin = 0;
  std::size_t peers = 0;  // that the center is of; fewer than all if they fall into groups

  /// How far under the center a reading with this noise must be to count as slow.
  [[nodiscard]] double margin(double deviations, double noise = 0) const;
  [[nodiscard]] bool is_slow(const Reading& reading, double deviations) const {
    return reading.value < center - margin(deviations, reading.noise);
  }
};

/// A robust fit. If the readings fall into distinct groups, it is of the fastest group.
PeerStats peer_stats_of(std::vector<Reading> readings);

/// The distance from the center at which `tests` healthy readings give `alarms` false ones.
double deviations_for(std::size_t tests, double alarms);

}  // namespace assay
