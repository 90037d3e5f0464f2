// A PCI device's link, error counts and configuration space.
#include <algorithm>
#include <fstream>

#include "core/text.hpp"
#include "health/scan.hpp"
#include "health/sysfs.hpp"
#include "model/health.hpp"

namespace assay::health {
namespace {

/// The kernel gives 0 or 255 for a width that it does not know.
std::optional<std::uint64_t> lanes_in(const Path& file) {
  const auto lanes = file_number(file);
  return lanes > 0U && lanes <= 32U ? lanes : std::nullopt;
}

/// `port` is the device's end of the link, and its parent is the slot.
void read_pcie_link(const Path& port, PartHealth& part) {
  const Path slot = port.parent_path();
  set_reading(part, Indicator::kPcieWidth, lanes_in(port / "current_link_width"));
  set_reading(part, Indicator::kPcieMaxWidth, lanes_in(port / "max_link_width"));
  set_reading(part, Indicator::kPcieSlotWidth, lanes_in(slot / "max_link_width"));
  const auto speed = [](const Path& file) { return scaled_number(read_text(file), 1e9); };
  set_reading(part, Indicator::kPcieSpeed, speed(port / "current_link_speed"));
  // Absent if either is.
  set_reading(part, Indicator::kPcieMaxSpeed,
              std::min(speed(port / "max_link_speed"), speed(slot / "max_link_speed")));
}

/// Each byte that is read is a transaction on the bus.
std::string first_bytes(const Path& file, std::size_t most) {
  std::ifstream stream;
  stream.rdbuf()->pubsetbuf(nullptr, 0);
  stream.open(file, std::ios::binary);
  std::string bytes(most, '\0');
  bytes.resize(static_cast<std::size_t>(stream.read(bytes.data(), std::ssize(bytes)).gcount()));
  return bytes;
}

/// Little-endian; 0 past the end.
std::uint32_t field_at(std::string_view bytes, std::size_t offset, std::size_t size) {
  std::uint32_t value = 0;
  for (std::size_t i = 0; offset + size <= bytes.size() && i < size; ++i)
    value |= std::uint32_t{static_cast<unsigned char>(bytes[offset + i])} << 8 * i;
  return value;
}

}  // namespace

Path pci_folder(const Path& root, const std::string& address) {
  return root / "sys/bus/pci/devices" / address;
}

void read_pci_device(const Path& root, PartHealth& part) {
  if (!part.part.pci_address) return;
  std::error_code error;
  const Path device = std::filesystem::canonical(pci_folder(root, *part.part.pci_address), error);
  if (error) return;
  // An AMD GPU sits behind bridges on its own card, whose inner links always look perfect.
  Path port = device;
  while (file_text(port.parent_path() / "vendor") == "0x1002") port = port.parent_path();
  read_pcie_link(port, part);
  for (const Path& folder : device.parent_path()) {
    if (std::string_view name = folder.native(); take_pci_address(name) && name.empty())
      part.bridges.push_back(folder);
  }
  set_reading(part, Indicator::kAerCorrected,
              field_in(read_text(device / "aer_dev_correctable"), "TOTAL_ERR_COR"));
  set_reading(part, Indicator::kAerNonFatal,
              field_in(read_text(device / "aer_dev_nonfatal"), "TOTAL_ERR_NONFATAL"));
  set_reading(part, Indicator::kAerFatal,
              field_in(read_text(device / "aer_dev_fatal"), "TOTAL_ERR_FATAL"));
}

std::optional<std::string> pci_serial(const Path& device) {
  // The product's name, then a list of keywords; each has a tag and a length of two bytes.
  constexpr std::uint32_t kNameTag = 0x82, kListTag = 0x90;
  const std::string data = first_bytes(device / "vpd", 512);
  const std::size_t list = 3 + field_at(data, 1, 2);
  if (field_at(data, 0, 1) != kNameTag || field_at(data, list, 1) != kListTag) return std::nullopt;
  for (std::size_t at = list + 3; at + 3 <= data.size(); at += 3 + field_at(data, at + 2, 1)) {
    if (data.compare(at, 2, "SN") == 0)
      return std::string(trim(data.substr(at + 3, field_at(data, at + 2, 1))));
  }
  return std::nullopt;
}

std::optional<bool> redirects_peer_traffic(const Path& bridge) {
  constexpr std::size_t kFirstCapability = 0x100, kMostCapabilities = 64;
  constexpr std::uint32_t kAcs = 0x000D, kRedirects = 0x4 | 0x8;  // of requests, and completions
  const std::string config = first_bytes(bridge / "config", 4096);
  if (config.size() < kFirstCapability) return std::nullopt;
  std::size_t at = kFirstCapability;
  for (std::size_t i = 0; i < kMostCapabilities && at >= kFirstCapability; ++i) {
    if (field_at(config, at, 2) == kAcs) return (field_at(config, at + 6, 2) & kRedirects) != 0;
    at = field_at(config, at, 4) >> 20 & 0xFFC;
  }
  return false;
}

}  // namespace assay::health
