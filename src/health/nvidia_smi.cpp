#include "health/nvidia_smi.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "health/scan.hpp"
#include "health/smi_fields.hpp"
#include "host/files.hpp"
#include "model/gpus.hpp"
#include "model/health.hpp"

namespace assay::health {
namespace {

/// A field's path in the text and in the XML.
struct SmiPath {
  std::string_view text, xml;
};

struct SmiField {
  Indicator reading;
  SmiPath path;
  double scale = 1;
};

// Numbers of one reading add up. Drivers differ in which of these fields they print.
constexpr SmiField kSmiNumbers[] = {
    {Indicator::kEccCorrected,
     {"ECC Errors/Volatile/SRAM Correctable", "ecc_errors/volatile/sram_correctable"}},
    {Indicator::kEccCorrected,
     {"ECC Errors/Volatile/DRAM Correctable", "ecc_errors/volatile/dram_correctable"}},
    {Indicator::kEccCorrected,
     {"ECC Errors/Volatile/Single Bit/Total", "ecc_errors/volatile/single_bit/total"}},
    {Indicator::kEccUncorrected,
     {"ECC Errors/Volatile/SRAM Uncorrectable", "ecc_errors/volatile/sram_uncorrectable"}},
    {Indicator::kEccUncorrected,
     {"ECC Errors/Volatile/SRAM Uncorrectable Parity",
      "ecc_errors/volatile/sram_uncorrectable_parity"}},
    {Indicator::kEccUncorrected,
     {"ECC Errors/Volatile/SRAM Uncorrectable SEC-DED",
      "ecc_errors/volatile/sram_uncorrectable_secded"}},
    {Indicator::kEccUncorrected,
     {"ECC Errors/Volatile/DRAM Uncorrectable", "ecc_errors/volatile/dram_uncorrectable"}},
    {Indicator::kEccUncorrected,
     {"ECC Errors/Volatile/Double Bit/Total", "ecc_errors/volatile/double_bit/total"}},
    {Indicator::kRemappedRows,
     {"Remapped Rows/Correctable Error", "remapped_rows/remapped_row_corr"}},
    {Indicator::kRemappedRows,
     {"Remapped Rows/Uncorrectable Error", "remapped_rows/remapped_row_unc"}},
    {Indicator::kRetiredPages,
     {"Retired Pages/Single Bit ECC",
      "retired_pages/multiple_single_bit_retirement/retired_count"}},
    {Indicator::kRetiredPages,
     {"Retired Pages/Double Bit ECC", "retired_pages/double_bit_retirement/retired_count"}},
    {Indicator::kPowerLimit,
     {"GPU Power Readings/Current Power Limit", "gpu_power_readings/current_power_limit"}},
    {Indicator::kPowerLimit,
     {"Power Readings/Enforced Power Limit", "power_readings/enforced_power_limit"}},
    {Indicator::kDefaultPowerLimit,
     {"GPU Power Readings/Default Power Limit", "gpu_power_readings/default_power_limit"}},
    {Indicator::kDefaultPowerLimit,
     {"Power Readings/Default Power Limit", "power_readings/default_power_limit"}},
    {Indicator::kClockLimit,
     {"Applications Clocks/Graphics", "applications_clocks/graphics_clock"},
     1e6},
    {Indicator::kDefaultClockLimit,
     {"Default Applications Clocks/Graphics", "default_applications_clocks/graphics_clock"},
     1e6},
    {Indicator::kPcieWidth,
     {"PCI/GPU Link Info/Link Width/Current",
      "pci/pci_gpu_link_info/link_widths/current_link_width"}},
    {Indicator::kPcieMaxWidth,
     {"PCI/GPU Link Info/Link Width/Max", "pci/pci_gpu_link_info/link_widths/max_link_width"}},
    {Indicator::kPcieReplays, {"PCI/Replays Since Reset", "pci/replay_counter"}}};

// A flag is set if any of its fields is.
constexpr SmiField kSmiFlags[] = {
    {Indicator::kSramThreshold,
     {"ECC Errors/Aggregate/SRAM Threshold Exceeded",
      "ecc_errors/aggregate/sram_threshold_exceeded"}},
    {Indicator::kRepairPending, {"Remapped Rows/Pending", "remapped_rows/remapped_row_pending"}},
    {Indicator::kRepairPending,
     {"Retired Pages/Pending Page Blacklist", "retired_pages/pending_blacklist"}},
    {Indicator::kRepairPending, {"Retired Pages/Pending", "retired_pages/pending_retirement"}},
    {Indicator::kRepairPending,
     {"ECC Errors/Channel Repair Pending", "ecc_errors/channel_repair_pending"}},
    {Indicator::kRepairPending, {"ECC Errors/TPC Repair Pending", "ecc_errors/tpc_repair_pending"}},
    {Indicator::kRepairFailed,
     {"Remapped Rows/Remapping Failure Occurred", "remapped_rows/remapped_row_failure"}},
    {Indicator::kRepairFailed,
     {"ECC Errors/Unrepairable Memory", "ecc_errors/unrepairable_memory"}},
    {Indicator::kHardwareSlowdown,
     {"Clocks Event Reasons/HW Slowdown", "clocks_event_reasons/clocks_event_reason_hw_slowdown"}},
    {Indicator::kThermalSlowdown,
     {"Clocks Event Reasons/HW Slowdown/HW Thermal Slowdown",
      "clocks_event_reasons/clocks_event_reason_hw_thermal_slowdown"}},
    {Indicator::kPowerBrake,
     {"Clocks Event Reasons/HW Slowdown/HW Power Brake Slowdown",
      "clocks_event_reasons/clocks_event_reason_hw_power_brake_slowdown"}},
    {Indicator::kClockLocked,
     {"Clocks Event Reasons/Applications Clocks Setting",
      "clocks_event_reasons/clocks_event_reason_applications_clocks_setting"}},
    {Indicator::kMig, {"MIG Mode/Current", "mig_mode/current_mig"}},
    {Indicator::kVirtual,
     {"GPU Virtualization Mode/Virtualization Mode",
      "gpu_virtualization_mode/virtualization_mode"}},
    {Indicator::kFabricRecovering,
     {"Fabric/Health/Route Recovery in progress", "fabric/health/route_recovery_in_progress"}},
    {Indicator::kFabricRecovering,
     {"Fabric/Health/Access Timeout Recovery", "fabric/health/access_timeout_recovery"}},
    {Indicator::kFabricDegraded, {"Fabric/Health/Bandwidth", "fabric/health/bandwidth"}},
    {Indicator::kFabricUnhealthy,
     {"Fabric/Health/Route Unhealthy", "fabric/health/route_unhealthy"}}};

constexpr std::string_view kSmiTrue[] = {"yes",      "active",       "enabled", "true",
                                         "degraded", "pass-through", "vgpu"};
constexpr std::string_view kSmiFalse[] = {"no", "not active", "disabled", "false", "full", "none"};

/// Driver 535 renamed "throttle reasons" to "event reasons".
std::string with_older_names(std::string_view path) {
  std::string older(path);
  for (const auto& [now, before] : {std::pair{"Event", "Throttle"}, {"event", "throttle"}}) {
    for (std::size_t at = 0; (at = older.find(now)) != std::string::npos;)
      older.replace(at, 5, before);
  }
  return older;
}

class SmiReader {
 public:
  SmiReader(const SmiGpu& source, bool is_xml) : source_(source), is_xml_(is_xml) {}

