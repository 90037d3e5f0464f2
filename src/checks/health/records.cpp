#include <fmt/format.h>

#include <algorithm>

#include "checks/health/health.hpp"
#include "core/text.hpp"
#include "diagnose/rule.hpp"
#include "model/gpus.hpp"

namespace assay::checks::health {
namespace {

/// Such as "GPU 0000:3b:00.0 (NVIDIA A10, serial 123)".
std::string part_title(const PartHealth& part) {
  const Part& own = part.part;
  if (own.kind == PartKind::kHost) return "This host";
  std::vector<std::string> details{is_gpu(part) ? part.name : "",
                                   own.pci_address != own.id ? own.pci_address.value_or("") : "",
                                   own.serial ? "serial " + *own.serial : ""};
  std::erase(details, "");
  const char* noun = own.kind == PartKind::kMemory ? "Memory module "
                     : own.kind == PartKind::kCore ? "CPU "
                     : own.kind == PartKind::kLink ? "PCI device "
                     : is_port(part) ? (own.pci_address == own.id ? "Adapter " : "Port ")
                     : own.id.starts_with("GPU") ? ""
                                                 : "GPU ";
  return noun + own.id + (details.empty() ? "" : " (" + join(details) + ")");
}

}  // namespace

const Device* Records::device_of(const PartHealth& part) const {
  const HostGpu card{.pci_address = part.part.pci_address, .uuid = part.uuid};
  for (const Device& device : report.devices) {
    if (is_gpu(part) && device.gpu && same_card(device, card)) return &device;
  }
  return nullptr;
}

bool Records::was_tested(const PartHealth& part) const {
  const Device* device = device_of(part);
  return device != nullptr &&
         std::any_of(report.results.begin(), report.results.end(),
                     [&](const Result& each) { return is_from(each, *device); });
}

bool Records::is_virtual(const PartHealth& part) const {
  return reading_of(part, Indicator::kVirtual) != 0 ||
         (!health.parts.empty() && health.parts[0].part.kind == PartKind::kHost &&
          reading_of(health.parts[0], Indicator::kVirtual) != 0);
}

std::vector<const PartHealth*> Records::parts_like(const PartHealth& part) const {
  std::vector<const PartHealth*> like;
  for (const PartHealth& each : health.parts) {
    if (each.part.kind == part.part.kind && each.name == part.name &&
        text_of(each, Indicator::kLinkLayer) == text_of(part, Indicator::kLinkLayer))
      like.push_back(&each);
  }
  return like;
}

bool Records::is_lone_guest_gpu(const PartHealth& part) const {
  const auto is_usable = [](const PartHealth& each) { return is_gpu(each) && each.in_job; };
  return is_gpu(part) && std::count_if(health.parts.begin(), health.parts.end(), is_usable) <= 1 &&
         is_virtual(part);
}

void Records::add(const PartHealth& part, Code code, Severity severity, const std::string& evidence,
                  const Remedy& remedy) {
  // Another rank on this host may have tested a GPU that the first one cannot open.
  const bool own = part.in_job || was_tested(part);
  Finding finding{
      name_of(code),
      own ? severity : Severity::kInfo,
      host.name,
      std::nullopt,
      fmt::format("{}: {}.{}", part_title(part), evidence, own ? "" : " This job does not use it."),
      remedy.text,
      std::nullopt,
      part.part};
  if (part.part.kind == PartKind::kHost) finding.part->id = host.name;
  if (const Device* device = device_of(part)) {
    finding.device = finding.part->id = device->id;
    finding.rank = device->rank;
  }
  findings.push_back(with_command(finding, remedy.command));
}

void Records::add_for_host(Code code, Severity severity, const std::string& evidence,
                           const Remedy& remedy) {
  findings.push_back(with_command(
      {name_of(code), severity, host.name, std::nullopt, evidence, remedy.text}, remedy.command));
}

Remedy reset_remedy(const PartHealth& gpu, const std::string& then) {
  const std::string text = "Drain the node, and reset the GPU or reboot. " + then;
  if (!gpu.part.pci_address) return {text};
  return {text + " To reset it, as root:",
          (gpu.vendor == kAmd ? "amd-smi reset --gpureset --gpu " : "nvidia-smi --gpu-reset -i ") +
              shell_word(*gpu.part.pci_address)};
}

Remedy memory_remedy(const PartHealth& part) {
  if (is_gpu(part)) return reset_remedy(part, kReturnCard);
  return {
      "Drain the node, and look for the module in the BMC's log. Reseat it, and replace it if the "
      "errors return."};
}

}  // namespace assay::checks::health
