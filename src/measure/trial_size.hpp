// The smaller version of a product on which engines are tried.
#pragma once

#include <cstddef>

#include "measure/gemm_problem.hpp"

namespace assay {

/// It has the same type and storage. If the product is thin, it also meets the same cache, since
/// the engine that is fastest from a cache is often not the fastest from memory.
GemmSpec trial_version(const CheckContext& context, GemmSpec spec, std::size_t engines);

inline TrialKey trial_key(const GemmSpec& spec) {
  return {spec.dtype, spec.shape, spec.batch, spec.transposed_a, spec.transposed_b};
}

}  // namespace assay
