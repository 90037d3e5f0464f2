// --pulse: full load in the first half of each period, and none in the second.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>

namespace assay {

/// Periods count from the epoch, so all devices are in step without a message between them, and
/// hosts too, as far as their clocks agree.
class Pulse {
 public:
  explicit Pulse(double period_seconds) : period_(period_seconds) {}

  static double now() {
    using Clock = std::chrono::system_clock;
    return std::chrono::duration<double>(Clock::now().time_since_epoch()).count();
  }

  /// Whether work that would start at `start` lies mostly under load.
  [[nodiscard]] bool has_room(double start, double seconds) const {
    return phase(start) + std::min(seconds / 2, period_ / 4) < period_ / 2;
  }
  [[nodiscard]] double next_start(double time) const { return time - phase(time) + period_; }

 private:
  [[nodiscard]] double phase(double time) const { return std::fmod(time, period_); }

  double period_;
};

}  // namespace assay