  [[nodiscard]] PartHealth read() const {
    PartHealth gpu{{PartKind::kDevice, source_.id}, std::string(kNvidia)};
    if (has(source_.id, ":")) gpu.part.pci_address = source_.id;
    gpu.name = value({"Product Name", "product_name"}).value_or("");
    gpu.part.serial = value({"Serial Number", "serial"});
    gpu.uuid = value({"GPU UUID", "uuid"});
    gpu.firmware = value({"VBIOS Version", "vbios_version"});
    for (const SmiField& field : kSmiNumbers) {
      const auto number = leading_number(value(field.path).value_or(""));
      if (number)
        add_to_reading(gpu, field.reading, *number * static_cast<std::uint64_t>(field.scale));
    }
    for (const SmiField& field : kSmiFlags) {
      const std::string text = word(field.path);
      if (contains(kSmiTrue, text)) set_reading(gpu, field.reading, 1);
      if (contains(kSmiFalse, text)) add_to_reading(gpu, field.reading, 0);
    }
    read_recovery_action(gpu);
    read_fabric(gpu);
    // Any field can show an error in place of its value.
    for (const auto& [path, text] : source_.fields) {
      if (path.starts_with("Processes/") || path.starts_with("processes/")) continue;
      const bool is_mute = text == "Unknown Error" && !has_reading(gpu, Indicator::kPowerBrake) &&
                           !has_reading(gpu, Indicator::kEccUncorrected) &&
                           !has_reading(gpu, Indicator::kPcieWidth);
      if (is_mute || has(text, "GPU is lost")) set_text(gpu, Indicator::kLost, text);
      if (has(text, "GPU requires reset") &&
          text_of(gpu, Indicator::kRecoveryAction) != kRebootAction)
        set_text(gpu, Indicator::kRecoveryAction, kResetAction);
    }
    if (source_.error && !has(*source_.error, "Permission"))
      set_text(gpu, Indicator::kLost,
               source_.error->empty() ? "no reason is given" : *source_.error);
    return gpu;
  }

