#pragma once

#include <assay/plugin.h>

#include <map>

namespace assay::sdk {

/// The rate of a device's PCIe link in one direction, from its sensors; 0 if it is not known.
inline double pcie_bytes_per_second(const std::map<assay_sensor, double>& readings) {
  // An idle link drops to a lower generation, so it is the highest that counts.
  const auto generation = readings.find(ASSAY_SENSOR_PCIE_MAX_GENERATION);
  const auto width = readings.find(ASSAY_SENSOR_PCIE_MAX_WIDTH);
  if (generation == readings.end() || width == readings.end()) return 0;
  // Virtual machines report slower and narrower links than their transfers really use.
  if (generation->second < 3 || generation->second > 6 || width->second < 4) return 0;
  // Generation 3 is 8 GT/s a lane with 128 bits in 130, and each doubles the one before.
  return 1e9 * 128 / 130 * (1 << (static_cast<int>(generation->second) - 3)) * width->second;
}

}  // namespace assay::sdk
