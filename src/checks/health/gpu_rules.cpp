// The state of each GPU.
#include <fmt/format.h>

#include <algorithm>

#include "checks/health/health.hpp"
#include "core/format.hpp"
#include "core/text.hpp"

namespace assay::checks::health {
namespace {

/// At the start of the run, or at its end.
bool was_set(const PartHealth& gpu, Indicator flag) {
  return reading_of(gpu, flag) != 0 || reading_at_start(gpu, flag) != 0;
}

const char* since_when(const PartHealth& gpu, Indicator reading) {
  return has_changed(gpu, reading) && reading_at_start(gpu, reading) == 0
             ? ". This began during this run"
             : "";
}

void judge_recovery(Records& records, const PartHealth& gpu) {
  const std::string action = text_of(gpu, Indicator::kRecoveryAction);
  const std::string when = since_when(gpu, Indicator::kRecoveryAction);
  if (action == kRebootAction) {
    records.add(gpu, Code::kGpuReset, Severity::kFail, "its driver asks for a reboot" + when,
                {kRebootRemedy});
  } else if (action == kResetAction || action == kDrainAction) {
    records.add(gpu, Code::kGpuReset, Severity::kFail,
                (action == kResetAction ? "its driver asks for a reset"
                                        : "its driver asks to stop all traffic to other GPUs") +
                    when,
                reset_remedy(gpu, kReturnCard));
  }
}

void judge_repairs(Records& records, const PartHealth& gpu) {
  const Remedy send_back{"Drain the node, and return the card to the vendor."};
  const auto add = [&](Indicator flag, const std::string& what, const Remedy& remedy) {
    if (reading_of(gpu, flag) != 0)
      records.add(gpu, Code::kMemoryRepair, Severity::kFail, what + since_when(gpu, flag), remedy);
  };
  const std::uint64_t rows = reading_of(gpu, Indicator::kRemappedRows);
  add(Indicator::kRepairFailed, "it could not take bad memory out of use", send_back);
  add(Indicator::kSramThreshold, "its SRAM has had more uncorrectable errors than NVIDIA allows",
      send_back);
  add(Indicator::kRepairPending,
      fmt::format("it has bad memory that stays in use until the next reset{}",
                  rows > 0 ? " (" + counted(rows, "remapped row") + " in all)" : ""),
      reset_remedy(gpu, "The reset completes the repair."));
}

/// One finding for all cards, since they have their power supplies in common.
void judge_power_brake(Records& records) {
  std::vector<const PartHealth*> braked;
  for (const PartHealth& each : records.health.parts) {
    if (was_set(each, Indicator::kPowerBrake)) braked.push_back(&each);
  }
  if (braked.size() == 1) {
    records.add(*braked[0], Code::kThrottled, Severity::kFail,
                std::string("its hardware power brake is on") +
                    since_when(*braked[0], Indicator::kPowerBrake),
                {"Drain the node. Reseat the card's power cables, and check the power supplies."});
  } else if (!braked.empty()) {
    const bool own =
        std::any_of(braked.begin(), braked.end(), [](auto* each) { return each->in_job; });
    const auto name = [](const PartHealth* each) {
      return each->part.id + (each->part.serial ? " (serial " + *each->part.serial + ")" : "");
    };
    records.add_for_host(
        Code::kThrottled, own ? Severity::kFail : Severity::kInfo,
        fmt::format("The hardware power brake is on in {} GPUs, which points to the host's power "
                    "supply: {}.",
                    braked.size(), join(texts_of(braked, name))),
        {"Drain the node. Check its power supplies, their feeds and the BMC's log, and replace a "
         "supply that has failed."});
  }
}

void judge_slowdown(Records& records, const PartHealth& gpu) {
  if (was_set(gpu, Indicator::kThermalSlowdown)) {
    records.add(gpu, Code::kThrottled, Severity::kFail,
                std::string("it is so hot that its hardware has cut the clock") +
                    since_when(gpu, Indicator::kThermalSlowdown),
                {"Drain the node. Check the fans, the airflow and the heat sink."});
  } else if (was_set(gpu, Indicator::kHardwareSlowdown) && !was_set(gpu, Indicator::kPowerBrake)) {
    records.add(gpu, Code::kThrottled, Severity::kWarn,
                "its hardware has cut the clock, and gives no cause",
                {"Check its cooling and its power cables, and run `assay check`."});
  }
}

void judge_limits(Records& records, const PartHealth& gpu) {
  const auto is_lowered = [&](Indicator limit, Indicator standard) {
    return has_reading(gpu, limit) && 100 * reading_of(gpu, limit) < 98 * reading_of(gpu, standard);
  };
  const auto command = [&](const std::string& option) {
    return "nvidia-smi -i " + shell_word(gpu.part.id) + " " + option;
  };
  const std::string restore =
      "Unless this is intended, restore it as root, or ask your provider to:";
  if (is_lowered(Indicator::kPowerLimit, Indicator::kDefaultPowerLimit) &&
      !records.was_tested(gpu)) {
    const std::uint64_t watts = reading_of(gpu, Indicator::kDefaultPowerLimit);
    records.add(gpu, Code::kPowerLimit, Severity::kWarn,
                fmt::format("its power limit is {} W, below its default of {} W",
                            reading_of(gpu, Indicator::kPowerLimit), watts),
                {restore, command(fmt::format("--power-limit={}", watts))});
  }
  if (is_lowered(Indicator::kClockLimit, Indicator::kDefaultClockLimit)) {
    records.add(gpu, Code::kClockLimit, Severity::kWarn,
                fmt::format("its application clock is {} MHz, below its default of {} MHz",
                            reading_of(gpu, Indicator::kClockLimit) / 1'000'000,
                            reading_of(gpu, Indicator::kDefaultClockLimit) / 1'000'000),
                {restore, command("--reset-applications-clocks")});
  } else if (reading_of(gpu, Indicator::kClockLocked) != 0) {
    // The driver does not say at what clock, and many sites lock it at the highest.
    records.add(gpu, Code::kClockLimit, Severity::kInfo, "a setting limits its clock",
                {restore, command("--reset-gpu-clocks")});
  }
}

void judge_nvlinks(Records& records, const PartHealth& gpu) {
  // MIG turns a card's links off.
  if (!has_reading(gpu, Indicator::kLinksUp) || was_set(gpu, Indicator::kMig) ||
      records.is_lone_guest_gpu(gpu))
    return;
  const std::uint64_t up = reading_of(gpu, Indicator::kLinksUp);
  const Remedy remedy = reset_remedy(
      gpu, "If links stay down, reseat the card or its bridge, and then return it to the vendor.");
  if (const std::uint64_t before = reading_at_start(gpu, Indicator::kLinksUp); up < before) {
    return records.add(
        gpu, Code::kGpuLinkDown, Severity::kFail,
        fmt::format("{} of its {} NVLinks went down during this run", before - up, before), remedy);
  }
  std::uint64_t most = 0;
  bool switched = false;
  for (const PartHealth* each : records.parts_like(gpu)) {
    most = std::max(most, reading_of(*each, Indicator::kLinksUp));
    switched |= reading_of(*each, Indicator::kSwitchLinks) > 0;
  }
  // On a switch, all cards have the same links. A PCIe card may have fewer bridges, or none.
  if (up == most || (up == 0 && !switched)) return;
  records.add(gpu, Code::kGpuLinkDown, switched ? Severity::kFail : Severity::kWarn,
              fmt::format("it has {} up, but an identical GPU has {}", counted(up, "NVLink"), most),
              remedy);
}

void judge_fabric(Records& records, const PartHealth& gpu) {
  const auto add = [&](Code code, Severity severity, const char* evidence, const Remedy& remedy) {
    records.add(gpu, code, records.is_lone_guest_gpu(gpu) ? Severity::kInfo : severity, evidence,
                remedy);
  };
  const Remedy restart{
      "Read /var/log/fabricmanager.log. Drain the node, reset its GPUs and restart the fabric "
      "manager. If the fault returns, return the GPU board to the vendor."};
  const std::string state = text_of(gpu, Indicator::kFabricState);
  if (state == kFabricFailed) {
    add(Code::kFabricFault, Severity::kFail, "it could not join the NVLink fabric", restart);
  } else if (reading_of(gpu, Indicator::kFabricUnhealthy) != 0) {
    add(Code::kFabricFault, Severity::kFail, "its routes through the NVLink fabric are unhealthy",
        restart);
  } else if (reading_of(gpu, Indicator::kFabricMisconfigured) != 0) {
    add(Code::kFabricFault, Severity::kWarn,
        "its driver calls the NVLink fabric's configuration incorrect",
        {"`nvidia-smi -q` says what is wrong under Fabric. Correct it in the fabric manager."});
  } else if (reading_of(gpu, Indicator::kFabricRecovering) != 0) {
    add(Code::kFabricFault, Severity::kWarn, "its NVLink fabric is recovering from an error",
        {"Run `assay health` again in a minute. If this lasts, drain the node and reset its "
         "GPUs."});
  } else if (reading_of(gpu, Indicator::kFabricDegraded) != 0) {
    add(Code::kFabricFault, Severity::kWarn, "its bandwidth to the NVLink fabric is degraded",
        restart);
  }
}

}  // namespace

void judge_gpus(Records& records) {
  judge_power_brake(records);
  for (const PartHealth& gpu : records.health.parts) {
    if (!is_gpu(gpu)) continue;
    if (has_reading(gpu, Indicator::kLost)) {
      records.add(
          gpu, Code::kGpuLost, Severity::kFail,
          fmt::format("it {} ({})",
                      has_changed(gpu, Indicator::kLost) ? "stopped answering during this run"
                                                         : "does not answer",
                      text_of(gpu, Indicator::kLost)),
          {kRebootRemedy});
      continue;
    }
    for (const auto rule :
         {judge_recovery, judge_repairs, judge_slowdown, judge_limits, judge_nvlinks, judge_fabric})
      rule(records, gpu);
  }
}

}  // namespace assay::checks::health
