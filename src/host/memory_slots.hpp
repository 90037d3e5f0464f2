// The memory slots, as the firmware or the memory controller lists them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "host/files.hpp"

namespace assay {

/// Numbers that are not known are 0.
struct MemorySlot {
  std::string name, bank;
  std::uint64_t bytes = 0;                          // 0 if it is empty, or holds no ordinary memory
  std::uint64_t rated_speed = 0, actual_speed = 0;  // in MT/s
};

/// From the raw SMBIOS table, which only root may read.
std::vector<MemorySlot> slots_in_smbios(std::string_view table);
/// From the copy that udev keeps for all users, since systemd 248.
std::vector<MemorySlot> slots_in_udev(std::string_view properties);
/// EDAC lists only the slots that are filled, and gives no speeds.
std::vector<MemorySlot> slots_in_edac(const Path& root);

}  // namespace assay
