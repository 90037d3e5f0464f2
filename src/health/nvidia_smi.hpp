// Reading the saved output of `nvidia-smi -q` and of `nvidia-smi -q -x`.
#pragma once

#include <assay/report.hpp>

#include "core/sizes.hpp"

namespace assay::health {

inline constexpr std::size_t kLargestSmiFile = 16 * kMiB;

/// Adds a part for each GPU. Throws PlanError with the cause; the caller adds the file's name.
void read_nvidia_smi(std::string text, Health& health);

}  // namespace assay::health
