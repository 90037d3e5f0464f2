#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "core/format.hpp"
#include "core/text.hpp"
#include "diagnose/rule.hpp"
#include "model/findings.hpp"
#include "model/metrics.hpp"

namespace assay {
namespace {

/// NVIDIA also raises its hardware-slowdown flag for a moment when clocks change.
constexpr std::uint64_t kLastingReadings = 3;
/// A healthy card corrects an occasional bit. This many in one run come from a bad cell.
constexpr double kManyCorrectedErrors = 1000;
/// For a GPU that does not report its own limit. Cards throttle between 85 and 100 C.
constexpr double kHotCelsius = 95;
/// Of a test's time. A healthy CPU touches its limit for moments while its fans speed up.
constexpr double kThrottledShare = 0.02;

constexpr const char* kEccRemedy =
    "Drain the node, and reset the device so that it retires the bad memory. Replace it if the "
    "count rises again.";
constexpr const char* kCoolingRemedy =
    "Check the fans, the airflow, the inlet temperature and the heat sink.";

double sum_of(const Subject& subject, Metric metric) {
  double sum = 0;
  for (const Result* result : subject.results) sum += metric_of(*result, metric).value_or(0);
  return sum;
}

bool was_stopped_for(const Subject& subject, Cause cause) {
  return !caused_by(subject, cause).empty();
}

void throttled_for_a_time(const Subject& subject, Notes& notes) {
  const auto seconds_of = [](const Result& result) {
    return metric_of(result, Metric::kThrottledSeconds).value_or(0);
  };
  const auto length_of = [](const Result& result) {
    return metric_of(result, Metric::kCaseSeconds)
        .value_or(metric_of(result, Metric::kElapsedSeconds).value_or(0));
  };
  const auto slowed = results_where(subject, [&](const Result& result) {
    return seconds_of(result) > std::max(0.1, kThrottledShare * length_of(result));
  });
  if (slowed.empty()) return;
  notes.push_back(
      {Code::kThrottled, Severity::kWarn,
       fmt::format("{}: heat slowed the CPU for {} of {}.", titles_of(slowed),
                   format_seconds(seconds_of(*slowed[0])), format_seconds(length_of(*slowed[0]))),
       kCoolingRemedy, slowed});
}

}  // namespace

void stopped(const Subject& subject, Notes& notes) {
  for (const auto& [cause, code, remedy] :
       {std::tuple{Cause::kTooHot, Code::kTooHot, kCoolingRemedy},
        {Cause::kEccErrors, Code::kEccErrors, kEccRemedy},
        {Cause::kThrottled, Code::kThrottled,
         "Drain the node. If it overheated, check the fans, the airflow and the heat sink. After a "
         "power brake, check the power supplies and the card's cables."}}) {
    const auto results = caused_by(subject, cause);
    if (!results.empty())
      notes.push_back({code, Severity::kFail, describe_failure(results) + ".", remedy});
  }
}

void throttled(const Subject& subject, Notes& notes) {
  if (sum_of(subject, Metric::kThrottledSeconds) > 0) return throttled_for_a_time(subject, notes);
  std::map<std::string, std::uint64_t> readings;
  const auto slowed = results_where(subject, [&](const Result& result) {
    bool any = false;
    for (const auto& [reason, count] : result.throttle) {
      if (reason == "power-cap") continue;  // normal for a healthy GPU during a GEMM
      readings[reason] += count;
      any = true;
    }
    return any;
  });
  if (slowed.empty() || was_stopped_for(subject, Cause::kThrottled)) return;
  std::string evidence =
      fmt::format("{}: the device throttled: {}", titles_of(slowed),
                  join(texts_of(readings, [](const auto& each) {
                    return fmt::format("{} in {} readings", each.first, each.second);
                  })));
  if (const auto celsius = metric_of(*slowed[0], Metric::kTemperatureCelsius)) {
    evidence += fmt::format(", at up to {:.0f} C", *celsius);
  }
  const bool brake = readings.contains("power-brake");
  // A CPU gives the same sign for a millisecond at its limit as for a minute.
  const bool fault = subject.device.gpu && (brake || readings.contains("hardware-thermal") ||
                                            readings["hardware-slowdown"] >= kLastingReadings);
  notes.push_back({Code::kThrottled, fault ? Severity::kFail : Severity::kWarn, evidence + ".",
                   brake ? "Check the power supplies and the card's power cables." : kCoolingRemedy,
                   slowed});
}

void ecc_errors(const Subject& subject, Notes& notes) {
  const auto with_any = [&](Metric metric) {
    return results_where(subject,
                         [&](const Result& result) { return metric_of(result, metric) > 0.0; });
  };
  if (was_stopped_for(subject, Cause::kEccErrors)) return;
  if (const auto affected = with_any(Metric::kNewEccUncorrected); !affected.empty()) {
    notes.push_back({Code::kEccErrors, Severity::kFail,
                     fmt::format("{}: the count of uncorrectable ECC errors rose by {}.",
                                 titles_of(affected), sum_of(subject, Metric::kNewEccUncorrected)),
                     kEccRemedy, affected});
  } else if (const auto later = with_any(Metric::kEarlierEccUncorrected); !later.empty()) {
    notes.push_back(
        {Code::kEccErrors, Severity::kFail,
         fmt::format("Uncorrectable ECC errors before this run, since the driver was loaded: {}.",
                     metric_text(*later[0], Metric::kEarlierEccUncorrected)),
         kEccRemedy});
  }
  if (const double corrected = sum_of(subject, Metric::kNewEccCorrected);
      corrected >= kManyCorrectedErrors) {
    notes.push_back({Code::kEccCorrected, Severity::kWarn,
                     fmt::format("Its memory corrected {:.0f} errors during this run.", corrected),
                     "No data was lost, but the memory may be failing. Reset the device so that it "
                     "retires the bad cells, and run `assay memtest`.",
                     with_any(Metric::kNewEccCorrected)});
  }
}

void too_hot(const Subject& subject, Notes& notes) {
  const auto limit_of = [](const Result& result) {
    return metric_of(result, Metric::kTemperatureLimitCelsius).value_or(kHotCelsius);
  };
  const auto hot = results_where(subject, [&](const Result& result) {
    return result.verified && metric_of(result, Metric::kTemperatureCelsius) >= limit_of(result);
  });
  if (!subject.device.gpu || hot.empty()) return;
  notes.push_back({Code::kTooHot, Severity::kWarn,
                   fmt::format("{}: the device reached {:.0f} C, but should stay under {:.0f} C.",
                               titles_of(hot), *metric_of(*hot[0], Metric::kTemperatureCelsius),
                               limit_of(*hot[0])),
                   kCoolingRemedy, hot});
}

void no_sensor(const Subject& subject, Notes& notes) {
  const auto measured =
      results_where(subject, [](const Result& result) { return result.verified; });
  if (measured.empty() || std::any_of(measured.begin(), measured.end(), [](const Result* each) {
        return has_metric(*each, Metric::kTemperatureCelsius);
      }))
    return;
  const auto nvml = subject.host.absent.find("nvml");
  constexpr const char* kWatch =
      "Monitor the temperature another way, such as through the BMC. A virtual machine may have no "
      "sensors.";
  if (subject.device.backend == "cuda" && nvml != subject.host.absent.end()) {
    notes.push_back({Code::kNoSensor, Severity::kWarn,
                     "No sensor could be read, so assay cannot detect overheating, power faults or "
                     "ECC errors, or stop the load when they occur.",
                     nvml->second});
  } else if (measured[0]->params.contains("max_celsius")) {
    notes.push_back({Code::kNoSensor, Severity::kWarn,
                     "--max-temp has no effect, because this device reports no temperature.",
                     kWatch});
  } else if (subject.device.gpu && measured[0]->engine == "torch") {
    notes.push_back({Code::kNoSensor, Severity::kInfo, "No temperature is read through PyTorch.",
                     "Monitor the temperature with the vendor's own tool."});
  } else if (subject.device.gpu) {
    notes.push_back({Code::kNoSensor, Severity::kInfo, "This GPU reports no temperature.", kWatch});
  }
}

}  // namespace assay
