// InfiniBand and RoCE ports.
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "core/text.hpp"
#include "health/scan.hpp"
#include "health/sysfs.hpp"
#include "model/health.hpp"

namespace assay::health {
namespace {

/// A link that has just come up waits for the subnet manager's next sweep.
constexpr int kMostWaits = 50;
constexpr std::chrono::milliseconds kWait{200};

/// The word in "4: ACTIVE".
std::string state_in(const Path& file) {
  const std::string text = read_text(file);
  return std::string(trim(text.substr(text.find(':') + 1)));
}

bool may_use_adapter(const Path& root, const Path& adapter) {
  const std::vector<Path> files = folder_entries(adapter / "device/infiniband_verbs");
  return !has_device_files(root) || std::any_of(files.begin(), files.end(), [&](const Path& each) {
    return access((root / "dev/infiniband" / each.filename()).c_str(), R_OK | W_OK) == 0;
  });
}

PartHealth read_adapter(const Path& root, const Path& adapter, bool in_job) {
  PartHealth part{{PartKind::kPort, adapter.filename()}};
  part.in_job = in_job;
  part.name =
      file_text(adapter / "board_id").value_or(file_text(adapter / "hca_type").value_or(""));
  part.firmware = file_text(adapter / "fw_ver");
  std::error_code ignored;
  const std::string device = std::filesystem::canonical(adapter / "device", ignored).filename();
  std::string_view address = device;
  part.part.pci_address = take_pci_address(address);
  part.part.serial = pci_serial(adapter / "device");
  read_pci_device(root, part);
  return part;
}

void read_port(const Path& folder, PartHealth& port) {
  port.part.id += ":" + folder.filename().string();
  set_text(port, Indicator::kPortState, state_in(folder / "state"));
  set_text(port, Indicator::kPhysicalState, state_in(folder / "phys_state"));
  set_text(port, Indicator::kLinkLayer, file_text(folder / "link_layer").value_or(""));
  // A port that is down shows a rate too.
  if (is_active_port(port))
    set_reading(port, Indicator::kPortRate, scaled_number(read_text(folder / "rate"), 1e9));
  for (const Indicator counter :
       {Indicator::kLinkDowned, Indicator::kPortRecoveries, Indicator::kIntegrityErrors,
        Indicator::kBufferOverruns, Indicator::kSymbolErrors, Indicator::kReceiveErrors})
    set_reading(port, counter, file_number(folder / "counters" / info_of(counter).name));
}

}  // namespace

void read_ports(const Path& root, Health& health) {
  int waits = has_device_files(root) ? kMostWaits : 0;
  bool any = false;
  for (const Path& adapter : folder_entries(root / "sys/class/infiniband")) {
    const bool in_job = may_use_adapter(root, adapter);
    // Virtual functions come and go with other jobs.
    if (!in_job && path_exists(adapter / "device/physfn")) continue;
    const PartHealth common = read_adapter(root, adapter, in_job);
    for (const Path& folder : folder_entries(adapter / "ports")) {
      const auto is_starting = [&] {
        const std::string state = state_in(folder / "state");
        return state == "INIT" || state == "ARMED";
      };
      for (; in_job && waits > 0 && is_starting(); --waits) std::this_thread::sleep_for(kWait);
      PartHealth& port = health.parts.emplace_back(common);
      read_port(folder, port);
      any |= has_reading(port, Indicator::kPortState);
      if (!has_reading(port, Indicator::kPortState)) {
        health.unread.push_back({"port " + port.part.id, "its state cannot be read"});
      } else if (is_active_port(port) && !has_reading(port, Indicator::kLinkDowned)) {
        health.unread.push_back({"error counters of some ports", "their driver shows none"});
      }
    }
  }
  // A machine with no adapter has no such folder, but still has a PCI bus.
  if (any || path_exists(root / "sys/bus/pci")) health.sources.emplace_back(kPortsSource);
}

}  // namespace assay::health
