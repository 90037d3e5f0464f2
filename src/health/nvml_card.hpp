// One NVIDIA GPU's record. No query makes a CUDA context or changes a setting.
#pragma once

#include <assay/report.hpp>

#include "health/nvml_library.hpp"

namespace assay::health::nvml {

/// Sets its address, name, serial number and VBIOS, where it gives them.
void identify_card(const Library& library, Handle device, PartHealth& gpu);

/// Adds the readings, and says in `unread` which could not be had.
void read_card(const Library& library, Handle device, PartHealth& gpu, std::vector<Unread>& unread);

}  // namespace assay::health::nvml
