// The forms in which dmesg, journalctl, syslog and /dev/kmsg print a kernel message.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace assay::health {

struct Stamp {
  enum class Clock { kNone, kMicroseconds, kSeconds, kCalendar };  // the first two since boot
  Clock clock = Clock::kNone;
  std::string_view text;
};

struct LogLine {
  bool is_kernels = false;  // it has the form of one; if not, `message` is all of the line
  Stamp stamp;
  std::string_view message;
  std::optional<std::uint64_t> record;  // its sequence number in /dev/kmsg
};

LogLine parse_log_line(std::string_view line);

/// Since boot, or since 1970 in the log's own time zone. A date without a year is put in 1972.
std::optional<double> seconds_of(const Stamp& stamp);

}  // namespace assay::health
