#include "host/cpu_clock.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/text.hpp"

namespace assay {
namespace {

Path cpu_folder(const Path& root, int cpu) {
  return root / "sys/devices/system/cpu" / ("cpu" + std::to_string(cpu));
}

/// Firmware leaves some of these at 0, or gives them in the wrong unit.
std::optional<double> hertz_in(const Path& file, double unit = 1e3) {
  const double hertz = unit * static_cast<double>(leading_number(read_text(file)).value_or(0));
  return hertz >= 1e8 && hertz <= 1e10 ? std::optional(hertz) : std::nullopt;
}

void describe_policy(const Path& policy, Host& host) {
  const auto text = [&](const char* file) { return std::string(trim(read_text(policy / file))); };
  if (text("scaling_governor").empty()) return;
  host.governor = text("scaling_governor");
  host.clock_max_hertz = hertz_in(policy / "cpuinfo_max_freq");
  // acpi-cpufreq lists its steps from the highest. AMD's boost is above them, and no policy has it.
  if (text("scaling_driver") == "acpi-cpufreq")
    tighten(host.clock_max_hertz, hertz_in(policy / "scaling_available_frequencies"));
  // Where the CPU picks its own clock, "powersave" still reaches the top; elsewhere it stays
  // lowest.
  const bool self_steering =
      text("scaling_driver") == "intel_pstate" || text("scaling_driver").ends_with("-epp");
  const bool lowest = host.governor == "powersave" && !self_steering;
  host.clock_limit_hertz = hertz_in(policy / (lowest ? "scaling_min_freq" : "scaling_max_freq"));
}

/// As in "Intel(R) Xeon(R) Gold 6148 CPU @ 2.40GHz".
std::optional<double> hertz_in_name(const std::string& model) {
  const std::size_t at = model.rfind("@ ");
  if (at == std::string::npos || !model.ends_with("GHz")) return std::nullopt;
  const std::vector<std::string> parts = split(model.substr(at + 1), '.');
  if (parts.size() != 2 || parts[1].size() != 5) return std::nullopt;
  const std::uint64_t hundredths = leading_number(parts[0] + parts[1]).value_or(0);
  return hundredths > 0 ? std::optional(1e7 * static_cast<double>(hundredths)) : std::nullopt;
}

}  // namespace

void describe_clock(const Path& root, const CpuList& allowed, Host& host) {
  describe_policy(cpu_folder(root, allowed[0]) / "cpufreq", host);
  // One CPU of each kind is enough, and the firmware can take milliseconds to answer.
  CpuList cpus{allowed[0]};
  for (const CpuList& kind : host.cpu_kinds) {
    const auto own = std::find_first_of(kind.begin(), kind.end(), allowed.begin(), allowed.end());
    if (own != kind.end()) cpus.push_back(*own);
  }
  // The kernel's figure comes first, since it follows a lower power profile that the BIOS has set.
  std::optional<double> base;
  for (const int cpu : cpus) {
    const Path folder = cpu_folder(root, cpu);
    const auto own = hertz_in(folder / "cpufreq/base_frequency");
    tighten(base, own ? own : hertz_in(folder / "acpi_cppc/nominal_freq", 1e6));
  }
  if (!base) base = hertz_in_name(host.cpu_model.value_or(""));
  if (base) host.base_clock_hertz = base;
}

}  // namespace assay
