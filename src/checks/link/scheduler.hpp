// Decides, round by round, what a job measures between its ranks. It measures nothing itself.
#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "checks/link/follow_up.hpp"
#include "checks/link/meetings.hpp"

namespace assay::network {

class Scheduler {
 public:
  /// `ends` are the ranks that stand for their hosts, or on a single host all ranks. `report` gives
  /// the job's report so far, and is called only between stages.
  Scheduler(LinkTask task, std::vector<int> ends, std::function<Report()> report);

  /// To be called when the last round's results are in the report. Empty at the end.
  Round next_round();
  [[nodiscard]] std::vector<LinkStep> steps_of(const Meeting& meeting) const {
    return equipment_->steps_of(meeting);
  }

 private:
  enum class Stage {
    kMpiPairs,
    kMpiAllReduce,
    kLoopbacks,
    kRails,
    kNcclCollectives,
    kNcclPairs,
    kDone
  };

  std::vector<Round> begin_stage(Report& report);
  std::vector<Round> pair_rounds(const Meeting& all, std::size_t most_sparse_rounds);
  [[nodiscard]] std::vector<Transfer> host_transfers(LinkOp op) const;
  [[nodiscard]] std::vector<Round> loopbacks(const Report& report) const;
  std::vector<Round> rails(const Report& report);
  [[nodiscard]] Meeting nccl_collectives() const;
  std::vector<Round> nccl_pairs(Report& report);

  LinkTask task_;
  std::vector<int> ends_;
  std::function<Report()> report_;
  std::optional<Equipment> equipment_;
  Stage stage_ = Stage::kMpiPairs;
  std::optional<FollowUp> follow_up_;
  std::deque<Round> planned_;
};

}  // namespace assay::network
