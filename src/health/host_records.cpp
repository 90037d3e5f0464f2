// The host's identity, and the error counts of its memory.
#include <fstream>

#include "core/text.hpp"
#include "health/scan.hpp"
#include "health/sysfs.hpp"
#include "model/health.hpp"

namespace assay::health {
namespace {

bool is_virtual_machine(const Path& root) {
  // Only the first CPU's lines are read, since the kernel may ask each CPU for its clock.
  std::ifstream cpus(root / "proc/cpuinfo");
  for (std::string line; std::getline(cpus, line) && !line.empty();) {
    if (line.starts_with("flags")) return has(line, " hypervisor");
  }
  // Arm has no such flag.
  const Path dmi = root / "sys/class/dmi/id";
  const std::string product = read_text(dmi / "sys_vendor") + read_text(dmi / "product_name");
  return has(product, "QEMU") || has(product, "KVM") || has(product, "Virtual") ||
         has(product, "Compute Engine") || (has(product, "Amazon EC2") && !has(product, "metal"));
}

void add_module(const std::string& label, std::optional<std::uint64_t> corrected,
                std::optional<std::uint64_t> uncorrected, Health& health) {
  if (corrected.value_or(0) == 0 && uncorrected.value_or(0) == 0) return;
  PartHealth& module = health.parts.emplace_back(PartHealth{{PartKind::kMemory, label}});
  set_reading(module, Indicator::kEccCorrected, corrected);
  set_reading(module, Indicator::kEccUncorrected, uncorrected);
}

/// Returns how many modules have counts, or nothing if no controller has.
std::optional<std::uint64_t> read_edac(const Path& root, Health& health) {
  std::optional<std::uint64_t> modules;
  for (const Path& controller : folder_entries(root / "sys/devices/system/edac/mc")) {
    const std::string name = controller.filename();
    // What is left of the controller's totals could not be traced to a module.
    auto corrected = file_number(controller / "ce_count");
    auto uncorrected = file_number(controller / "ue_count");
    if (uncorrected) modules = modules.value_or(0);
    for (const Path& module : folder_entries(controller)) {
      const auto own_corrected = file_number(module / "dimm_ce_count");
      const auto own_uncorrected = file_number(module / "dimm_ue_count");
      if (!own_corrected && !own_uncorrected) continue;
      modules = modules.value_or(0) + 1;
      add_module(file_text(module / "dimm_label").value_or(name + "/" + module.filename().string()),
                 own_corrected, own_uncorrected, health);
      if (corrected) *corrected -= std::min(*corrected, own_corrected.value_or(0));
      if (uncorrected) *uncorrected -= std::min(*uncorrected, own_uncorrected.value_or(0));
    }
    add_module("on controller " + name, corrected, uncorrected, health);
  }
  return modules;
}

}  // namespace

void read_host(const Path& root, Health& health) {
  const Path dmi = root / "sys/class/dmi/id";
  PartHealth host{{PartKind::kHost, "host", std::nullopt, file_text(dmi / "product_serial")}};
  host.name = file_text(dmi / "product_name").value_or("");
  host.firmware = file_text(dmi / "bios_version");
  set_reading(host, Indicator::kOomKills, field_in(read_text(root / "proc/vmstat"), "oom_kill"));
  set_reading(host, Indicator::kCorruptedBytes,
              field_in(read_text(root / "proc/meminfo"), "HardwareCorrupted"));
  if (!host.readings.empty()) health.sources.emplace_back("kernel counters");
  const bool is_virtual = is_virtual_machine(root);
  if (is_virtual) set_reading(host, Indicator::kVirtual, 1);
  set_reading(host, Indicator::kModules, read_edac(root, health));
  if (has_reading(host, Indicator::kModules)) {
    health.sources.emplace_back("EDAC");
  } else {
    health.unread.push_back({"ECC counts of the host's memory",
                             is_virtual ? "a virtual machine does not see them"
                                        : "no EDAC driver is loaded, or the memory has no ECC"});
  }
  health.parts.insert(health.parts.begin(), std::move(host));
}

}  // namespace assay::health
