// Settings that break GPU jobs. Each is read only on a host that it applies to.
#include <algorithm>
#include <set>

#include "core/text.hpp"
#include "health/scan.hpp"
#include "health/sysfs.hpp"
#include "model/gpus.hpp"
#include "model/health.hpp"

namespace assay::health {
namespace {

/// Absent if there is none, or if this process may exceed it.
std::optional<std::uint64_t> locked_memory_limit(const Path& root) {
  constexpr int kIpcLockCapability = 14;
  const std::string status = read_text(root / "proc/self/status");
  if (std::string_view rest = status;
      take_through(rest, "CapEff:\t") &&
      (take_number(rest, 16).value_or(0) >> kIpcLockCapability & 1) != 0)
    return std::nullopt;
  return field_in(read_text(root / "proc/self/limits"), "Max locked memory");
}

/// How an adapter reaches the memory of an NVIDIA GPU; empty if that is not known.
std::string gpudirect_path(const Path& root) {
  for (const char* module : {"nvidia_peermem", "nv_peer_mem", "efa_nv_peermem"}) {
    if (path_exists(root / "sys/module" / module)) return module;
  }
  const auto driver = file_text(root / "proc/driver/nvidia/version");
  const std::string release = read_text(root / "proc/sys/kernel/osrelease");
  std::string_view rest = release;
  const auto major = take_number(rest);
  const auto minor = take(rest, ".") ? take_number(rest) : std::nullopt;
  if (!driver || !major || !minor || !path_exists(root / "sys/module")) return "";
  // DMA-BUF needs NVIDIA's open kernel modules, and Linux 5.12.
  return has(*driver, "Open Kernel Module") && (*major > 5 || (*major == 5 && *minor >= 12))
             ? "dma-buf"
             : "none";
}

/// Absent where this system has no NVSwitch to manage, or where the host's processes are hidden.
std::optional<bool> fabric_manager_runs(const Path& root) {
  if (folder_entries(root / "proc/driver/nvidia-nvswitch/devices").empty() ||
      file_text(root / "proc/2/comm") != "kthreadd")
    return std::nullopt;
  const std::vector<Path> processes = folder_entries(root / "proc");
  return std::any_of(processes.begin(), processes.end(), [](const Path& each) {
    return read_text(each / "comm").starts_with("nv-fabricmanage");
  });
}

/// Only a switch that two parts share could pass their traffic on without the CPU.
std::set<std::string> switch_ports(const Path& root, const std::vector<const PartHealth*>& parts) {
  std::set<std::string> ports;
  for (const PartHealth* gpu : parts) {
    for (const PartHealth* other : parts) {
      if (!is_gpu(*gpu) || gpu == other) continue;
      const auto [own, others] = std::mismatch(gpu->bridges.begin(), gpu->bridges.end(),
                                               other->bridges.begin(), other->bridges.end());
      if (own == gpu->bridges.begin()) continue;
      ports.insert(own, gpu->bridges.end());
      ports.insert(others, other->bridges.end());
    }
  }
  std::erase_if(ports, [&](const std::string& each) {
    return file_text(pci_folder(root, each) / "vendor") == "0x1002";  // inside an AMD card
  });
  return ports;
}

void read_acs(const Path& root, const std::vector<const PartHealth*>& parts, Health& health) {
  std::vector<std::string> redirecting;
  for (const std::string& port : switch_ports(root, parts)) {
    const auto redirects = redirects_peer_traffic(pci_folder(root, port));
    if (!redirects)
      return health.unread.push_back({"PCIe ACS settings", "only root may read them"});
    if (*redirects) redirecting.push_back(port);
  }
  set_text(health.parts[0], Indicator::kAcsBridges, join(redirecting));
}

}  // namespace

void read_settings(const Path& root, Health& health) {
  std::vector<const PartHealth*> used;
  for (const PartHealth& part : health.parts) {
    if (part.in_job && (is_gpu(part) || is_active_port(part))) used.push_back(&part);
  }
  const auto any_used = [&](const auto& test) {
    return std::any_of(used.begin(), used.end(),
                       [&](const PartHealth* each) { return test(*each); });
  };
  PartHealth& host = health.parts[0];
  if (any_used(is_port)) {
    set_reading(host, Indicator::kLockedMemory, locked_memory_limit(root));
    if (any_used([](const PartHealth& each) { return each.vendor == kNvidia; }))
      set_text(host, Indicator::kGpuDirect, gpudirect_path(root));
  }
  // From the H100 on, each GPU says itself whether the fabric manager has set it up.
  if (any_used([](const PartHealth& each) {
        return has_reading(each, Indicator::kLinksUp) &&
               !has_reading(each, Indicator::kFabricState);
      }))
    set_reading(host, Indicator::kFabricManager, fabric_manager_runs(root));
  // A hypervisor needs ACS.
  if (reading_of(host, Indicator::kVirtual) == 0) read_acs(root, used, health);
}

}  // namespace assay::health
