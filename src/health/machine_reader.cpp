#include "health/machine_reader.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "health/kernel_log.hpp"
#include "health/sysfs.hpp"
#include "host/gpu_survey.hpp"
#include "model/gpus.hpp"
#include "model/health.hpp"

namespace assay::health {
namespace {

bool may_use_card(const Path& root, const HostGpu& card) {
  if (card.state == GpuState::kNoAccess) return !has_device_files(root);
  // A card that lacks its driver may have fallen off the bus. One with another driver is a guest's.
  if (card.state == GpuState::kNoDriver)
    return !path_exists(pci_folder(root, *card.pci_address) / "driver");
  return card.state != GpuState::kDisplay;
}

/// The cards on the PCI bus that NVML did not list.
std::vector<PartHealth> other_cards(const Path& root, const std::vector<HostGpu>& cards,
                                    const Health& health) {
  std::vector<PartHealth> others;
  for (const HostGpu& card : cards) {
    const auto is_same = [&](const PartHealth& each) {
      // A guest's kernel and driver may give one card two addresses.
      return each.part.pci_address == card.pci_address || (card.uuid && each.uuid == card.uuid);
    };
    if (std::any_of(health.parts.begin(), health.parts.end(), is_same)) continue;
    others.push_back({{PartKind::kDevice, *card.pci_address, card.pci_address},
                      card.vendor,
                      card.name.value_or(""),
                      card.uuid,
                      std::nullopt,
                      may_use_card(root, card)});
  }
  return others;
}

/// NVML gives no address for a card that it cannot open. The bus does, if no others are missing.
void name_unopened_cards(std::vector<PartHealth>& others, Health& health) {
  const auto is_missing = [](const PartHealth& each) {
    return each.vendor == kNvidia && each.in_job;
  };
  const auto is_unnamed = [](const PartHealth& each) {
    return is_gpu(each) && !each.part.pci_address;
  };
  if (std::count_if(others.begin(), others.end(), is_missing) !=
      std::count_if(health.parts.begin(), health.parts.end(), is_unnamed))
    return;
  for (PartHealth& gpu : health.parts) {
    if (!is_unnamed(gpu)) continue;
    const auto card = std::find_if(others.begin(), others.end(), is_missing);
    card->readings = gpu.readings;
    gpu = *card;
    others.erase(card);
  }
}

void note_unlisted_card(const Path& root, const PartHealth& gpu, const nvml::Session* nvml,
                        Health& health) {
  if (!gpu.in_job) return;
  if (!path_exists(pci_folder(root, gpu.part.id) / "driver") &&
      !path_exists(root / "proc/driver/nvidia/gpus" / gpu.part.id)) {
    health.unread.push_back({"GPU " + gpu.part.id, "it has no driver"});
  } else if (nvml == nullptr || !has_device_files(root)) {
    health.unread.push_back({kNvidiaGpus, "NVML was not asked about them"});
  } else if (nvml->problem()) {
    health.unread.push_back(*nvml->problem());
  } else {
    health.unread.push_back({"GPU " + gpu.part.id,
                             "this job may open it, but NVML does not list it",
                             Cause::kNotMeasured});
  }
}

}  // namespace

void MachineReader::read(const HealthQuery& query,
                         const std::function<void(const HealthUpdate&)>& send) {
  const Path root = query.root;
  HealthUpdate update{.next_record = query.next_record};
  Health& health = update.health;
  const auto announce = [&](const std::string& source) {
    update.next_source = source;
    send(update);
  };
  announce("the host's counters");
  read_host(root, health);
  if (query.kernel_log) {
    announce("the kernel log");
    update.next_record = read_kmsg(root, query.since_seconds, query.next_record, health);
  }
  announce(kPortsSource);
  read_ports(root, health);
  if (query.nvml) {
    announce("NVML");
    if (!nvml_) nvml_.emplace();
    nvml_->read(health, announce);
    update.watches_gpus = nvml_->has_cards();
    if (nvml_->has_cards()) health.sources.emplace_back("NVML");
  }
  announce("the GPUs' files in sysfs");
  // Only now: a driver makes its device files when it is first used.
  std::vector<PartHealth> others = other_cards(root, scan_gpus(root), health);
  name_unopened_cards(others, health);
  for (PartHealth& gpu : others) {
    gpu.in_job &= query.gpus;
    if (gpu.vendor == kNvidia) {
      note_unlisted_card(root, gpu, query.nvml ? &*nvml_ : nullptr, health);
    } else {
      if (gpu.in_job && has_device_files(root) &&
          !path_exists(pci_folder(root, gpu.part.id) / "driver"))
        health.unread.push_back({"GPU " + gpu.part.id, "it has no driver"});
      announce("amdgpu, for GPU " + gpu.part.id);
      read_amdgpu(root, gpu, health.unread);
      if (!gpu.readings.empty()) health.sources.emplace_back("amdgpu");
    }
    health.parts.push_back(gpu);
  }
  announce("the PCI bus");
  for (PartHealth& part : health.parts) {
    if (!is_gpu(part)) continue;
    read_pci_device(root, part);
    part.driver =
        file_text(root / "sys/module" / (part.vendor == kNvidia ? "nvidia" : "amdgpu") / "version");
  }
  read_settings(root, health);
  announce("");
}

}  // namespace assay::health
