// Every reading that a part's health can have. docs/health.md describes them.
#pragma once

#include <array>
#include <assay/report.hpp>
#include <optional>
#include <string>

#include "model/table.hpp"

namespace assay {

// clang-format off
enum class Indicator {
  kLost, kVirtual, kEccCorrected, kEccUncorrected, kRecoveryAction, kSramThreshold, kRemappedRows,
  kRetiredPages, kRepairPending, kRepairFailed, kPowerBrake, kThermalSlowdown, kHardwareSlowdown,
  kPowerLimit, kDefaultPowerLimit, kClockLimit, kDefaultClockLimit, kClockLocked, kMig, kLinksUp,
  kSwitchLinks, kLinkRecoveries, kLinkErrors, kXgmiErrors, kFabricState, kFabricDegraded,
  kFabricUnhealthy, kFabricRecovering, kFabricMisconfigured, kPcieWidth, kPcieMaxWidth,
  kPcieSlotWidth, kPcieSpeed, kPcieMaxSpeed,
  kPcieReplays, kAerCorrected, kAerNonFatal, kAerFatal, kPortState, kPhysicalState, kLinkLayer,
  kPortRate, kLinkDowned, kPortRecoveries, kIntegrityErrors, kBufferOverruns, kSymbolErrors,
  kReceiveErrors, kModules, kCorruptedBytes, kOomKills, kAcsBridges, kGpuDirect, kLockedMemory,
  kFabricManager, kCount
};
// clang-format on

struct IndicatorInfo {
  Indicator reading;
  const char* name;
  const char* counts = nullptr;  // for a counter, what it counts
};

inline constexpr auto kIndicators = std::to_array<IndicatorInfo>({
    {Indicator::kLost, "lost"},
    {Indicator::kVirtual, "virtual"},
    {Indicator::kEccCorrected, "ecc_corrected", "corrected ECC error"},
    {Indicator::kEccUncorrected, "ecc_uncorrected", "uncorrectable ECC error"},
    {Indicator::kRecoveryAction, "recovery_action"},
    {Indicator::kSramThreshold, "sram_threshold_exceeded"},
    {Indicator::kRemappedRows, "remapped_rows", "remapped row"},
    {Indicator::kRetiredPages, "retired_pages", "retired page"},
    {Indicator::kRepairPending, "repair_pending"},
    {Indicator::kRepairFailed, "repair_failed"},
    {Indicator::kPowerBrake, "power_brake"},
    {Indicator::kThermalSlowdown, "thermal_slowdown"},
    {Indicator::kHardwareSlowdown, "hardware_slowdown"},
    {Indicator::kPowerLimit, "power_limit_watts"},
    {Indicator::kDefaultPowerLimit, "default_power_limit_watts"},
    {Indicator::kClockLimit, "application_clock_hertz"},
    {Indicator::kDefaultClockLimit, "default_application_clock_hertz"},
    {Indicator::kClockLocked, "clock_locked"},
    {Indicator::kMig, "mig"},
    {Indicator::kLinksUp, "nvlinks_up"},
    {Indicator::kSwitchLinks, "nvlinks_to_switch"},
    {Indicator::kLinkRecoveries, "nvlink_recoveries", "NVLink recovery event"},
    {Indicator::kLinkErrors, "nvlink_errors", "corrected NVLink error"},
    {Indicator::kXgmiErrors, "xgmi_errors", "XGMI error"},
    {Indicator::kFabricState, "fabric_state"},
    {Indicator::kFabricDegraded, "fabric_degraded"},
    {Indicator::kFabricUnhealthy, "fabric_unhealthy"},
    {Indicator::kFabricRecovering, "fabric_recovering"},
    {Indicator::kFabricMisconfigured, "fabric_misconfigured"},
    {Indicator::kPcieWidth, "pcie_width"},
    {Indicator::kPcieMaxWidth, "pcie_max_width"},
    {Indicator::kPcieSlotWidth, "pcie_slot_width"},
    {Indicator::kPcieSpeed, "pcie_transfers_per_second"},
    {Indicator::kPcieMaxSpeed, "pcie_max_transfers_per_second"},
    {Indicator::kPcieReplays, "pcie_replays", "PCIe replay"},
    {Indicator::kAerCorrected, "aer_corrected", "corrected PCIe error"},
    {Indicator::kAerNonFatal, "aer_nonfatal", "non-fatal PCIe error"},
    {Indicator::kAerFatal, "aer_fatal", "fatal PCIe error"},
    {Indicator::kPortState, "state"},
    {Indicator::kPhysicalState, "physical_state"},
    {Indicator::kLinkLayer, "link_layer"},
    {Indicator::kPortRate, "bits_per_second"},
    // These six have the names of their files in sysfs.
    {Indicator::kLinkDowned, "link_downed", "link drop"},
    {Indicator::kPortRecoveries, "link_error_recovery", "link recovery event"},
    {Indicator::kIntegrityErrors, "local_link_integrity_errors", "link integrity error"},
    {Indicator::kBufferOverruns, "excessive_buffer_overrun_errors", "buffer overrun"},
    {Indicator::kSymbolErrors, "symbol_error", "symbol error"},
    {Indicator::kReceiveErrors, "port_rcv_errors", "receive error"},
    {Indicator::kModules, "memory_modules"},
    {Indicator::kCorruptedBytes, "corrupted_bytes", "corrupted byte"},
    {Indicator::kOomKills, "oom_kills", "OOM kill"},
    {Indicator::kAcsBridges, "acs_bridges"},
    {Indicator::kGpuDirect, "gpudirect_rdma"},
    {Indicator::kLockedMemory, "locked_memory_limit_bytes"},
    {Indicator::kFabricManager, "fabric_manager_runs"},
});
static_assert(matches_enum(kIndicators, &IndicatorInfo::reading));

// The values of Indicator::kRecoveryAction and of Indicator::kFabricState.
inline constexpr const char *kNoAction = "none", *kResetAction = "reset", *kRebootAction = "reboot",
                            *kDrainAction = "drain";
inline constexpr const char *kFabricWaiting = "waiting", *kFabricReady = "ready",
                            *kFabricFailed = "failed";
/// The source of the readings of InfiniBand and RoCE ports.
inline constexpr const char* kPortsSource = "RDMA ports";
/// The source that is unread where NVML gave no list of cards.
inline constexpr const char* kNvidiaGpus = "NVIDIA GPUs";

inline const IndicatorInfo& info_of(Indicator reading) {
  return kIndicators[static_cast<std::size_t>(reading)];
}

/// A flag is 0 or 1. Nothing is stored for a value that is absent.
void set_reading(PartHealth& part, Indicator reading, std::optional<std::uint64_t> value);
void set_text(PartHealth& part, Indicator reading, const std::string& text);
void add_to_reading(PartHealth& part, Indicator reading, std::optional<std::uint64_t> value);

bool has_reading(const PartHealth& part, Indicator reading);
/// 0 if it is absent.
std::uint64_t reading_of(const PartHealth& part, Indicator reading);
std::uint64_t reading_at_start(const PartHealth& part, Indicator reading);
/// How far a counter rose during the run.
std::uint64_t rise_of(const PartHealth& part, Indicator reading);
/// Empty if it is absent.
std::string text_of(const PartHealth& part, Indicator reading);
bool has_changed(const PartHealth& part, Indicator reading);

inline bool is_gpu(const PartHealth& part) { return part.part.kind == PartKind::kDevice; }
inline bool is_port(const PartHealth& part) { return part.part.kind == PartKind::kPort; }
bool is_active_port(const PartHealth& part);
/// Such as "400 Gb/s".
std::string format_port_rate(double bits_per_second);

/// Whether the message is from a GPU's driver.
bool is_from_gpu_driver(const LoggedFault& fault);
/// The part that a fault is in, or that lies behind the bridge that it is in. Null if none does.
const PartHealth* part_with(const Health& health, const LoggedFault& fault);

/// Whether the run read the machine's health, and was not meant to measure anything.
bool is_health_only(const Report& report);

}  // namespace assay
