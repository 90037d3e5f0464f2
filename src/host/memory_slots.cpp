// Offsets and values are those of DMTF's DSP0134, section 7.18, "Memory Device (Type 17)".
#include "host/memory_slots.hpp"

#include <algorithm>
#include <map>

#include "core/sizes.hpp"
#include "core/text.hpp"

namespace assay {
namespace {

/// One structure of the table: fields, and then strings. A field past its end reads as 0.
struct SmbiosRecord {
  std::string_view fields, strings;

  [[nodiscard]] std::uint64_t number(std::size_t offset, std::size_t bytes) const {
    std::uint64_t value = 0;
    for (std::size_t i = bytes; offset + bytes <= fields.size() && i-- > 0;)
      value = value << 8 | static_cast<unsigned char>(fields[offset + i]);
    return value;
  }

  [[nodiscard]] std::string text(std::size_t offset) const {
    const std::vector<std::string> all = split(strings, '\0');
    const std::uint64_t index = number(offset, 1);
    return index >= 1 && index <= all.size() ? all[index - 1] : "";
  }

  [[nodiscard]] std::uint64_t speed(std::size_t offset, std::size_t extended) const {
    return number(offset, 2) == 0xFFFF ? number(extended, 4) : number(offset, 2);
  }

  [[nodiscard]] std::uint64_t module_bytes() const {
    constexpr std::uint64_t kNonVolatile = 1 << 12;
    const std::uint64_t size = number(0x0C, 2);
    if (size == 0xFFFF || (number(0x13, 2) & kNonVolatile) != 0) return 0;
    if (size == 0x7FFF) return number(0x1C, 4) * kMiB;
    return (size & 0x7FFF) * ((size & 0x8000) != 0 ? kKiB : kMiB);
  }

  /// The firmware's flash chip and memory on the CPU's package are in no channel.
  [[nodiscard]] bool is_slot() const {
    constexpr std::string_view kFlashAndHbm = "\x08\x09\x0A\x0B\x0C\x20\x21\x24";
    return number(0, 1) == 17 && !contains(kFlashAndHbm, static_cast<char>(number(0x12, 1)));
  }
};

std::vector<Path> entries_named(const Path& folder, std::string_view prefix) {
  std::vector<Path> entries;
  std::error_code error;
  for (std::filesystem::directory_iterator each(folder, error), end; !error && each != end;
       each.increment(error)) {
    if (each->path().filename().string().starts_with(prefix)) entries.push_back(each->path());
  }
  std::sort(entries.begin(), entries.end());
  return entries;
}

}  // namespace

std::vector<MemorySlot> slots_in_smbios(std::string_view table) {
  std::vector<MemorySlot> slots;
  while (table.size() >= 4) {
    const auto length = static_cast<unsigned char>(table[1]);
    const std::size_t end = table.find(std::string_view("\0\0", 2), length);
    // Part of a table would look like missing modules.
    if (length < 4 || end == std::string_view::npos) return {};
    const SmbiosRecord record{table.substr(0, length), table.substr(length, end - length)};
    if (record.number(0, 1) == 127) break;
    if (record.is_slot()) {
      slots.push_back({record.text(0x10), record.text(0x11), record.module_bytes(),
                       record.speed(0x15, 0x54), record.speed(0x20, 0x58)});
    }
    table.remove_prefix(end + 2);
  }
  return slots;
}

std::vector<MemorySlot> slots_in_udev(std::string_view properties) {
  constexpr std::string_view kPrefix = "E:MEMORY_DEVICE_";
  std::map<std::uint64_t, std::map<std::string, std::string>> devices;
  for (const std::string& line : split(properties, '\n')) {
    const std::size_t key = line.find('_', kPrefix.size()), value = line.find('=');
    if (!line.starts_with(kPrefix) || value == std::string::npos || key > value) continue;
    if (const auto index = leading_number(line.substr(kPrefix.size())))
      devices[*index][line.substr(key + 1, value - key - 1)] = line.substr(value + 1);
  }
  std::vector<MemorySlot> slots;
  for (auto& entry : devices) {
    std::map<std::string, std::string>& device = entry.second;
    const auto number = [&](const char* key) { return leading_number(device[key]).value_or(0); };
    const std::string& type = device["TYPE"];
    if (type == "Flash" || type.ends_with("ROM") || type.starts_with("HBM")) continue;
    const bool persistent = device["TYPE_DETAIL"].find("Non-Volatile") != std::string::npos;
    slots.push_back({device["LOCATOR"], device["BANK_LOCATOR"], persistent ? 0 : number("SIZE"),
                     number("SPEED_MTS"), number("CONFIGURED_SPEED_MTS")});
  }
  return slots;
}

std::vector<MemorySlot> slots_in_edac(const Path& root) {
  std::vector<MemorySlot> slots;
  for (const Path& controller : entries_named(root / "sys/devices/system/edac/mc", "mc")) {
    // Intel's drivers list modules, and AMD's their ranks.
    for (const char* prefix : {"dimm", "rank"}) {
      for (const Path& module : entries_named(controller, prefix)) {
        const std::string location(trim(read_text(module / "dimm_location")));
        const std::size_t channel = location.find("channel ");
        if (channel == std::string::npos ||
            read_text(module / "dimm_mem_type").find("DDR") == std::string::npos)
          continue;
        const std::uint64_t number = leading_number(location.substr(channel + 8)).value_or(0);
        slots.push_back({"", controller.filename().string() + " channel " + std::to_string(number),
                         leading_number(read_text(module / "size")).value_or(0) * kMiB});
      }
    }
  }
  return slots;
}

}  // namespace assay
