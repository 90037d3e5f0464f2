// What to measure once some links look bad.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "checks/link/meetings.hpp"

namespace assay::network {

/// First, each slow link again, since noise must not name a host. Then suspects with known good
/// partners, until each is confirmed or cleared.
class FollowUp {
 public:
  /// `transfers` are those of a new pair.
  FollowUp(Transport via, std::vector<Transfer> transfers)
      : via_(via), transfers_(std::move(transfers)) {}

  /// Call it again when these have been measured. It returns none when all is clear.
  std::vector<Round> next(Report& report);

 private:
  struct Tries {
    int together = 0, alone = 0;
  };

  std::vector<Round> repeats(Round slow);
  std::vector<Round> new_pairs(Round wanted);

  Transport via_;
  std::vector<Transfer> transfers_;
  std::map<std::vector<Seat>, Tries> repeated_;
  std::set<std::vector<Seat>> paired_;
  std::size_t rounds_ = 0;
};

}  // namespace assay::network
