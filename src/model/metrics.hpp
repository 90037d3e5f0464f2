// Every metric that a result can have, and the sensor that it comes from. docs/report.md describes
// them.
#pragma once

#include <assay/plugin.h>

#include <array>
#include <assay/report.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "model/table.hpp"

namespace assay {

// clang-format off
enum class Metric {
  kLatencySeconds, kCpuOverWall, kErrors, kTemperatureCelsius, kPowerWatts, kClockHertz,
  kTemperatureLimitCelsius, kPowerLimitWatts, kDefaultPowerLimitWatts, kMemoryClockHertz,
  kNewEccCorrected, kNewEccUncorrected, kPcieWidth, kPcieMaxWidth, kPcieGeneration,
  kPcieMaxGeneration, kOtherProcesses, kEarlierEccUncorrected, kIterations, kTotalSeconds, kSpread,
  kCaseSeconds, kMeasurements, kMajorFaults, kMeanSeconds, kNeededBytes, kFreeBytes,
  kAvailableBytes,
  kExactPassSeconds, kVerificationSeconds, kTrialRate, kTrialKernel, kShapesTried, kRateOnCpu,
  kHugePageShare, kOwnRate,
  kThrottledSeconds, kCores, kMeasuredClockHertz, kOperationsPerCycle, kLeastClockHertz,
  kSpecifiedPerCycle, kSpecifiedRate, kSpecifiedMinimum, kSpecificationGap,
  kHops, kResult, kNominalRate, kTransferSeconds, kVerifiedIterations, kErrorsOnCpu,
  kInjectedFaults, kElapsedSeconds, kSustainedRate, kBestIntervalRate, kWorstIntervalRate,
  kDropFromStart, kJoulesPerOperation, kMemoryUsedBytes, kMemoryReservedBytes, kChecksum,
  kCpuSeconds, kWaitingOverWall, kImbalance, kBusRate, kTestedBytes, kTestedShare, kPasses,
  kPatterns, kMissingPasses, kHoldSeconds, kSuspendedSeconds, kPulses, kCount
};
// clang-format on

/// How a sensor's readings become one figure. An idle PCIe link narrows and slows down, so only its
/// highest reading tells what it can do.
enum class Summary { kNoSensor, kHighest, kMean, kRise };

struct MetricInfo {
  Metric metric;
  const char* name;
  Summary summary = Summary::kNoSensor;
  assay_sensor sensor{};
  bool in_csv = false;
  const char* gauge_help = nullptr;  // set if Prometheus gets the metric
};

inline constexpr auto kMetrics = std::to_array<MetricInfo>({
    {Metric::kLatencySeconds, "latency_seconds", {}, {}, true, "The time of one dependent load."},
    {Metric::kCpuOverWall, "cpu_over_wall", {}, {}, true},
    {Metric::kErrors,
     "errors",
     {},
     {},
     true,
     "Wrong answers in a burn, or words in a memory test."},
    {Metric::kTemperatureCelsius, "temperature_celsius", Summary::kHighest,
     ASSAY_SENSOR_TEMPERATURE_CELSIUS, true, "The highest temperature during the work."},
    {Metric::kPowerWatts, "power_watts", Summary::kMean, ASSAY_SENSOR_POWER_WATTS, true,
     "The mean power during the work."},
    {Metric::kClockHertz, "clock_hertz", Summary::kMean, ASSAY_SENSOR_CLOCK_HERTZ, true,
     "The mean clock during the work."},
    {Metric::kTemperatureLimitCelsius, "temperature_limit_celsius", Summary::kHighest,
     ASSAY_SENSOR_TEMPERATURE_LIMIT_CELSIUS},
    {Metric::kPowerLimitWatts, "power_limit_watts", Summary::kHighest,
     ASSAY_SENSOR_POWER_LIMIT_WATTS},
    {Metric::kDefaultPowerLimitWatts, "default_power_limit_watts", Summary::kHighest,
     ASSAY_SENSOR_DEFAULT_POWER_LIMIT_WATTS},
    {Metric::kMemoryClockHertz, "memory_clock_hertz", Summary::kMean,
     ASSAY_SENSOR_MEMORY_CLOCK_HERTZ},
    {Metric::kNewEccCorrected, "new_ecc_corrected", Summary::kRise, ASSAY_SENSOR_ECC_CORRECTED},
    {Metric::kNewEccUncorrected, "new_ecc_uncorrected", Summary::kRise,
     ASSAY_SENSOR_ECC_UNCORRECTED},
    {Metric::kPcieWidth, "pcie_width", Summary::kHighest, ASSAY_SENSOR_PCIE_WIDTH},
    {Metric::kPcieMaxWidth, "pcie_max_width", Summary::kHighest, ASSAY_SENSOR_PCIE_MAX_WIDTH},
    {Metric::kPcieGeneration, "pcie_generation", Summary::kHighest, ASSAY_SENSOR_PCIE_GENERATION},
    {Metric::kPcieMaxGeneration, "pcie_max_generation", Summary::kHighest,
     ASSAY_SENSOR_PCIE_MAX_GENERATION},
    {Metric::kOtherProcesses, "other_processes", Summary::kHighest, ASSAY_SENSOR_OTHER_PROCESSES},
    {Metric::kEarlierEccUncorrected, "earlier_ecc_uncorrected"},
    {Metric::kIterations, "iterations"},
    {Metric::kTotalSeconds, "total_seconds"},
    {Metric::kSpread, "spread"},
    {Metric::kCaseSeconds, "case_seconds"},
    {Metric::kMeasurements, "measurements"},
    {Metric::kMajorFaults, "major_faults"},
    {Metric::kMeanSeconds, "mean_seconds"},
    {Metric::kNeededBytes, "needed_bytes"},
    {Metric::kFreeBytes, "free_bytes"},
    {Metric::kAvailableBytes, "available_bytes"},
    {Metric::kExactPassSeconds, "exact_pass_seconds"},
    {Metric::kVerificationSeconds, "verification_seconds"},
    {Metric::kTrialRate, "trial_rate"},
    {Metric::kTrialKernel, "trial_kernel"},
    {Metric::kShapesTried, "shapes_tried"},
    {Metric::kRateOnCpu, "rate_on_cpu"},
    {Metric::kHugePageShare, "huge_page_share"},
    {Metric::kOwnRate, "own_rate"},
    {Metric::kThrottledSeconds, "throttled_seconds", Summary::kRise,
     ASSAY_SENSOR_THROTTLED_SECONDS},
    {Metric::kCores, "cores"},
    {Metric::kMeasuredClockHertz,
     "measured_clock_hertz",
     {},
     {},
     false,
     "The mean clock of a CPU's cores under load, by a chain of dependent instructions."},
    {Metric::kOperationsPerCycle,
     "operations_per_cycle",
     {},
     {},
     false,
     "What each core of a CPU does in a cycle, on registers alone."},
    {Metric::kLeastClockHertz, "least_clock_hertz"},
    {Metric::kSpecifiedPerCycle, "specified_operations_per_cycle"},
    {Metric::kSpecifiedRate, "specified_rate"},
    {Metric::kSpecifiedMinimum, "specified_minimum"},
    {Metric::kSpecificationGap, "specification_gap"},
    {Metric::kHops, "hops"},
    {Metric::kResult, "result"},
    {Metric::kNominalRate, "nominal_rate"},
    {Metric::kTransferSeconds, "transfer_seconds"},
    {Metric::kVerifiedIterations, "verified_iterations"},
    {Metric::kErrorsOnCpu, "errors_on_cpu"},
    {Metric::kInjectedFaults, "injected_faults"},
    {Metric::kElapsedSeconds, "elapsed_seconds"},
    {Metric::kSustainedRate, "sustained_rate"},
    {Metric::kBestIntervalRate, "best_interval_rate"},
    {Metric::kWorstIntervalRate, "worst_interval_rate"},
    {Metric::kDropFromStart, "drop_from_start"},
    {Metric::kJoulesPerOperation, "joules_per_operation"},
    {Metric::kMemoryUsedBytes, "memory_used_bytes"},
    {Metric::kMemoryReservedBytes, "memory_reserved_bytes"},
    {Metric::kChecksum, "checksum"},
    {Metric::kCpuSeconds, "cpu_seconds"},
    {Metric::kWaitingOverWall, "waiting_over_wall"},
    {Metric::kImbalance, "imbalance"},
    {Metric::kBusRate, "bus_rate"},
    {Metric::kTestedBytes, "tested_bytes", {}, {}, false, "The memory that a memory test covered."},
    {Metric::kTestedShare,
     "tested_share",
     {},
     {},
     false,
     "The share of the device's memory that a memory test covered."},
    {Metric::kPasses, "passes", {}, {}, false, "The passes that a memory test finished."},
    {Metric::kPatterns, "patterns"},
    {Metric::kMissingPasses, "missing_passes"},
    {Metric::kHoldSeconds, "hold_seconds"},
    {Metric::kSuspendedSeconds, "suspended_seconds"},
    {Metric::kPulses, "pulses"},
});
static_assert(matches_enum(kMetrics, &MetricInfo::metric));

/// Throttle reasons are counted in Result::throttle, and every other sensor has one metric.
constexpr bool has_every_sensor() {
  unsigned seen = 1U << ASSAY_SENSOR_THROTTLE;
  for (const MetricInfo& info : kMetrics) {
    if (info.summary != Summary::kNoSensor) seen ^= 1U << info.sensor;
  }
  return seen == (2U << ASSAY_SENSOR_THROTTLED_SECONDS) - 1;
}
static_assert(has_every_sensor());

// Some metrics exist once for each engine or CPU, as in "trial_rate.blas". `of` names that one.
std::string name_of(Metric metric, std::string_view of = {});
bool has_metric(const Result& result, Metric metric, std::string_view of = {});
std::optional<double> metric_of(const Result& result, Metric metric, std::string_view of = {});
/// Empty if the result does not have it.
std::string metric_text(const Result& result, Metric metric, std::string_view of = {});
void set_metric(Result& result, Metric metric, Value value, std::string_view of = {});
/// All of such a metric's values, by engine or CPU.
std::map<std::string, double> metrics_by_name(const Result& result, Metric metric);

}  // namespace assay
