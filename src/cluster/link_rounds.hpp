// Rank 0's side of the rounds in which links are measured.
#pragma once

#include <map>

#include "checks/link/scheduler.hpp"
#include "cluster/messages.hpp"

namespace assay::cluster {

class LinkRounds {
 public:
  explicit LinkRounds(network::Scheduler scheduler) : scheduler_(std::move(scheduler)) {}

  /// Gives each rank its step. `replies` has one for every rank.
  void begin_round(std::vector<BarrierReleased>& replies);
  void opened(int rank, std::optional<GroupOpened> own);
  /// Gives each meeting's ranks the addresses that they need, if all of them have opened it.
  void connect(std::vector<BarrierReleased>& replies);

 private:
  network::Scheduler scheduler_;
  network::Round round_;
  std::map<int, GroupOpened> opened_;
};

}  // namespace assay::cluster
