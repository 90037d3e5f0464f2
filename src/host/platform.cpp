#include "host/platform.hpp"

#include <array>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <utility>

#include "core/text.hpp"
#include "model/cpu_generations.hpp"
#include "model/result.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace assay {
namespace {

using NameByMark = std::pair<std::string_view, const char*>;

constexpr auto kSignatures = std::to_array<NameByMark>({{"KVM", "KVM"},
                                                        {"Microsoft Hv", "Hyper-V"},
                                                        {"VMware", "VMware"},
                                                        {"XenVMM", "Xen"},
                                                        {"TCGTCG", "QEMU emulation"},
                                                        {"VBox", "VirtualBox"},
                                                        {"bhyve", "bhyve"}});

/// Arm has no CPUID, so there the firmware's names tell a virtual machine.
constexpr auto kVirtualProducts =
    std::to_array<NameByMark>({{"KVM", "KVM"},
                               {"OpenStack", "KVM"},
                               {"KubeVirt", "KVM"},
                               {"Alibaba Cloud ECS", "KVM"},
                               {"Google Compute Engine", "KVM"},
                               {"Amazon EC2", "Nitro"},
                               {"QEMU", "QEMU"},
                               {"VMware", "VMware"},
                               {"Xen", "Xen"},
                               {"Parallels", "Parallels"},
                               {"Apple Virtualization", "Apple Virtualization"},
                               {"Microsoft Corporation Virtual Machine", "Hyper-V"}});

std::optional<std::string> name_by_mark(const auto& table, const std::string& text) {
  for (const auto& [mark, name] : table) {
    if (text.find(mark) != std::string::npos) return name;
  }
  return std::nullopt;
}

/// Only the first CPU's, since the kernel may have to ask each CPU for its clock.
Texts first_cpu_info(const Path& root) {
  Texts fields;
  std::ifstream file(root / "proc/cpuinfo");
  for (std::string line; std::getline(file, line) && !line.empty();) {
    const std::vector<std::string> sides = split(line, ':');
    if (sides.size() == 2) fields.emplace(sides[0], sides[1]);
  }
  return fields;
}

/// Empty for a text that a board's maker has left at its default.
std::string dmi_text(const Path& root, const char* file) {
  constexpr std::array kDefaults{"to be filled by o.e.m.", "default string", "system manufacturer",
                                 "system product name", "not specified"};
  const std::string text(trim(read_text(root / "sys/class/dmi/id" / file)));
  return contains(kDefaults, lower(text)) ? "" : text;
}

}  // namespace

std::string hypervisor_signature() {
  std::array<char, 13> text{};
#ifdef __x86_64__
  std::array<unsigned, 4> registers{};
  __cpuid(0x40000000, registers[0], registers[1], registers[2], registers[3]);
  std::memcpy(text.data(), &registers[1], 12);
#endif
  return text.data();
}

void describe_platform(Host& host, const Path& root, const std::string& signature) {
  Texts cpu = first_cpu_info(root);
  const auto number = [&](const char* key) {
    return static_cast<unsigned>(std::strtoul(cpu[key].c_str(), nullptr, 0));
  };
  const bool x86 = cpu.contains("vendor_id");
  if (const CpuGeneration* generation =
          generation_of(x86 ? CpuSignature{cpu["vendor_id"], number("cpu family"), number("model"),
                                           number("stepping")}
                            : CpuSignature{cpu["CPU implementer"], 0, number("CPU part")})) {
    host.cpu_generation = generation->name;
    // The time stamp counter of a Xeon or a Zen runs at the base clock, and BogoMIPS is twice that.
    if (x86 && generation->memory.channels > 0 && number("bogomips") > 0)
      host.base_clock_hertz = 1e7 * std::round(number("bogomips") / 20.0);
  }

  const std::string vendor = dmi_text(root, "sys_vendor");
  const std::string name = dmi_text(root, "product_name");
  const std::string product = name.starts_with(vendor) ? name : title_from({vendor, name});
  if (!product.empty()) host.product = product;
  // Other providers give the type only through a service.
  if (vendor == "Amazon EC2" && !name.empty()) host.instance_type = name;

  if (x86) {
    if (contains(split(cpu["flags"], ' '), "hypervisor"))
      host.hypervisor = name_by_mark(kSignatures, signature).value_or("unknown");
  } else if (read_text(root / "proc/device-tree/compatible").starts_with("linux,dummy-virt")) {
    host.hypervisor = "unknown";
  } else if (name.find(".metal") == std::string::npos) {
    host.hypervisor = name_by_mark(kVirtualProducts, product);
  }
}

}  // namespace assay
