// Each link's rate against its ports, the links like it, and the user's minimum.
#pragma once

#include <assay/report.hpp>
#include <map>

namespace assay::network {

/// Below this size, a rate says only what the latency is.
inline constexpr double kLatencyBoundBytes = 64 * 1024;

struct Standing {
  double typical = 0;  // of the links like it
  /// It is slow and most others are not, so something in its own path is the cause.
  bool stands_out = false;
  bool under_minimum = false;          // the user's, or its ports'
  bool no_port_rate = false;           // so it has no minimum
  const Expectation* entry = nullptr;  // that set its minimum
};

using Standings = std::map<const Result*, Standing>;

/// Of each link that has a rate. Its result gets what is expected of it or why nothing is, and
/// between ranks its ceiling.
Standings judge_links(Report& report);

/// Whether one of an entry's minimum rates is for this kind of result.
bool is_minimum_for(const Expectation& entry, const Floor& floor, const Result& result);

}  // namespace assay::network
