// What Linux tells an ordinary user about the CPUs' health.
#pragma once

#include <assay/plugin.h>

#include <filesystem>
#include <map>
#include <optional>
#include <vector>

namespace assay::cpu {

using Readings = std::map<assay_sensor, double>;

class Sensors {
 public:
  /// `root` holds sys/. Clocks and throttling are those of up to eight of `cpus`; the rest is the
  /// whole machine's.
  Sensors(const std::filesystem::path& root, const std::vector<int>& cpus);

  /// Power and throttling cover the time since the call before, so the first call has neither.
  Readings read(double now_seconds);

 private:
  std::optional<double> power_watts(double now_seconds);
  void read_throttling(double now_seconds, Readings& readings);

  std::filesystem::path sys_;
  std::vector<std::filesystem::path> cpus_;
  std::map<std::filesystem::path, double> energy_microjoules_;
  double energy_read_seconds_ = 0;
  std::map<std::filesystem::path, double> throttled_milliseconds_;
  double throttled_seconds_ = 0;
  std::optional<double> throttle_events_, throttle_read_seconds_;
};

}  // namespace assay::cpu
