#include "health/messages.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "health/scan.hpp"

namespace assay::health {
namespace {

using Meaning = Message::Meaning;
using Known = std::optional<Message>;

constexpr std::uint32_t kRecoveryActionXid = 154;

Message fault(FaultKind kind, std::string subject = "", bool fatal = false) {
  return {Meaning::kFault, kind, std::move(subject), fatal};
}

Known counted_fault(FaultKind kind, std::string subject, bool fatal, std::uint64_t count) {
  if (count == 0) return std::nullopt;
  return Message{Meaning::kFault, kind, std::move(subject),
                 fatal,           0,    std::min<std::uint64_t>(count, UINT32_MAX)};
}

/// After "Xid (" or "SXid (": "PCI:0000:3b:00 GPU-I:01): 79, pid=1, name=x, ...".
Known xid_message(FaultKind kind, std::string_view text) {
  take(text, "PCI:");
  auto address = take_pci_address(text);
  const auto number = take_through(text, "): ") ? take_number(text) : std::nullopt;
  if (!address || !number || *number > UINT32_MAX) return std::nullopt;
  Message message = fault(kind, std::move(*address));
  message.number = static_cast<std::uint32_t>(*number);
  if (kind == FaultKind::kSwitchXid) {
    // Further lines with the same number give the details of either kind.
    message.fatal = text.starts_with(", Fatal");
    return message.fatal || text.starts_with(", Non-fatal") ? Known(message) : std::nullopt;
  }
  if (message.number == kRecoveryActionXid) {
    if (text.ends_with("(None)")) return Message{Meaning::kRecovered, kind, message.subject};
    message.fatal = text.ends_with("Required)") || text.ends_with("Reset)");
  } else if (message.number >= 144 && message.number <= 150) {
    message.fatal = has(text, " Fatal ") && !has(text, " Nonfatal ");
  }
  return message;
}

/// After "NVRM: ".
Known nvidia_message(std::string_view text) {
  if (take(text, "Xid (")) return xid_message(FaultKind::kXid, text);
  if (text.starts_with("loading NVIDIA")) return Message{Meaning::kDriverLoaded};
  if (take(text, "GPU Board Serial Number: "))
    return Message{Meaning::kSerial, {}, std::string(text.substr(0, 64))};
  // A message of three lines, which /dev/kmsg gives as one, starts with "The NVIDIA GPU ADDRESS".
  const bool names_gpu = take(text, "The NVIDIA GPU ") || take(text, "GPU at PCI:") ||
                         take(text, "GPU at ") || take(text, "GPU ");
  const std::string address = names_gpu ? take_pci_address(text).value_or("") : "";
  if (has(text, "fallen off the bus")) return fault(FaultKind::kOffBus, address, true);
  if (has(text, "RmInitAdapter failed")) return fault(FaultKind::kInitFailed, address, true);
  return address.empty() ? Known() : Message{Meaning::kNamesGpu, {}, address};
}

/// The number that ends where `words` start.
std::optional<std::uint64_t> number_before(std::string_view text, std::string_view words) {
  const std::size_t end = text.find(words);
  if (end == std::string_view::npos) return std::nullopt;
  std::size_t start = end;
  while (start > 0 && is_digit(text[start - 1])) --start;
  text.remove_prefix(start);
  return take_number(text);
}

Known amdgpu_message(const std::string& address, std::string_view text) {
  if (has(text, "GPU reset begin")) return fault(FaultKind::kAmdReset, address);
  if (has(text, "GPU reset(") && text.ends_with("succeeded!"))
    return Message{Meaning::kRecovered, FaultKind::kAmdReset, address};
  if ((has(text, "GPU reset(") && has(text, ") failed")) || has(text, "ASIC reset failed"))
    return fault(FaultKind::kAmdReset, address, true);
  if (has(text, "uncorrectable hardware error("))
    return fault(FaultKind::kAmdUncorrected, address, true);
  if (!has(text, "hardware errors detected") || has(text, "in total")) return std::nullopt;
  for (const char* words : {" new uncorrectable", " uncorrectable"}) {
    if (const auto count = number_before(text, words))
      return counted_fault(FaultKind::kAmdUncorrected, address, true, *count);
  }
  for (const char* words : {" new correctable", " correctable"}) {
    if (const auto count = number_before(text, words))
      return counted_fault(FaultKind::kAmdCorrected, address, false, *count);
  }
  return std::nullopt;
}

Known mlx5_message(const std::string& address, std::string_view text) {
  if (has(text, "health recovery succeeded"))
    return Message{Meaning::kRecovered, FaultKind::kAdapter, address};
  if (has(text, "device's health compromised") || has(text, "health recovery failed") ||
      (has(text, "Fatal error ") && text.ends_with(" detected")))
    return fault(FaultKind::kAdapter, address, true);
  if (has(text, "Health issue observed") || has(text, "High temperature") ||
      has(text, "Detected insufficient power") || has(text, "timeout. Will cause a leak"))
    return fault(FaultKind::kAdapter, address);
  return std::nullopt;
}

/// "DRIVER ADDRESS: text", as every PCI driver writes it.
Known device_message(std::string_view text) {
  const std::string_view driver = text.substr(0, text.find(' '));
  text.remove_prefix(std::min(text.size(), driver.size() + 1));
  const bool matters =
      driver == "amdgpu" || driver == "mlx5_core" || has(text, "PCIe Bus") || has(text, "AER: ");
  const auto address = matters ? take_pci_address(text) : std::nullopt;
  if (!address || !take(text, ": ")) return std::nullopt;
  take(text, "AER: ");
  // Linux 6.8 changed "Corrected" and "Uncorrected" to "Correctable" and "Uncorrectable".
  if (take(text, "PCIe Bus Error: severity=")) {
    return text.starts_with("Correct")
               ? fault(FaultKind::kPcieCorrected, *address)
               : fault(FaultKind::kPcieUncorrected, *address, has(text, "(Fatal)"));
  }
  if (lower(text.substr(0, 26)) == "device recovery successful")
    return Message{Meaning::kRecovered, FaultKind::kPcieUncorrected, *address};
  if (driver == "amdgpu") return amdgpu_message(*address, text);
  return driver == "mlx5_core" ? mlx5_message(*address, text) : std::nullopt;
}

/// After "EDAC MC": "0: 1 CE memory read error on LABEL (channel:1 ...".
Known edac_message(std::string_view text) {
  const auto count = take_number(text) && take(text, ": ") ? take_number(text) : std::nullopt;
  const bool corrected = take(text, " CE");
  if (!count || !(corrected || take(text, " UE"))) return std::nullopt;
  text = text.substr(0, text.find(" ("));
  const std::string label(take_through(text, " on ") ? text.substr(0, 80) : "");
  return counted_fault(corrected ? FaultKind::kMemoryCorrected : FaultKind::kMemoryUncorrected,
                       label, !corrected, *count);
}

/// After "[Hardware Error]: ". What the kernel finds by polling, or in the firmware's boot record,
/// may be left from before the boot, and is not taken as fatal.
Known machine_check_message(std::string_view text, bool from_firmware) {
  if (take(text, "CPU ")) {
    const auto cpu = take_number(text);
    const bool exception = take(text, ": Machine Check Exception");
    const auto status = take_through(text, " Bank ") && take_through(text, ": ")
                            ? take_number(text, 16)
                            : std::nullopt;
    if (!cpu || !status) return std::nullopt;
    const bool uncorrected = (*status >> 61 & 1) != 0;  // MCi_STATUS.UC
    return fault(uncorrected ? FaultKind::kCpuUncorrected : FaultKind::kCpuCorrected,
                 std::to_string(*cpu), uncorrected && exception);
  }
  if (take(text, "event severity: ")) {
    if (text == "corrected") return fault(FaultKind::kCpuCorrected);
    if (text != "fatal" && text != "recoverable") return std::nullopt;
    return fault(FaultKind::kCpuUncorrected, "", text == "fatal" && from_firmware);
  }
  if (text.starts_with("Machine check events logged") || text.starts_with("Corrected error"))
    return fault(FaultKind::kCpuCorrected);
  if (text.starts_with("Uncorrected, software")) return fault(FaultKind::kCpuUncorrected, "", true);
  if (text.starts_with("Deferred error") || text.starts_with("System Fatal error"))
    return fault(FaultKind::kCpuUncorrected);
  return std::nullopt;
}

}  // namespace

Known classify(std::string_view text) {
  if (take(text, "NVRM: ")) return nvidia_message(text);
  if (text.starts_with("nvidia-nvswitch"))
    return take_through(text, ": SXid (") ? xid_message(FaultKind::kSwitchXid, text) : Known();
  if (take(text, "EDAC MC")) return edac_message(text);
  if (text.starts_with("Linux version ") || text.starts_with("-- Boot ") || text == "-- Reboot --")
    return Message{Meaning::kBoot};
  if (text.starts_with("Out of memory: Kill") ||
      text.starts_with("Memory cgroup out of memory: Kill"))
    return fault(FaultKind::kOomKill);
  take(text, "mce: ");
  if (text.starts_with("Uncorrected hardware memory error"))
    return fault(FaultKind::kMemoryUncorrected, "", true);
  const bool from_firmware = text.starts_with('{') && take_through(text, "}");
  if (take(text, "[Hardware Error]: ")) return machine_check_message(text, from_firmware);
  return device_message(text);
}

}  // namespace assay::health
