// Looks at the program's threads now and then, and sorts them by rank.
#pragma once

#include <map>

#include "watch/descendants.hpp"
#include "watch/watched_rank.hpp"

namespace assay::watch {

/// How long to wait, once all looks so far have taken `spent_seconds` of CPU time.
double seconds_to_next_look(double run_seconds, double spent_seconds);

class Sampler {
 public:
  /// Call it before the program starts. `own` is the rank that this process is.
  explicit Sampler(WatchedRank own);

  void set_pid(std::int64_t pid) { own_.pid = pid; }
  /// Looks if it is time to, and returns how long it is until the next time.
  double look_if_due();

  /// This process's rank; or, if the program is itself a launcher, the ranks that it started here.
  [[nodiscard]] std::vector<const WatchedRank*> ranks() const;
  [[nodiscard]] double seconds() const;

 private:
  struct Process {
    std::string name;
    Texts variables;
    WatchedRank* rank = nullptr;
    std::uint64_t busy_looks = 0;
  };

  void look(double seconds);
  Process& process_at(const Path& folder);
  WatchedRank& rank_of(const Path& folder, const Texts& variables);

  WatchedRank own_;
  std::map<int, WatchedRank> inner_;
  Descendants descendants_;
  ThreadMeter meter_;
  std::map<Path, Process> processes_;
  double started_at_, looked_at_, due_at_, spent_seconds_ = 0;
};

}  // namespace assay::watch
