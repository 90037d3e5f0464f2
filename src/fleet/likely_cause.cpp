#include <fmt/format.h>

#include <algorithm>

#include "core/format.hpp"
#include "core/statistics.hpp"
#include "fleet/analysis.hpp"
#include "model/findings.hpp"

namespace assay {
namespace {

constexpr double kLowShare = 0.95;
constexpr double kHotterCelsius = 10;

double known_median(const std::vector<const Sample*>& samples, double Sample::*figure) {
  std::vector<double> known;
  for (const Sample* sample : samples) {
    if (sample->*figure > 0) known.push_back(sample->*figure);
  }
  return known.empty() ? 0 : median(std::move(known));
}

/// A finding in the host's own report that gives a cause, and not only a symptom.
const Finding* own_cause(const Node& node, const std::string& device) {
  for (const Finding& finding : node.findings) {
    const bool is_symptom = std::any_of(kFindings.begin(), kFindings.end(), [&](auto& each) {
      return each.is_symptom && finding.code == each.code;
    });
    if (finding.device.value_or(device) == device && !is_symptom) return &finding;
  }
  return nullptr;
}

std::optional<LikelyCause> from_sensors(const Sample& own, const TypicalReadings& typical) {
  const bool hot = typical.celsius > 0 && own.celsius > typical.celsius + kHotterCelsius;
  const bool slow_clock = own.clock_hertz > 0 && own.clock_hertz < kLowShare * typical.clock_hertz;
  const std::string clock =
      fmt::format("its clock was {:.0f} MHz instead of the typical {:.0f} MHz",
                  own.clock_hertz / 1e6, typical.clock_hertz / 1e6);
  if (own.cpu_share > 0 && own.cpu_share < kLowShare * typical.cpu_share) {
    return LikelyCause{
        fmt::format("its threads got {} of their CPUs' time instead of the typical {}.",
                    format_percent(own.cpu_share), format_percent(typical.cpu_share)),
        "Look for other processes or a CPU quota on the host."};
  }
  if (hot) {
    return LikelyCause{
        fmt::format("it ran at {:.0f} C instead of the typical {:.0f} C{}.", own.celsius,
                    typical.celsius, slow_clock ? ", and " + clock : ""),
        "Check the fans, the airflow and the heat sink."};
  }
  if (slow_clock)
    return LikelyCause{clock + ".", "Check its power limit, locked clocks and the governor."};
  return std::nullopt;
}

LikelyCause from_symptom(Symptom symptom) {
  if (symptom.compute && symptom.memory) {
    return {
        "arithmetic and memory are both slow, which suggests other load or a power-saving profile.",
        "Look for other processes, and compare the firmware settings with those of a healthy "
        "host."};
  }
  if (symptom.compute) {
    return {"only arithmetic is slow, which suggests a low clock.",
            "Check its power limit and its cooling."};
  }
  return {
      "only data transfers are slow, which suggests a failed memory channel or a link with too few "
      "lanes.",
      "Compare the memory modules, their speed and the PCIe links with those of a healthy host."};
}

}  // namespace

TypicalReadings typical_readings_of(const std::vector<const Sample*>& samples) {
  TypicalReadings typical{known_median(samples, &Sample::clock_hertz),
                          known_median(samples, &Sample::celsius),
                          known_median(samples, &Sample::cpu_share)};
  std::map<const std::string*, std::size_t> uses;
  for (const Sample* sample : samples) {
    if (2 * ++uses[sample->kernel] > samples.size()) typical.kernel = sample->kernel;
  }
  return typical;
}

LikelyCause likely_cause_of(const FleetAnalysis& analysis, const Node& node, const Sample& slowest,
                            const TypicalReadings& typical, Symptom symptom) {
  if (const Finding* own = own_cause(node, *slowest.device))
    return {fmt::format("{} in its own report. {}", own->code, own->evidence), own->remedy,
            own->command};
  if (const auto seen = from_sensors(slowest, typical)) return *seen;
  if (const auto drift = analysis.drift.find(&node); drift != analysis.drift.end())
    return {drift->second + ".", "Configure it like the other hosts, and measure it again."};
  if (typical.kernel != nullptr && typical.kernel != slowest.kernel && !typical.kernel->empty() &&
      !slowest.kernel->empty()) {
    return {fmt::format("its library chose the kernel '{}' instead of the typical '{}'.",
                        *slowest.kernel, *typical.kernel),
            "Compare its `assay info` with that of a healthy host."};
  }
  return from_symptom(symptom);
}

}  // namespace assay
