// Gives a CPU's results the figures of its specification, which no measurement can lower.
#pragma once

#include <assay/plugin.h>

#include <assay/report.hpp>

namespace assay {

/// For a product. `cores` is a ceiling with the cores' clock and work per cycle; without those,
/// nothing is recorded.
void record_compute_specification(const Host& host, const Device& device,
                                  const assay_ceiling& cores, Result& result);

/// For a pass over memory that reads at least half of its bytes, once it has its level.
void record_memory_specification(const Host& host, Result& result);

}  // namespace assay
