// The results of `link` as graphs, one for each network and kind of trouble, with their blame.
#pragma once

#include <vector>

#include "checks/link/blame.hpp"
#include "checks/link/ends.hpp"
#include "checks/link/standings.hpp"

namespace assay::network {

/// The worst is first. An end or a link that has one trouble is left out of the later ones.
enum class Trouble { kWrongData, kNoReply, kBandwidth, kLatency };

/// One transport, one rail of `fabric`, or the GPUs of one host.
struct TroubledNetwork {
  Trouble trouble = Trouble::kWrongData;
  std::vector<End> ends;
  std::vector<Edge> edges;              // one in loopback has the same end twice
  std::vector<const Result*> evidence;  // for each edge
  Blame blame;
  bool carried_data = false;  // on any link
};

/// Only those with a bad link.
std::vector<TroubledNetwork> troubles_of(const Report& report, const Standings& standings);

/// Whether a result between ranks failed in its own process, such as by a crash.
bool is_local_failure(const Result& result);

}  // namespace assay::network
