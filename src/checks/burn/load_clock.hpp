// The time of a burn, which stands still while the process is suspended.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "core/clock.hpp"

namespace assay {

/// No signal tells of a frozen cgroup or a paused virtual machine. So a thread reads the clock many
/// times a second, and a long gap between two readings is time in which the process did not run.
class LoadClock {
 public:
  /// No scheduler keeps a sleeping thread waiting for this long.
  static constexpr double kShortestGap = 1;

  LoadClock();

  /// Seconds since it was made.
  double now();
  /// For a gap in the load that the clock cannot see.
  void leave_out(double seconds);
  double suspended_seconds();

 private:
  void tick();

  std::mutex mutex_;
  std::condition_variable_any never_;
  double start_ = now_seconds(), read_at_ = start_, suspended_ = 0;
  std::jthread watcher_;
};

}  // namespace assay
