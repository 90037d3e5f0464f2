#include "checks/burn/load_clock.hpp"

#include <utility>

namespace assay {

LoadClock::LoadClock()
    : watcher_([this](const std::stop_token& stop) {
        for (std::unique_lock lock(mutex_); !stop.stop_requested(); tick()) {
          never_.wait_for(lock, stop, std::chrono::milliseconds(50), [] { return false; });
        }
      }) {}

void LoadClock::tick() {
  const double before = std::exchange(read_at_, now_seconds());
  if (read_at_ - before > kShortestGap) suspended_ += read_at_ - before;
}

double LoadClock::now() {
  const std::scoped_lock lock(mutex_);
  tick();
  return read_at_ - start_ - suspended_;
}

void LoadClock::leave_out(double seconds) {
  const std::scoped_lock lock(mutex_);
  suspended_ += seconds;
}

double LoadClock::suspended_seconds() {
  const std::scoped_lock lock(mutex_);
  return suspended_;
}

}  // namespace assay
