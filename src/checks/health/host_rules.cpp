// PCIe links, the host's settings, and what could not be read.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "checks/health/health.hpp"
#include "core/format.hpp"
#include "core/sizes.hpp"
#include "core/text.hpp"

namespace assay::checks::health {
namespace {

void judge_pcie_link(Records& records, const PartHealth& part) {
  const std::uint64_t width = reading_of(part, Indicator::kPcieWidth);
  if (width == 0 || records.was_tested(part)) return;
  // Cloud cards can have fewer lanes by design, and a virtual machine makes its links up.
  const bool is_real = !records.is_virtual(part);
  const std::uint64_t own = reading_of(part, Indicator::kPcieMaxWidth);
  const std::uint64_t slot = reading_of(part, Indicator::kPcieSlotWidth);
  std::uint64_t others = 0;
  for (const PartHealth* each : records.parts_like(part))
    others = std::max(others, reading_of(*each, Indicator::kPcieWidth));
  const Remedy remedy{"Reseat the card and its riser, and check the slot's settings in the BIOS."};
  if (is_real && width < std::min(own, slot)) {
    records.add(part, Code::kPcieNarrow, Severity::kWarn,
                fmt::format("its PCIe link has {} lanes, but the card and the slot have {}", width,
                            std::min(own, slot)),
                remedy);
  } else if (width < others && !(is_real && slot > 0)) {
    records.add(part, Code::kPcieNarrow, Severity::kWarn,
                fmt::format("its PCIe link has {} lanes, but that of an identical card has {}",
                            width, others),
                remedy);
  }
  // An idle GPU lowers its link's speed. An adapter does not.
  const auto speed = static_cast<double>(reading_of(part, Indicator::kPcieSpeed));
  const auto most = static_cast<double>(reading_of(part, Indicator::kPcieMaxSpeed));
  if (is_real && is_active_port(part) && speed > 0 && speed < most) {
    records.add(
        part, Code::kPcieSlow, Severity::kWarn,
        fmt::format("its PCIe link runs at {:g} GT/s, but the card and the slot support {:g} GT/s",
                    speed / 1e9, most / 1e9),
        remedy);
  }
}

void judge_fabric_manager(Records& records) {
  std::vector<std::string> waiting;
  Severity severity = Severity::kInfo;
  bool stopped = false;
  for (const PartHealth& part : records.health.parts) {
    stopped |= has_reading(part, Indicator::kFabricManager) &&
               reading_of(part, Indicator::kFabricManager) == 0;
    if (text_of(part, Indicator::kFabricState) != kFabricWaiting) continue;
    waiting.push_back(part.part.id);
    if (part.in_job && !records.is_lone_guest_gpu(part)) severity = Severity::kWarn;
  }
  if (waiting.empty() && !stopped) return;
  records.add_for_host(Code::kFabricManager, stopped ? Severity::kWarn : severity,
                       stopped
                           ? "This host has NVSwitches, but the fabric manager is not running."
                           : "The fabric manager has not set up these GPUs: " + join(waiting) + ".",
                       {"CUDA needs it on a host with NVSwitches, in the driver's version. In a "
                        "virtual machine, it may "
                        "be the provider's to run. To start it, as root:",
                        "systemctl start nvidia-fabricmanager"});
}

void judge_settings(Records& records, const PartHealth& host) {
  if (const std::string bridges = text_of(host, Indicator::kAcsBridges); !bridges.empty()) {
    records.add(host, Code::kAcsEnabled, Severity::kWarn,
                "PCIe Access Control Services send traffic between GPUs and adapters through the "
                "CPU, on the switch ports " +
                    bridges,
                {"Unless this host runs virtual machines or its vendor requires ACS, turn ACS off "
                 "in the BIOS."});
  }
  if (text_of(host, Indicator::kGpuDirect) == "none") {
    records.add(
        host, Code::kNoGpudirect, Severity::kWarn,
        "it has GPUs and RDMA ports, but neither nvidia_peermem nor DMA-BUF, so their traffic goes "
        "through the host's memory",
        {"Use NVIDIA's open kernel modules on Linux 5.12 or later, or load the module as root:",
         "modprobe nvidia-peermem"});
  }
  if (const std::uint64_t limit = reading_of(host, Indicator::kLockedMemory);
      has_reading(host, Indicator::kLockedMemory) && limit < kGiB) {
    records.add(
        host, Code::kMemlockLimit, Severity::kWarn,
        fmt::format("this job may lock only {} of memory, which is too little for RDMA",
                    format_bytes(static_cast<double>(limit))),
        {"Set memlock to unlimited: in /etc/security/limits.conf, with LimitMEMLOCK=infinity for "
         "slurmd, or with --ulimit memlock=-1 for a container."});
  }
}

void report_unread(Records& records) {
  std::vector<std::string> reasons;
  for (const auto& [source, reason, cause] : records.health.unread) {
    const std::string evidence = fmt::format("{}: {}.", source, reason);
    if (!cause) {
      reasons.push_back(fmt::format("{} ({})", source, reason));
    } else if (cause == Cause::kWorkerStalled) {
      records.add_for_host(Code::kWorkerStalled, Severity::kFail, "Reading " + evidence,
                           {"A driver hangs. Look in `dmesg`, and drain and reboot the node. On an "
                            "overloaded machine, raise --timeout."});
    } else {
      records.add_for_host(Code::kNotMeasured, Severity::kError, "Reading " + evidence,
                           {"See whether nvidia-smi or amd-smi works, and look in `dmesg`."});
    }
  }
  const bool nothing = records.health.sources.empty() && !records.health.with_tests;
  if (reasons.empty() && !nothing) return;
  records.add_for_host(
      Code::kNotRead, nothing ? Severity::kError : Severity::kInfo,
      (nothing ? "No record could be read: " : "These were not read, and may hold faults: ") +
          join(reasons, "; ") + ".",
      {records.health.saved
           ? "Run `assay health` on the host itself to read all that it has."
           : "Run `assay health` as root on the host to read all that it has. For older messages, "
             "give it the output of `journalctl -k` with --kernel-log."});
}

}  // namespace

void judge_host(Records& records) {
  std::set<std::string> cards;  // the ports of one adapter share its link
  for (const PartHealth& part : records.health.parts) {
    if (cards.insert(part.part.pci_address.value_or(part.part.id)).second)
      judge_pcie_link(records, part);
    if (part.part.kind == PartKind::kHost) judge_settings(records, part);
  }
  judge_fabric_manager(records);
  report_unread(records);
}

}  // namespace assay::checks::health
