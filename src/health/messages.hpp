// What the messages of the kernel and its drivers mean.
#pragma once

#include <assay/report.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace assay::health {

struct Message {
  enum class Meaning {
    kFault,
    kBoot,
    kDriverLoaded,  // NVIDIA's
    kRecovered,     // the subject, from faults of this kind's driver
    kNamesGpu,      // the next serial number is the subject's
    kSerial         // it is in `subject`
  };
  Meaning meaning = Meaning::kFault;
  FaultKind kind = FaultKind::kXid;
  std::string subject{};
  bool fatal = false;
  std::uint32_t number = 0;
  std::uint64_t count = 1;  // some messages report several errors
};

/// Absent for the many that say nothing about faults. A message is known by how it starts, since
/// the rest may hold text that a user chose, such as the name of a process.
std::optional<Message> classify(std::string_view text);

}  // namespace assay::health
