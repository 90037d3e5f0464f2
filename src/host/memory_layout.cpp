#include "host/memory_layout.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <numeric>

#include "core/text.hpp"
#include "host/memory_slots.hpp"
#include "model/cpu_specification.hpp"

namespace assay {
namespace {

using MemorySlots = std::vector<MemorySlot>;
using ChannelBytes = std::map<std::string, std::uint64_t>;

constexpr int kMostSlotsOfChannel = 3;

/// "P0_Node0_Channel2" for the bank "P0_Node0_Channel2_Dimm1", and "P0 CHANNEL A" for itself.
std::string channel_by_bank(const MemorySlot& slot) {
  const std::string bank = lower(slot.bank);
  const std::size_t word = bank.find("channel");
  if (word == std::string::npos) return "";
  return slot.bank.substr(0, bank.find_first_of("_- ", word + 8));
}

/// "CPU1_DIMM_C" for the slot "CPU1_DIMM_C2". In "A12" and "DIMM4", the digits count all slots.
std::string channel_by_name(const MemorySlot& slot) {
  const std::string name = lower(slot.name);
  if (name.size() < 4 || std::isdigit(static_cast<unsigned char>(name.back())) == 0) return "";
  const std::string stem = name.substr(0, name.size() - 1);
  const bool lettered =
      stem.back() >= 'a' && stem.back() <= 'z' && !stem.ends_with("dimm") && !stem.ends_with("cpu");
  return lettered ? slot.name.substr(0, stem.size()) : "";
}

/// SMBIOS has no field for a slot's channel, and each maker names slots in its own way. So names
/// count only if they give exactly the channels that the CPUs have. Empty if they do not.
ChannelBytes named_channels(const MemorySlots& slots, std::size_t channels) {
  for (const auto channel_of : {channel_by_bank, channel_by_name}) {
    ChannelBytes bytes;
    std::map<std::string, int> counts;
    bool plausible = true;
    for (const MemorySlot& slot : slots) {
      const std::string channel = channel_of(slot);
      bytes[channel] += slot.bytes;
      plausible &= !channel.empty() && ++counts[channel] <= kMostSlotsOfChannel;
    }
    if (plausible && bytes.size() == channels) return bytes;
  }
  return {};
}

void count_channels(const ChannelBytes& channels, MemoryLayout& layout) {
  std::map<std::uint64_t, std::uint32_t> by_size;
  layout.filled_channels = 0;
  for (const auto& [name, bytes] : channels) {
    if (bytes == 0) {
      layout.empty_channels.push_back(name);
    } else {
      ++by_size[bytes];
      ++*layout.filled_channels;
    }
  }
  layout.unbalanced = by_size.size() > 1;
}

/// Without names, this assumes the best order of the modules, so it finds only what is certain.
void count_modules(const MemorySlots& slots, MemoryLayout& layout) {
  std::uint64_t total = 0, largest = 0, unit = 0;
  for (const MemorySlot& slot : slots) {
    total += slot.bytes;
    largest = std::max(largest, slot.bytes);
    unit = std::gcd(unit, slot.bytes);
  }
  const std::uint32_t filled = std::min(*layout.modules, *layout.channels);
  layout.filled_channels = filled;
  layout.unbalanced = total / unit % filled != 0 || largest > total / filled;
}

void describe_speeds(const MemorySlots& slots, MemoryLayout& layout) {
  for (const MemorySlot& slot : slots) {
    if (slot.bytes == 0 || slot.rated_speed == 0) continue;
    const std::optional rated = 1e6 * static_cast<double>(slot.rated_speed);
    const std::optional actual = 1e6 * static_cast<double>(slot.actual_speed);
    tighten(layout.lowest_rated_speed, rated);
    layout.highest_rated_speed = std::max(layout.highest_rated_speed, rated);
    // Some firmware gives the clock, which is half the speed.
    if (*actual > 0.55 * *rated) tighten(layout.speed, actual);
  }
}

bool has_all_memory(const MemorySlots& slots, const Host& host) {
  std::uint64_t bytes = 0;
  for (const MemorySlot& slot : slots) bytes += slot.bytes;
  // A node without CPUs is memory on a GPU, on the CPU's package or on a CXL card.
  std::uint64_t seen = host.numa_nodes.empty() ? host.memory_bytes.value_or(0) : 0;
  for (const NumaNode& node : host.numa_nodes) seen += node.cpus.empty() ? 0 : node.memory_bytes;
  return bytes > 0 && bytes >= seen;
}

MemoryLayout layout_of_slots(const MemorySlots& slots, std::uint32_t channels) {
  MemoryLayout layout{"SMBIOS"};
  layout.modules = static_cast<std::uint32_t>(std::count_if(
      slots.begin(), slots.end(), [](const MemorySlot& each) { return each.bytes > 0; }));
  describe_speeds(slots, layout);
  if (channels == 0) return layout;
  // A small board leaves some of the CPU's channels without a slot.
  layout.channels = std::min(channels, static_cast<std::uint32_t>(slots.size()));
  const ChannelBytes named = named_channels(slots, *layout.channels);
  named.empty() ? count_modules(slots, layout) : count_channels(named, layout);
  return layout;
}

}  // namespace

std::optional<MemoryLayout> read_memory_layout(const Path& root, const Host& host) {
  if (host.hypervisor || has_foreign_topology(host)) return std::nullopt;
  const std::uint32_t channels = host.sockets * memory_specification(host).channels;
  MemorySlots slots = slots_in_smbios(read_text(root / "sys/firmware/dmi/tables/DMI"));
  if (slots.empty()) slots = slots_in_udev(read_text(root / "run/udev/data/+dmi:id"));
  if (has_all_memory(slots, host)) return layout_of_slots(slots, channels);

  slots = slots_in_edac(root);
  if (!has_all_memory(slots, host)) return std::nullopt;
  ChannelBytes filled;
  for (const MemorySlot& slot : slots) filled[slot.bank] += slot.bytes;
  MemoryLayout layout{"EDAC"};
  count_channels(filled, layout);
  if (channels >= filled.size()) layout.channels = channels;
  return layout;
}

}  // namespace assay
