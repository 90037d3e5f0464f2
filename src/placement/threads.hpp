#pragma once

#include <assay/report.hpp>
#include <map>
#include <string_view>

#include "host/files.hpp"

namespace assay::placement {

/// The name of a thread that takes no part in the work.
constexpr const char* kHelperThreadName = "assay-aside";

struct ThreadSnapshot {
  CpuList allowed;
  int cpu = 0;                 // where it last ran
  double waiting_seconds = 0;  // ready to run, while something else had the CPU
  double cpu_seconds = 0;      // in whole clock ticks
  std::string name;
};

/// The scheduler's own account of a thread, which is exact and cheap to read.
struct ThreadTimes {
  double cpu_seconds = 0;
  std::optional<double> waiting_seconds;
};

/// These take the thread's folder in /proc. Both are absent for a thread that has ended, and the
/// times also where the kernel keeps none.
std::optional<ThreadSnapshot> snapshot_thread(const Path& folder);
std::optional<ThreadTimes> times_of_thread(const Path& folder);

using ThreadSnapshots = std::map<std::uint64_t, ThreadSnapshot>;  // by thread id

/// Empty where the system has no /proc.
ThreadSnapshots snapshot_threads(const Path& root = "/");

/// Their CPU time so far. The process's own clock lags by a tick for each thread that is running.
double cpu_seconds_of(const ThreadSnapshots& snapshots);

/// The OpenMP runtimes that this process has loaded, as for Host::libraries.
Texts threading_runtimes(const Path& root = "/");

class ThreadLog {
 public:
  void add(const ThreadSnapshots& snapshots);
  [[nodiscard]] std::vector<Thread> threads() const;
  /// The total over all threads, from each one's first snapshot to its last.
  [[nodiscard]] double waiting_seconds() const;

 private:
  struct Track {
    Thread thread;
    double first_waiting_seconds = 0, last_waiting_seconds = 0;
  };
  std::map<std::uint64_t, Track> tracks_;
};

}  // namespace assay::placement
