#include "health/fault_log.hpp"

#include <fmt/chrono.h>

#include "model/health.hpp"

namespace assay::health {
namespace {

constexpr std::size_t kLongestMessage = 240;
constexpr double kYearSeconds = 366 * 86400;
constexpr std::uint32_t kOffBusXid = 79;

std::string time_text(const Stamp& stamp, std::optional<double> boot_seconds) {
  const auto seconds = stamp.clock == Stamp::Clock::kCalendar ? std::nullopt : seconds_of(stamp);
  if (!seconds) return std::string(stamp.text);
  if (!boot_seconds) return fmt::format("{:.0f} s after boot", std::floor(*seconds));
  return fmt::format("{:%FT%TZ}", fmt::gmtime(static_cast<std::time_t>(*boot_seconds + *seconds)));
}

/// What the message says has happened to the fault since, if anything.
const char* remedy_applied(const Message& message, const LoggedFault& fault) {
  if (message.meaning == Message::Meaning::kBoot) return "a reboot";
  if (message.meaning == Message::Meaning::kDriverLoaded) {
    const bool restarts = fault.kind == FaultKind::kInitFailed ||
                          (fault.kind == FaultKind::kXid && fault.number != kOffBusXid);
    return restarts ? "a reload of the driver" : nullptr;
  }
  const bool same_driver = fault.kind == message.kind || (message.kind == FaultKind::kAmdReset &&
                                                          fault.kind == FaultKind::kAmdUncorrected);
  return same_driver && fault.subject == message.subject ? "a reset" : nullptr;
}

}  // namespace

void FaultLog::add(const LogLine& line) {
  using enum Message::Meaning;
  std::optional<Message> message = classify(line.message);
  const bool boots = message && message->meaning == kBoot;
  recognised_ |= line.is_kernels || (message && !boots);
  if (boots && stamp_.clock != Stamp::Clock::kCalendar) {
    offset_seconds_ = end_seconds().value_or(0);
    stamp_ = {};
  }
  if (line.stamp.clock != Stamp::Clock::kNone) {
    stamp_.clock = line.stamp.clock;
    stamp_.text = line.stamp.text;
  }
  if (!message) return;
  switch (message->meaning) {
    case kFault: return record(std::move(*message), line.message);
    case kNamesGpu: named_gpu_ = message->subject; return;
    case kSerial:
      if (serials_.size() < kMostFaults) serials_[named_gpu_] = message->subject;
      return;
    default: return clear(*message);
  }
}

void FaultLog::record(Message message, std::string_view text) {
  if (message.kind == FaultKind::kOffBus && message.subject.empty()) message.subject = named_gpu_;
  const auto [place, added] =
      entries_.try_emplace({message.subject, message.kind, message.number, message.fatal});
  if (entries_.size() > kMostFaults)
    throw PlanError(fmt::format("it has more than {} different faults", kMostFaults));
  Entry& entry = place->second;
  if (added) {
    entry.fault = {message.kind, message.subject, message.number, message.fatal};
    entry.fault.message = text.substr(0, kLongestMessage);
    entry.first = stamp_;
  }
  entry.fault.count += message.count;
  entry.fault.cleared_by.reset();
  entry.last = stamp_;
  entry.seconds = end_seconds();
}

void FaultLog::clear(const Message& message) {
  const bool of_one_part = message.meaning == Message::Meaning::kRecovered;
  // A bridge reports the recovery of all that lies behind it, which the log does not name.
  const bool behind_bridge = of_one_part && message.kind == FaultKind::kPcieUncorrected;
  for (auto& [key, entry] : entries_) {
    LoggedFault& fault = entry.fault;
    if (fault.cleared_by) continue;
    constexpr double kRecoverySeconds = 10;
    if (const char* remedy = remedy_applied(message, fault)) {
      fault.cleared_by = remedy;
    } else if (behind_bridge && fault.kind == message.kind && entry.seconds &&
               end_seconds() < *entry.seconds + kRecoverySeconds) {
      fault.cleared_by = "a reset";
    }
  }
}

std::optional<double> FaultLog::end_seconds() {
  const auto seconds = seconds_of({stamp_.clock, stamp_.text});
  if (!seconds) return seconds_;
  // Syslog gives no year, so its dates jump back at New Year.
  if (stamp_.clock == Stamp::Clock::kCalendar && seconds_ &&
      *seconds + offset_seconds_ < *seconds_ - kYearSeconds / 2)
    offset_seconds_ += kYearSeconds;
  return seconds_ = *seconds + offset_seconds_;
}

std::vector<LoggedFault> FaultLog::faults(std::optional<double> from_seconds,
                                          std::optional<double> boot_seconds) const {
  std::vector<LoggedFault> faults;
  for (const auto& [key, entry] : entries_) {
    if (entry.seconds && entry.seconds < from_seconds) continue;
    const std::string& subject = entry.fault.subject;
    // The driver says it twice, with the Xid and without.
    if (entry.fault.kind == FaultKind::kOffBus) {
      const auto xid = entries_.find({subject, FaultKind::kXid, kOffBusXid, false});
      if (xid != entries_.end() && xid->second.fault.cleared_by == entry.fault.cleared_by &&
          !(xid->second.seconds < from_seconds))
        continue;
    }
    LoggedFault& fault = faults.emplace_back(entry.fault);
    fault.first = time_text({entry.first.clock, entry.first.text}, boot_seconds);
    fault.last = time_text({entry.last.clock, entry.last.text}, boot_seconds);
    if (!subject.empty() && serials_.contains(subject)) fault.serial = serials_.at(subject);
  }
  return faults;
}

}  // namespace assay::health
