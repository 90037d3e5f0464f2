// Every finding's code. docs/findings.md describes each, and is the text of `assay explain`.
#pragma once

#include <array>
#include <assay/report.hpp>
#include <string>

#include "model/table.hpp"

namespace assay {

// clang-format off
enum class Code {
  kWrongResult, kWorkerDied, kWorkerStalled, kDeviceFault, kEccErrors, kEccCorrected, kThrottled,
  kTooHot, kBelowExpected, kRegression, kOutlier, kSlowCore, kBlasSlow, kImplausible, kNoisy,
  kLibraryFailed, kTorchNoGpu,
  kRateFell, kSuspended,
  kLowWorkPerCycle, kEmptyChannels, kUnbalancedMemory, kSlowDimms,
  kCpusBusy, kCpuQuota, kThreadsExceedCpus, kNarrowMask, kSlowClock, kSwapping, kGpuBusy,
  kPowerLimit, kPcieNarrow, kPcieSlow, kRanksOverlap, kThreadsShareCpu, kSmtSiblings, kSpansNuma,
  kThreadCountConflict,
  kGpuFar, kIdleCores, kSlurmMismatch, kLauncherMismatch, kRankStalled, kRankLost, kLinkStalled,
  kSlowUplink, kSocketFallback,
  kSlowLink, kSlowNode, kConfigDrift, kHostFailed, kHostUnmeasured, kHostWarned, kFailedEarlier,
  kNotEnded, kHostStale, kHostAbsent, kFutureReport, kInjectedReport, kSkippedFile, kSlowGroup,
  kRateStep, kRateDecline, kRecurringFault, kDeviceMoved, kTooFewRuns,
  kTooFewPeers, kPeersDisagree, kUnreadableReport, kUnverified, kNothingToCompare, kUnavailable,
  kAddressLimit, kGpuUnused, kNotJudged, kGpuNotCovered, kEntryUnmatched, kNoMemory, kUnsupported,
  kNotMeasured, kNoSensor, kMissingResult, kDeviceCount, kPartlyTested, kModelTooLarge,
  kXid, kGpuLost, kGpuReset, kMemoryRepair, kClockLimit, kGpuLinkDown, kGpuLinkErrors, kFabricFault,
  kFabricManager, kPcieErrors, kMachineCheck, kOomKill, kAdapterFault, kPortDown, kPortInit,
  kPortSlow, kPortErrors, kPortCount, kAcsEnabled, kNoGpudirect, kMemlockLimit, kNotRead, kVerdict,
  kCount
};
// clang-format on

struct FindingInfo {
  Code code;
  const char* name;
  bool is_symptom = false;  // it says that a device is slow or in doubt, but not why
};

inline constexpr auto kFindings = std::to_array<FindingInfo>({
    {Code::kWrongResult, "wrong-result"},
    {Code::kWorkerDied, "worker-died"},
    {Code::kWorkerStalled, "worker-stalled"},
    {Code::kDeviceFault, "device-fault"},
    {Code::kEccErrors, "ecc-errors"},
    {Code::kEccCorrected, "ecc-corrected"},
    {Code::kThrottled, "throttled"},
    {Code::kTooHot, "too-hot"},
    {Code::kBelowExpected, "below-expected", true},
    {Code::kRegression, "regression", true},
    {Code::kOutlier, "outlier", true},
    {Code::kSlowCore, "slow-core"},
    {Code::kBlasSlow, "blas-slow", true},
    {Code::kImplausible, "implausible"},
    {Code::kNoisy, "noisy", true},
    {Code::kLibraryFailed, "library-failed"},
    {Code::kTorchNoGpu, "torch-no-gpu"},
    {Code::kRateFell, "rate-fell"},
    {Code::kSuspended, "suspended"},
    {Code::kLowWorkPerCycle, "low-work-per-cycle"},
    {Code::kEmptyChannels, "empty-channels"},
    {Code::kUnbalancedMemory, "unbalanced-memory"},
    {Code::kSlowDimms, "slow-dimms"},
    {Code::kCpusBusy, "cpus-busy"},
    {Code::kCpuQuota, "cpu-quota"},
    {Code::kThreadsExceedCpus, "threads-exceed-cpus"},
    {Code::kNarrowMask, "narrow-mask"},
    {Code::kSlowClock, "slow-clock"},
    {Code::kSwapping, "swapping"},
    {Code::kGpuBusy, "gpu-busy"},
    {Code::kPowerLimit, "power-limit"},
    {Code::kPcieNarrow, "pcie-narrow"},
    {Code::kPcieSlow, "pcie-slow"},
    {Code::kRanksOverlap, "ranks-overlap"},
    {Code::kThreadsShareCpu, "threads-share-cpu"},
    {Code::kSmtSiblings, "smt-siblings"},
    {Code::kSpansNuma, "spans-numa"},
    {Code::kThreadCountConflict, "thread-count-conflict"},
    {Code::kGpuFar, "gpu-far"},
    {Code::kIdleCores, "idle-cores"},
    {Code::kSlurmMismatch, "slurm-mismatch"},
    {Code::kLauncherMismatch, "launcher-mismatch"},
    {Code::kRankStalled, "rank-stalled"},
    {Code::kRankLost, "rank-lost"},
    {Code::kLinkStalled, "link-stalled"},
    {Code::kSlowUplink, "slow-uplink"},
    {Code::kSocketFallback, "socket-fallback"},
    {Code::kSlowLink, "slow-link"},
    {Code::kSlowNode, "slow-node"},
    {Code::kConfigDrift, "config-drift"},
    {Code::kHostFailed, "host-failed"},
    {Code::kHostUnmeasured, "host-unmeasured"},
    {Code::kHostWarned, "host-warned"},
    {Code::kFailedEarlier, "failed-earlier", true},
    {Code::kNotEnded, "not-ended", true},
    {Code::kHostStale, "host-stale", true},
    {Code::kHostAbsent, "host-absent"},
    {Code::kFutureReport, "future-report", true},
    {Code::kInjectedReport, "injected-report"},
    {Code::kSkippedFile, "skipped-file"},
    {Code::kSlowGroup, "slow-group", true},
    {Code::kRateStep, "rate-step", true},
    {Code::kRateDecline, "rate-decline", true},
    {Code::kRecurringFault, "recurring-fault"},
    {Code::kDeviceMoved, "device-moved"},
    {Code::kTooFewRuns, "too-few-runs"},
    {Code::kTooFewPeers, "too-few-peers"},
    {Code::kPeersDisagree, "peers-disagree"},
    {Code::kUnreadableReport, "unreadable-report"},
    {Code::kUnverified, "unverified", true},
    {Code::kNothingToCompare, "nothing-to-compare"},
    {Code::kUnavailable, "unavailable"},
    {Code::kAddressLimit, "address-limit"},
    {Code::kGpuUnused, "gpu-unused"},
    {Code::kNotJudged, "not-judged"},
    {Code::kGpuNotCovered, "gpu-not-covered"},
    {Code::kEntryUnmatched, "entry-unmatched"},
    {Code::kNoMemory, "no-memory"},
    {Code::kUnsupported, "unsupported"},
    {Code::kNotMeasured, "not-measured"},
    {Code::kNoSensor, "no-sensor"},
    {Code::kMissingResult, "missing-result"},
    {Code::kDeviceCount, "device-count"},
    {Code::kPartlyTested, "partly-tested"},
    {Code::kModelTooLarge, "model-too-large"},
    {Code::kXid, "xid"},
    {Code::kGpuLost, "gpu-lost"},
    {Code::kGpuReset, "gpu-reset"},
    {Code::kMemoryRepair, "memory-repair"},
    {Code::kClockLimit, "clock-limit"},
    {Code::kGpuLinkDown, "gpu-link-down"},
    {Code::kGpuLinkErrors, "gpu-link-errors"},
    {Code::kFabricFault, "fabric-fault"},
    {Code::kFabricManager, "fabric-manager"},
    {Code::kPcieErrors, "pcie-errors"},
    {Code::kMachineCheck, "machine-check"},
    {Code::kOomKill, "oom-kill"},
    {Code::kAdapterFault, "adapter-fault"},
    {Code::kPortDown, "port-down"},
    {Code::kPortInit, "port-init"},
    {Code::kPortSlow, "port-slow"},
    {Code::kPortErrors, "port-errors"},
    {Code::kPortCount, "port-count"},
    {Code::kAcsEnabled, "acs-enabled"},
    {Code::kNoGpudirect, "no-gpudirect"},
    {Code::kMemlockLimit, "memlock-limit"},
    {Code::kNotRead, "not-read"},
    {Code::kVerdict, "verdict", true},
});
static_assert(matches_enum(kFindings, &FindingInfo::code));

inline std::string name_of(Code code) { return kFindings[static_cast<std::size_t>(code)].name; }

/// A report holds codes as text, since a later release may add some.
inline bool operator==(const std::string& name, Code code) {
  return name == kFindings[static_cast<std::size_t>(code)].name;
}

/// The command also ends the remedy's text, which is all that some readers show.
inline Finding with_command(Finding finding, const std::string& command) {
  if (command.empty()) return finding;
  finding.remedy += " " + command;
  finding.command = command;
  return finding;
}

}  // namespace assay
