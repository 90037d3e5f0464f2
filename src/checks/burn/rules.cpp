#include <fmt/format.h>

#include "checks/burn/burn.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "model/dtype.hpp"
#include "model/names.hpp"
#include "model/result.hpp"

namespace assay {
namespace {

struct Explanation {
  std::string cause, remedy;
  Severity severity = Severity::kWarn;
};

/// Whether a reading fell enough to account for much of the fall in the rate.
bool fell_too(const Fall& fall, std::optional<double> Interval::*reading) {
  const std::optional<double> before = fall.before.*reading, during = fall.during.*reading;
  return before && during && *during < *before * (1 + fall.during.rate / fall.before.rate) / 2;
}

/// A device starts on turbo or with cool silicon, and then finds what its power limit allows.
bool has_settled(const Subject& subject, const Result& result, const Fall& fall) {
  const double kept = fall.during.rate / fall.before.rate;
  if (subject.device.gpu) {
    const auto limit = metric_of(result, Metric::kPowerLimitWatts);
    // AMD's cards give no throttle reasons, so the power alone decides.
    return kept > 0.7 && limit && fall.during.power_watts > 0.9 * *limit;
  }
  // A CPU may draw more than its limit for up to about two minutes.
  return kept > 0.5 && fall.start_seconds < 150 && fell_too(fall, &Interval::power_watts);
}

Explanation explain_fall(const Subject& subject, const Result& result, const Fall& fall) {
  const Interval &before = fall.before, &during = fall.during;
  if (!during.cpus.empty()) {
    return {fmt::format("its CPU mask was narrowed to {} ({})", counted(during.cpus.size(), "CPU"),
                        format_cpus(during.cpus)),
            "Find what changed the job's cpuset or ran taskset on it, and burn again."};
  }
  std::vector<std::string> reasons = during.throttle;
  std::erase(reasons, "power-cap");
  if (!reasons.empty()) {
    const auto celsius = during.temperature_celsius;
    return {fmt::format("the device throttled ({}){}", join(reasons),
                        celsius ? fmt::format(" at up to {:.0f} C", *celsius) : ""),
            "Check the fans, the airflow, the heat sink and the power supplies."};
  }
  if (fell_too(fall, &Interval::cpu_over_wall)) {
    return {fmt::format("it got the time of {:.1f} CPUs, down from {:.1f}", *during.cpu_over_wall,
                        *before.cpu_over_wall),
            "Look for other processes or steal time with `top`, and for a new CPU quota."};
  }
  if (has_settled(subject, result, fall)) {
    return {fmt::format("it settled at its power limit, at {:.0f} W", *during.power_watts),
            "This is normal. Plan with the sustained rate.", Severity::kInfo};
  }
  if (contains(during.throttle, "power-cap") && fell_too(fall, &Interval::power_watts)) {
    return {fmt::format("it was held at {:.0f} W, down from {:.0f} W", *during.power_watts,
                        *before.power_watts),
            "Find what lowered its power limit, such as the BMC after a power supply failed."};
  }
  if (fell_too(fall, &Interval::clock_hertz)) {
    return {fmt::format("its clock fell from {:.0f} to {:.0f} MHz", *before.clock_hertz / 1e6,
                        *during.clock_hertz / 1e6),
            "Check the cooling, and find what else may limit the clock."};
  }
  if (metric_of(result, Metric::kOtherProcesses) > 0.0) {
    return {"another process used the GPU", "Burn again when it has ended."};
  }
  return {"no cause was found",
          "Look in `dmesg` and the BMC's log for that time, and for other work on the machine."};
}

Note fall_note(const Subject& subject, const Result& result) {
  const Fall& fall = *result.fall;
  const Explanation why = explain_fall(subject, result, fall);
  const std::string_view unit =
      rate_unit(named<Dtype>(text_in(result.params, "dtype")).value_or(Dtype::kFp32));
  return {Code::kRateFell,
          why.severity,
          fmt::format("{}: from {} to {}, the rate was {}, down {} from {}: {}.", title_of(result),
                      format_clock(fall.start_seconds), format_clock(fall.during.elapsed_seconds),
                      format_rate(fall.during.rate, unit),
                      format_percent(1 - fall.during.rate / fall.before.rate),
                      format_rate(fall.before.rate, unit), why.cause),
          why.remedy,
          {&result}};
}

}  // namespace

void burn_rules(const Subject& subject, Notes& notes) {
  for (const Result* result : subject.results) {
    if (result->fall && result->fall->before.rate > 0) notes.push_back(fall_note(subject, *result));
  }
  const auto suspended = results_where(
      subject, [](const Result& each) { return has_metric(each, Metric::kSuspendedSeconds); });
  if (suspended.empty()) return;
  notes.push_back(
      {Code::kSuspended, Severity::kWarn,
       fmt::format("{}: the job was suspended for {}. That time does not count in the duration.",
                   titles_of(suspended),
                   format_seconds(*metric_of(*suspended[0], Metric::kSuspendedSeconds))),
       "The device may have cooled down. To test it under unbroken load, burn again where the job "
       "is not suspended."});
}

}  // namespace assay
