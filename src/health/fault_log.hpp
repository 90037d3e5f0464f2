// Collects the faults of a kernel log, line by line and in constant memory.
#pragma once

#include <assay/report.hpp>
#include <map>
#include <tuple>

#include "health/log_line.hpp"
#include "health/messages.hpp"

namespace assay::health {

inline constexpr std::size_t kMostFaults = 4096;  // different ones; repeats take no room

class FaultLog {
 public:
  /// Throws PlanError past kMostFaults.
  void add(const LogLine& line);

  /// Whether any line was a kernel's.
  [[nodiscard]] bool recognised() const { return recognised_; }
  /// When the last line was written, on a clock that runs on through reboots.
  std::optional<double> end_seconds();
  /// Those whose last repeat was at or after `from_seconds`, on the same clock. With the Unix time
  /// of the boot, times since boot are given as dates.
  [[nodiscard]] std::vector<LoggedFault> faults(std::optional<double> from_seconds = {},
                                                std::optional<double> boot_seconds = {}) const;

 private:
  struct OwnStamp {
    Stamp::Clock clock = Stamp::Clock::kNone;
    std::string text;
  };
  struct Entry {
    LoggedFault fault;
    OwnStamp first, last;
    std::optional<double> seconds;  // of the last
  };

  void record(Message message, std::string_view text);
  void clear(const Message& message);

  std::map<std::tuple<std::string, FaultKind, std::uint32_t, bool>, Entry> entries_;
  std::map<std::string, std::string> serials_;
  std::string named_gpu_;
  OwnStamp stamp_;  // the latest
  std::optional<double> seconds_;
  double offset_seconds_ = 0;
  bool recognised_ = false;
};

}  // namespace assay::health
