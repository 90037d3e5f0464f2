// The messages in the kernel's log, and the Xids that NVML reported.
#include <fmt/format.h>

#include <algorithm>

#include "checks/health/health.hpp"
#include "checks/health/xids.hpp"
#include "model/gpus.hpp"

namespace assay::checks::health {
namespace {

/// The kernel limits how often it logs corrected errors, so this many are a steady stream.
constexpr std::uint64_t kManyMessages = 100;

struct Judgement {
  Code code;
  Severity severity;
  std::string what;
  Remedy remedy;
};

Judgement judge_xid(const LoggedFault& fault, const PartHealth& gpu) {
  const Xid xid = xid_numbered(fault.number);
  const auto as = [&](Severity severity, const Remedy& remedy) {
    return Judgement{Code::kXid, severity, fmt::format("Xid {} ({})", fault.number, xid.meaning),
                     remedy};
  };
  switch (xid.action) {
    case XidAction::kProgram:
      return as(Severity::kInfo,
                {"Programs cause this error. Suspect the GPU only if programs that "
                 "work on other GPUs get it too."});
    case XidAction::kNone: return as(Severity::kInfo, {"No action is needed."});
    case XidAction::kReboot: return as(Severity::kFail, {kRebootRemedy});
    case XidAction::kCables:
      return as(Severity::kFail, {"Power the node off, and reseat the card's power cables."});
    case XidAction::kReturn:
      return as(Severity::kFail, {"Drain the node, and return the card to the vendor."});
    case XidAction::kByText:
    case XidAction::kWatch:
      if (fault.fatal) break;
      return as(Severity::kWarn,
                {"The GPU can still be used. Reset it when it is idle, and ask the "
                 "vendor if the error returns."});
    case XidAction::kReset: break;
  }
  const bool asks_for_reboot = fault.message.ends_with("Reboot Required)");
  return as(Severity::kFail,
            asks_for_reboot ? Remedy{kRebootRemedy} : reset_remedy(gpu, kReturnCard));
}

/// `matters` says whether a PCI device is a GPU or an adapter, or may be one.
std::optional<Judgement> judge_fault(const LoggedFault& fault, const PartHealth& part,
                                     bool matters) {
  const Severity by_text = fault.fatal ? Severity::kFail : Severity::kWarn;
  const Severity by_count = fault.count >= kManyMessages ? Severity::kWarn : Severity::kInfo;
  const Remedy watch{"No data was lost. If the count keeps rising, plan to replace the part."};
  switch (fault.kind) {
    case FaultKind::kXid: return judge_xid(fault, part);
    case FaultKind::kSwitchXid:
      if (!fault.fatal) {
        return Judgement{Code::kFabricFault,
                         Severity::kInfo,
                         fmt::format("NVSwitch error SXid {}, non-fatal", fault.number),
                         {"The switch goes on working. Ask the vendor if jobs slow down or fail."}};
      }
      return Judgement{Code::kFabricFault,
                       Severity::kFail,
                       fmt::format("NVSwitch error SXid {}, fatal", fault.number),
                       {"Drain the node and reboot it. If the fault returns, return the GPU board "
                        "to the vendor."}};
    case FaultKind::kOffBus:
      return Judgement{Code::kGpuLost, Severity::kFail, "it fell off the bus", {kRebootRemedy}};
    case FaultKind::kInitFailed:
      return Judgement{
          Code::kGpuLost, Severity::kFail, "the driver could not start it", {kRebootRemedy}};
    case FaultKind::kAmdReset:
      if (fault.fatal)
        return Judgement{
            Code::kGpuReset, Severity::kFail, "a reset by the driver failed", {kRebootRemedy}};
      return Judgement{
          Code::kGpuReset,
          Severity::kWarn,
          "the driver reset it",
          {"A program that hangs can cause this. If it happens with other programs too, return "
           "the card to the vendor."}};
    case FaultKind::kAmdCorrected:
    case FaultKind::kMemoryCorrected:
      return Judgement{Code::kEccCorrected, by_count, "a corrected ECC error", watch};
    case FaultKind::kAmdUncorrected:
    case FaultKind::kMemoryUncorrected:
      return Judgement{Code::kEccErrors, Severity::kFail, "an uncorrectable ECC error",
                       memory_remedy(part)};
    case FaultKind::kPcieCorrected:
      return Judgement{Code::kPcieErrors,
                       matters ? by_count : Severity::kInfo,
                       "a corrected PCIe error",
                       {kReseatRemedy}};
    case FaultKind::kPcieUncorrected:
      return Judgement{Code::kPcieErrors,
                       matters       ? by_text
                       : fault.fatal ? Severity::kWarn
                                     : Severity::kInfo,
                       fault.fatal ? "a fatal PCIe error" : "an uncorrected, non-fatal PCIe error",
                       {kReseatRemedy}};
    case FaultKind::kCpuCorrected:
      return Judgement{Code::kMachineCheck, by_count, "a corrected machine check", watch};
    case FaultKind::kCpuUncorrected:
      return Judgement{
          Code::kMachineCheck,
          by_text,
          "an uncorrected machine check",
          {"Find the part with `ras-mc-ctl --errors` or in the BMC's log. Drain the node, and "
           "reseat or replace that CPU or memory module."}};
    case FaultKind::kAdapter:
      return Judgement{
          Code::kAdapterFault,
          by_text,
          fault.fatal ? "its firmware failed" : "its driver reported a problem",
          {"Check the adapter's cooling and power, and reboot the node. If the fault returns, "
           "update its firmware, and then return it to the vendor."}};
    case FaultKind::kOomKill:
      return Judgement{
          Code::kOomKill,
          Severity::kInfo,
          "the kernel killed a process for lack of memory",
          {"This is not a hardware fault. Give that job more memory, or make it use less."}};
  }
  return std::nullopt;  // it is from a later release
}

/// For a part that only the log names.
PartHealth part_named_by(const LoggedFault& fault) {
  const FaultKind kind = fault.kind;
  const bool amd = kind >= FaultKind::kAmdReset && kind <= FaultKind::kAmdUncorrected;
  const bool cpu = kind == FaultKind::kCpuCorrected || kind == FaultKind::kCpuUncorrected;
  const bool memory = kind == FaultKind::kMemoryCorrected || kind == FaultKind::kMemoryUncorrected;
  const bool gpu = is_from_gpu_driver(fault) && kind != FaultKind::kSwitchXid;
  PartHealth part{
      {gpu                           ? PartKind::kDevice
       : fault.subject.empty()       ? PartKind::kHost
       : cpu                         ? PartKind::kCore
       : memory                      ? PartKind::kMemory
       : kind == FaultKind::kAdapter ? PartKind::kPort
                                     : PartKind::kLink,
       gpu && fault.subject.empty() ? "GPU" : fault.subject, std::nullopt, fault.serial},
      std::string(amd ? kAmd : kNvidia)};
  if (!cpu && !memory && fault.subject.find(':') != std::string::npos)
    part.part.pci_address = fault.subject;
  part.in_job = fault.in_job;
  return part;
}

bool needs_no_recovery(const PartHealth& gpu) {
  return text_of(gpu, Indicator::kRecoveryAction) == kNoAction &&
         !has_reading(gpu, Indicator::kLost);
}

/// `nvidia-smi --gpu-reset` leaves no line in the log, so the GPU's present state has to show it.
bool has_recovered(const Health& health, const LoggedFault& fault, const PartHealth& part) {
  if (health.saved || fault.count_in_run > 0) return false;
  if (fault.kind == FaultKind::kSwitchXid) {
    return std::any_of(health.parts.begin(), health.parts.end(), is_gpu) &&
           std::all_of(health.parts.begin(), health.parts.end(), [](const PartHealth& each) {
             return !is_gpu(each) ||
                    (needs_no_recovery(each) && reading_of(each, Indicator::kLinksUp) > 0);
           });
  }
  const bool answers =
      has_reading(part, Indicator::kPowerBrake) && !has_reading(part, Indicator::kLost);
  if (fault.kind == FaultKind::kOffBus || fault.kind == FaultKind::kInitFailed) return answers;
  if (fault.kind != FaultKind::kXid || fault.number == 64) return false;
  if (needs_no_recovery(part)) return true;
  // Older drivers name no recovery action. But a reset also zeroes the ECC counts.
  const bool counts_cleared = has_reading(part, Indicator::kEccUncorrected) &&
                              reading_of(part, Indicator::kEccUncorrected) == 0;
  return !has_reading(part, Indicator::kRecoveryAction) && answers &&
         (fault.number == 79 || ((fault.number == 48 || fault.number == 95) && counts_cleared));
}

std::string repeats_text(const LoggedFault& fault) {
  std::string text = fault.count == 1 ? "once" : fmt::format("{} times", fault.count);
  if (!fault.first.empty()) {
    text += fault.first == fault.last
                ? ", at " + fault.first
                : fmt::format(", first at {} and last at {}", fault.first, fault.last);
  }
  if (fault.count_in_run == 0) return text;
  return text + (fault.count_in_run == fault.count
                     ? ", during this run"
                     : fmt::format(", {} of them during this run", fault.count_in_run));
}

}  // namespace

void judge_faults(Records& records) {
  const Health& health = records.health;
  for (const LoggedFault& fault : health.faults) {
    const PartHealth* known = part_with(health, fault);
    PartHealth part = known != nullptr ? *known : part_named_by(fault);
    if (!part.part.serial) part.part.serial = fault.serial;
    auto judgement = judge_fault(fault, part, known != nullptr || health.saved);
    if (!judgement) continue;
    auto& [code, severity, what, remedy] = *judgement;
    if (known != nullptr && std::count(part.bridges.begin(), part.bridges.end(), fault.subject) > 0)
      what += " on the bridge " + fault.subject + " above it";
    std::string evidence = what + ", " + repeats_text(fault);
    if (!fault.message.empty()) evidence += ". The first message is \"" + fault.message + "\"";
    if (severity == Severity::kFail && (fault.cleared_by || has_recovered(health, fault, part))) {
      severity = Severity::kWarn;
      evidence += fault.cleared_by ? ". It was cleared by " + *fault.cleared_by
                                   : ". The driver now shows no such fault";
      remedy = {
          "Test the node under load, and return the part to the vendor if the fault comes back:",
          "assay burn --duration 1h"};
      // A job that ran on the part at the time has lost its work.
      if (fault.count_in_run > 0) severity = Severity::kFail;
    }
    records.add(part, code, severity, evidence, remedy);
  }
}

}  // namespace assay::checks::health
