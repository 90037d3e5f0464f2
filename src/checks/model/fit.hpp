// Whether a model's weights and its key-value cache fit in a device's memory.
#pragma once

#include <assay/report.hpp>

#include "checks/model/setup.hpp"

namespace assay::checks::model {

/// One device's weights and cache together.
std::uint64_t needed_bytes(const Setup& setup);

/// An entry with only its figures about memory.
ModelDevice fit_of(const Setup& setup, std::uint64_t free_bytes);

}  // namespace assay::checks::model
