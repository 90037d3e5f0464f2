// The memory modules against what the CPU is made for.
#include <fmt/format.h>

#include <algorithm>

#include "checks/memory/memory.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "model/cpu_specification.hpp"
#include "model/findings.hpp"

namespace assay {
namespace {

/// Firmware rounds one speed to 2933 or 2934 MT/s.
constexpr double kSameSpeed = 0.98;
/// More than one step down, which the CPU's own model could explain.
constexpr double kFarSlower = 0.85;

std::string speed_text(double speed) { return fmt::format("{:.0f} MT/s", speed / 1e6); }

std::string empty_channels_evidence(const MemoryLayout& layout) {
  if (!layout.channels || !layout.filled_channels || *layout.filled_channels >= *layout.channels)
    return "";
  return fmt::format(
      "Only {} of the {} memory channels have a module, so the memory can reach {} of the "
      "bandwidth that the CPU is made for.{}",
      *layout.filled_channels, *layout.channels,
      format_percent(static_cast<double>(*layout.filled_channels) / *layout.channels),
      layout.empty_channels.empty() ? "" : " Empty: " + join(layout.empty_channels) + ".");
}

/// A speed under the modules' rating is normal: the CPU's model or a second module sets it.
std::string slow_modules_evidence(const Host& host, const MemoryLayout& layout) {
  if (!layout.speed || !layout.lowest_rated_speed || !layout.highest_rated_speed) return "";
  const double lowest = *layout.lowest_rated_speed, highest = *layout.highest_rated_speed;
  const MemorySpecification specified = memory_specification(host);
  if (*layout.speed < kSameSpeed * specified.least_speed) {
    return fmt::format(
        "The memory runs at {}, but every {} server supports at least {}. The slowest module is "
        "rated for {}.",
        speed_text(*layout.speed), host.cpu_generation.value_or(""),
        speed_text(specified.least_speed), speed_text(lowest));
  }
  if (lowest >= kFarSlower * std::min(highest, specified.highest_speed) ||
      *layout.speed < kSameSpeed * lowest || kSameSpeed * *layout.speed > lowest)
    return "";
  return fmt::format(
      "The memory runs at the {} of its slowest module, but others are rated for {}.",
      speed_text(lowest), speed_text(highest));
}

}  // namespace

std::vector<Finding> judge_memory_layout(const Report& report) {
  std::vector<Finding> findings;
  const bool measured = std::any_of(report.results.begin(), report.results.end(),
                                    [](const Result& each) { return each.level == "memory"; });
  for (const Host& host : report.hosts) {
    if (!host.memory_layout || report.placement || (!host.health && !measured)) continue;
    const MemoryLayout& layout = *host.memory_layout;
    const auto add = [&](Code code, const std::string& evidence, const char* remedy) {
      if (evidence.empty()) return;
      findings.push_back(
          with_command({name_of(code), Severity::kWarn, host.name, std::nullopt, evidence,
                        std::string(remedy) + " To list the slots, as root:"},
                       "dmidecode --type 17"));
    };
    add(Code::kEmptyChannels, empty_channels_evidence(layout),
        "If the node was bought like this, use --ignore empty-channels. If not, a module has "
        "failed, or is in the wrong slot: look in the BMC's log.");
    add(Code::kUnbalancedMemory,
        layout.unbalanced ? "The memory channels hold different amounts, so part of the memory is "
                            "spread over fewer channels, and is slower."
                          : "",
        "Give every channel the same modules, and look in the BMC's log for one that has failed.");
    add(Code::kSlowDimms, slow_modules_evidence(host, layout),
        "Replace the slowest modules, or check the memory speed in the BIOS.");
  }
  return findings;
}

}  // namespace assay