 private:
  [[nodiscard]] std::optional<std::string> value(const SmiPath& paths) const {
    const std::string_view path = is_xml_ ? paths.xml : paths.text;
    auto found = source_.fields.find(path);
    if (found == source_.fields.end()) found = source_.fields.find(with_older_names(path));
    if (found == source_.fields.end() || found->second == "N/A") return std::nullopt;
    return found->second;
  }

  [[nodiscard]] std::string word(const SmiPath& paths) const {
    return lower(value(paths).value_or(""));
  }

  void read_recovery_action(PartHealth& gpu) const {
    const std::string action = word({"GPU Recovery Action", "gpu_recovery_action"});
    const std::string required =
        word({"GPU Reset Status/Reset Required", "gpu_reset_status/reset_required"});
    const std::string advised = word({"GPU Reset Status/Drain and Reset Recommended",
                                      "gpu_reset_status/drain_and_reset_recommended"});
    set_text(gpu, Indicator::kRecoveryAction,
             has(action, "reboot")                                           ? kRebootAction
             : has(action, "reset") || required == "yes" || advised == "yes" ? kResetAction
             : has(action, "drain")                                          ? kDrainAction
             : action == "none" || required == "no"                          ? kNoAction
                                                                             : "");
  }

  void read_fabric(PartHealth& gpu) const {
    const std::string state = word({"Fabric/State", "fabric/state"});
    const std::string status = word({"Fabric/Status", "fabric/status"});
    if (state == "not started" || state == "in progress") {
      set_text(gpu, Indicator::kFabricState, kFabricWaiting);
    } else if (state == "completed" && !status.empty() && !has(status, "supported")) {
      set_text(gpu, Indicator::kFabricState, has(status, "success") ? kFabricReady : kFabricFailed);
    }
  }

  const SmiGpu& source_;
  bool is_xml_;
};

/// Returns whether it has any of the readings that can fail a card.
bool note_missing_fields(const PartHealth& gpu, Health& health) {
  if (has_reading(gpu, Indicator::kLost)) return true;
  bool any = false;
  const auto require = [&](const char* topic, bool known) {
    any |= known;
    if (!known)
      health.unread.push_back({std::string("NVIDIA ") + topic, "the file has no value for it"});
  };
  require("ECC counts", has_reading(gpu, Indicator::kEccUncorrected));
  require("memory repairs", has_reading(gpu, Indicator::kRepairPending));
  require("power and clocks", has_reading(gpu, Indicator::kPowerBrake));
  const bool any_under_heading = any;
  require("recovery action", has_reading(gpu, Indicator::kRecoveryAction));
  return any_under_heading || (any && text_of(gpu, Indicator::kRecoveryAction) != kNoAction);
}

}  // namespace

void read_nvidia_smi(std::string text, Health& health) {
  remove_formatting(text);
  const SmiOutput output = parse_smi_output(text);
  if (output.gpus.empty())
    throw PlanError(
        "it describes no GPU. Give the output of nvidia-smi -q, or of nvidia-smi -q -x");
  bool any = false;
  for (const SmiGpu& each : output.gpus) {
    PartHealth& gpu = health.parts.emplace_back(SmiReader(each, output.is_xml).read());
    if (!output.driver.empty()) gpu.driver = output.driver;
    any |= note_missing_fields(gpu, health);
  }
  if (!any) {
    throw PlanError(
        "it has no ECC counts, remapped rows or clock event reasons. Give the whole output of "
        "nvidia-smi -q, with its indentation");
  }
  health.sources.emplace_back("nvidia-smi");
  if (output.attached > output.gpus.size()) {
    health.unread.push_back({"other GPUs", fmt::format("the file describes {} of {} attached GPUs",
                                                       output.gpus.size(), output.attached)});
  }
}

}  // namespace assay::health
