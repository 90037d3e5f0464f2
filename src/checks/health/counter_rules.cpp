// Error counters: what they held before the run, and how far they rose during it.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "checks/health/health.hpp"
#include "core/format.hpp"

namespace assay::checks::health {
namespace {

constexpr std::uint64_t kAnyCount = UINT64_MAX;

struct CounterRule {
  Indicator reading;
  Code code;
  Severity for_total;  // from `least_total` on
  std::uint64_t least_total;
  Severity for_rise;  // above `healthy_per_minute`
  double healthy_per_minute;
  const char* remedy;  // null: as for memory
};

constexpr const char* kGpuLinkRemedy =
    "Drain the node, and reset its GPUs. If the errors go on, reseat the bridge or the GPU board, "
    "and then return it to the vendor.";
constexpr const char* kCorrectedRemedy =
    "No data was lost, but the memory may be failing. Run `assay memtest`, and plan to replace the "
    "part if the count keeps rising.";

// The counters of ports and the PCIe replays hold the effects of every reboot of a switch and
// every reset of a card, so only their rise is judged.
constexpr auto kCounterRules = [] {
  using enum Indicator;
  constexpr Severity kNote = Severity::kInfo, kWarn = Severity::kWarn, kFail = Severity::kFail;
  return std::to_array<CounterRule>({
      {kEccUncorrected, Code::kEccErrors, kFail, 1, kFail, 0, nullptr},
      {kEccCorrected, Code::kEccCorrected, kWarn, 10'000, kWarn, 1000, kCorrectedRemedy},
      {kCorruptedBytes, Code::kEccErrors, kWarn, 1, kWarn, 0,
       "The kernel has stopped using that memory. Look for the module in the BMC's log, and plan "
       "to replace it."},
      {kLinkRecoveries, Code::kGpuLinkErrors, kWarn, 1, kFail, 0, kGpuLinkRemedy},
      {kLinkErrors, Code::kGpuLinkErrors, kNote, kAnyCount, kWarn, 6000, kGpuLinkRemedy},
      {kXgmiErrors, Code::kGpuLinkErrors, kWarn, 1, kWarn, 0, kGpuLinkRemedy},
      {kPcieReplays, Code::kPcieErrors, kNote, kAnyCount, kWarn, 31, kReseatRemedy},
      {kAerCorrected, Code::kPcieErrors, kNote, kAnyCount, kWarn, 31, kReseatRemedy},
      {kAerNonFatal, Code::kPcieErrors, kWarn, 1, kWarn, 0, kReseatRemedy},
      {kAerFatal, Code::kPcieErrors, kFail, 1, kFail, 0, kReseatRemedy},
      {kLinkDowned, Code::kPortErrors, kNote, kAnyCount, kFail, 0, kCableRemedy},
      {kIntegrityErrors, Code::kPortErrors, kNote, kAnyCount, kFail, 0, kCableRemedy},
      {kBufferOverruns, Code::kPortErrors, kNote, kAnyCount, kFail, 0, kCableRemedy},
      {kPortRecoveries, Code::kPortErrors, kNote, kAnyCount, kWarn, 0, kCableRemedy},
      {kSymbolErrors, Code::kPortErrors, kNote, kAnyCount, kWarn, 2, kCableRemedy},
      {kReceiveErrors, Code::kPortErrors, kNote, kAnyCount, kWarn, 10, kCableRemedy},
  });
}();

/// These counters outlast a reset, which only the log shows.
bool was_cleared(const Health& health, const PartHealth& part, Indicator counter) {
  if (counter != Indicator::kAerFatal && counter != Indicator::kEccUncorrected) return false;
  const FaultKind kind =
      counter == Indicator::kAerFatal ? FaultKind::kPcieUncorrected : FaultKind::kAmdUncorrected;
  return std::any_of(health.faults.begin(), health.faults.end(), [&](const LoggedFault& each) {
    return each.kind == kind && each.fatal && each.cleared_by && part_with(health, each) == &part;
  });
}

void judge_counter(Records& records, const PartHealth& part, const CounterRule& rule) {
  const std::uint64_t total = reading_of(part, rule.reading);
  const std::uint64_t rise = rise_of(part, rule.reading);
  if (total == 0) return;
  const char* noun = info_of(rule.reading).counts;
  // A short run gets the allowance of a whole minute.
  const double seconds = records.health.run_seconds.value_or(0);
  const bool rose =
      static_cast<double>(rise) > rule.healthy_per_minute * std::max(1.0, seconds / 60);
  if (!rose && total < rule.least_total) return;
  Severity severity = rose ? rule.for_rise : rule.for_total;
  std::string evidence =
      rose ? fmt::format("{} during this run of {}, and {} before it", counted(rise, noun),
                         format_seconds(seconds), total - rise)
           : counted(total, noun) + " since its driver was loaded";
  if (!rose && was_cleared(records.health, part, rule.reading)) {
    severity = Severity::kWarn;
    evidence += ". It has been reset since";
  }
  if (rule.code == Code::kGpuLinkErrors && records.is_lone_guest_gpu(part))
    severity = Severity::kInfo;
  records.add(part, rule.code, severity, evidence,
              rule.remedy != nullptr ? Remedy{rule.remedy} : memory_remedy(part));
}

}  // namespace

void judge_counters(Records& records) {
  for (const PartHealth& part : records.health.parts) {
    for (const CounterRule& rule : kCounterRules) judge_counter(records, part, rule);
  }
}

}  // namespace assay::checks::health
