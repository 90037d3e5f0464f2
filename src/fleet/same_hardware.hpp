#pragma once

#include <assay/report.hpp>

namespace assay {

/// Whether a rate may be expected to be the same in both. A machine that has lost cores, memory or
/// a GPU is still the same hardware, so that the loss counts against it.
bool is_same_hardware(const Report& a, const Report& b);

/// Whether they used different numbers of threads, as containers of different sizes do.
bool has_unlike_cpu_shares(const Report& a, const Report& b);

}  // namespace assay
