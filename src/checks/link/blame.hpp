// What the bad links of a network have in common. It knows only a graph.
#pragma once

#include <vector>

#include "checks/link/pairing.hpp"

namespace assay::network {

/// Two ends have at most one edge between them.
struct Edge {
  std::size_t a = 0, b = 0;
  bool bad = false;
};

/// How many of an end's links must be bad for it to be blamed. It is always at least two.
enum class Proof {
  kAllLinks,   // where links differ by design
  kMostLinks,  // where other traffic can slow a link
  kTwoLinks    // for faults that come and go
};

struct Blame {
  std::vector<std::size_t> culprits;
  /// The other ends, if good links join them in several groups and bad links lie between those.
  /// The smallest is first.
  std::vector<std::vector<std::size_t>> groups;
  /// The bad edges that touch no culprit.
  std::vector<std::size_t> between_groups, unexplained;
  /// Pairs that have not met, and would confirm or clear a suspect.
  Pairs further;
};

Blame blame(std::size_t ends, const std::vector<Edge>& edges, Proof proof);

}  // namespace assay::network
