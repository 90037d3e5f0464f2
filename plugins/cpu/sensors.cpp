#include "sensors.hpp"

#include <algorithm>
#include <chrono>
#include <fstream>
#include <string>
#include <string_view>
#include <utility>

namespace assay::cpu {
namespace {

using Path = std::filesystem::path;
using Paths = std::vector<Path>;
using Figure = std::optional<double>;

template <class Value>
std::optional<Value> read_file(const Path& file) {
  Value value{};
  if (std::ifstream(file) >> value) return value;
  return std::nullopt;
}

std::string word_in(const Path& file) { return read_file<std::string>(file).value_or(""); }

Paths entries_of(const Path& folder, std::string_view prefix) {
  Paths entries;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->path().filename().string().starts_with(prefix)) entries.push_back(entry->path());
  }
  return entries;
}

/// Nothing unless every folder has the file, since part of a sum would mislead.
Figure sum_of(const Paths& folders, const char* file, double scale = 1) {
  if (folders.empty()) return std::nullopt;
  double sum = 0;
  for (const Path& folder : folders) {
    const Figure value = read_file<double>(folder / file);
    if (!value) return std::nullopt;
    sum += *value;
  }
  return sum * scale;
}

/// A few CPUs from all over the machine. The step is odd, since some machines number the CPUs of
/// two sockets in turn.
Paths sample_of(const Path& sys, const std::vector<int>& cpus) {
  constexpr std::size_t kMostCpusRead = 8;
  const std::size_t step = cpus.size() / kMostCpusRead | 1;
  Paths folders;
  for (std::size_t i = 0; i < std::min(cpus.size(), kMostCpusRead); ++i) {
    const int cpu = cpus[i * step % cpus.size()];
    folders.push_back(sys / "devices/system/cpu" / ("cpu" + std::to_string(cpu)));
  }
  return folders;
}

/// Before Linux 5.19, each read interrupts that CPU, and may then sleep for 10 ms.
Figure mean_clock_hertz(const Paths& cpus) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(5);
  double sum = 0, count = 0;
  for (const Path& cpu : cpus) {
    const Figure kilohertz = read_file<double>(cpu / "cpufreq/scaling_cur_freq");
    if (!kilohertz) return std::nullopt;
    sum += 1e3 * *kilohertz;
    if (++count >= 2 && std::chrono::steady_clock::now() > deadline) break;
  }
  return count > 0 ? Figure(sum / count) : std::nullopt;
}

/// The other RAPL zones are parts of a package, or count it a second time.
Paths packages_of(const Path& sys) {
  Paths zones = entries_of(sys / "class/powercap", "intel-rapl:");
  std::erase_if(zones,
                [](const Path& zone) { return !word_in(zone / "name").starts_with("package"); });
  return zones;
}

/// Of the hottest package.
Figure temperature_celsius(const Path& sys) {
  Figure hottest;
  for (const Path& chip : entries_of(sys / "class/hwmon", "hwmon")) {
    const std::string name = word_in(chip / "name");
    if (name != "coretemp" && name != "k10temp" && name != "zenpower" && name != "cpu_thermal") {
      continue;
    }
    // Where AMD reports Tdie, the first input is a fan-control value up to 27 degrees higher.
    const char* input = word_in(chip / "temp2_label") == "Tdie" ? "temp2_input" : "temp1_input";
    hottest = std::max(hottest, sum_of({chip}, input, 1e-3));
  }
  return hottest;
}

}  // namespace

Sensors::Sensors(const std::filesystem::path& root, const std::vector<int>& cpus)
    : sys_(root / "sys"), cpus_(sample_of(sys_, cpus)) {}

Readings Sensors::read(double now_seconds) {
  Readings readings;
  const auto add = [&](assay_sensor sensor, Figure value) {
    if (value) readings[sensor] = *value;
  };
  const Paths controllers = entries_of(sys_ / "devices/system/edac/mc", "mc");
  const Figure limit = sum_of(packages_of(sys_), "constraint_0_power_limit_uw", 1e-6);
  add(ASSAY_SENSOR_TEMPERATURE_CELSIUS, temperature_celsius(sys_));
  add(ASSAY_SENSOR_POWER_WATTS, power_watts(now_seconds));
  if (limit > 0.0) add(ASSAY_SENSOR_POWER_LIMIT_WATTS, limit);
  add(ASSAY_SENSOR_CLOCK_HERTZ, mean_clock_hertz(cpus_));
  read_throttling(now_seconds, readings);
  add(ASSAY_SENSOR_ECC_CORRECTED, sum_of(controllers, "ce_count"));
  add(ASSAY_SENSOR_ECC_UNCORRECTED, sum_of(controllers, "ue_count"));
  return readings;
}

Figure Sensors::power_watts(double now_seconds) {
  // The counters step about once a millisecond.
  constexpr double kShortestSeconds = 0.02;
  // They wrap after a few minutes at full power, so a longer gap may hide a wrap-around.
  constexpr double kLongestSeconds = 60;
  const double seconds = now_seconds - energy_read_seconds_;
  if (!energy_microjoules_.empty() && seconds < kShortestSeconds) return std::nullopt;
  energy_read_seconds_ = now_seconds;
  const auto before = std::exchange(energy_microjoules_, {});
  double used = 0;
  bool known = !before.empty() && seconds <= kLongestSeconds;
  for (const Path& package : packages_of(sys_)) {
    const Figure energy = read_file<double>(package / "energy_uj");
    if (energy) energy_microjoules_[package] = *energy;
    known = known && energy && before.contains(package);
    if (!known) continue;
    used += *energy - before.at(package);
    if (*energy < before.at(package)) {
      const Figure range = read_file<double>(package / "max_energy_range_uj");
      known = range.has_value();
      used += range.value_or(0);
    }
  }
  if (!known || used <= 0) return std::nullopt;
  return used * 1e-6 / seconds;
}

// A healthy CPU touches its limit for a moment when its load starts, so the time counts. Linux has
// kept that since 5.5. Before, there is only the number of interrupts.
void Sensors::read_throttling(double now_seconds, Readings& readings) {
  constexpr double kLeastShare = 0.05;
  Figure seconds;
  for (const Path& cpu : cpus_) {
    for (const char* name : {"core_throttle_total_time_ms", "package_throttle_total_time_ms"}) {
      const Path file = cpu / "thermal_throttle" / name;
      const Figure total = read_file<double>(file);
      if (!total) continue;
      double& before = throttled_milliseconds_.try_emplace(file, *total).first->second;
      seconds = std::max(seconds.value_or(0), 1e-3 * (*total - std::exchange(before, *total)));
    }
  }
  const Figure since = std::exchange(throttle_read_seconds_, now_seconds);
  if (seconds) {
    readings[ASSAY_SENSOR_THROTTLED_SECONDS] = throttled_seconds_ += *seconds;
    if (!since) return;
    const bool lasted = *seconds > kLeastShare * (now_seconds - *since);
    readings[ASSAY_SENSOR_THROTTLE] = lasted ? ASSAY_THROTTLE_HARDWARE_THERMAL : 0;
    return;
  }
  const Figure events = sum_of(cpus_, "thermal_throttle/core_throttle_count");
  const Figure before = std::exchange(throttle_events_, events);
  if (events && before)
    readings[ASSAY_SENSOR_THROTTLE] = *events > *before ? ASSAY_THROTTLE_HARDWARE_THERMAL : 0;
}

}  // namespace assay::cpu
