// Which of a program's threads do its work. It knows no /proc and no clock.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "placement/threads.hpp"

namespace assay::watch {

/// One thread between two looks.
struct ThreadWork {
  Thread thread;
  placement::ThreadTimes times;
};

/// A stretch of a program's run.
struct Phase {
  std::vector<Thread> threads;  // those that worked at the same time
  Texts variables;              // that their process was started with
  double seconds = 0, cpu_seconds = 0;
  std::optional<double> waiting_seconds;
};

/// Whether a thread with these times over an interval wanted a CPU too little to count.
bool is_idle(const placement::ThreadTimes& times, double seconds);
/// Leaves out the threads that mostly slept, such as MPI's, a driver's and those of idle pools.
std::vector<ThreadWork> working_threads(std::vector<ThreadWork> threads);

class WorkLog {
 public:
  /// The threads that worked in one interval between looks.
  void add(double seconds, const std::vector<ThreadWork>& threads, const Texts& variables);
  /// The longest phase within the tenth of the time that had the most threads. Programs read their
  /// input with one thread, and may start many for a moment. Absent if there was too little work to
  /// tell.
  [[nodiscard]] std::optional<Phase> main_phase() const;

 private:
  std::map<std::size_t, Phase, std::greater<>> phases_;  // by the number of threads
};

}  // namespace assay::watch
