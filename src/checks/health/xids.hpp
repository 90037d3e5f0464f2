// What each of NVIDIA's Xid errors means, and what to do about it.
#pragma once

#include <cstdint>

namespace assay::checks::health {

enum class XidAction {
  kProgram,  // a program caused it
  kNone,     // it only informs
  kWatch,    // the GPU goes on working
  kByText,   // the message says whether it needs a reset
  kReset,
  kReboot,
  kCables,
  kReturn
};

struct Xid {
  std::uint32_t first, last;
  XidAction action;
  const char* meaning;
};

/// One that is not in the table is to be watched.
Xid xid_numbered(std::uint32_t number);

}  // namespace assay::checks::health
