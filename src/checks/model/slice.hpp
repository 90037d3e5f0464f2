// What is run for one of a model's products: all or a part of it, with enough copies of its
// operands that each has left the caches before its next turn.
#pragma once

#include "checks/model/products.hpp"
#include "measure/gemm_problem.hpp"

namespace assay::checks::model {

struct SliceLimits {
  double operations, bytes;  // the most in one product
  double cycle_bytes;        // what the copies add up to
  double busy_cycle_bytes;   // the same for a product that reuses its data many times
  /// The most in one thread's tile of a fused kernel, or 0 to run such a product like the others.
  double tile_bytes;
  std::uint32_t threads;
  bool cached = false;  // the whole model fits in a cache, so it is measured there
};

/// `model_bytes` is all that the model holds on the device.
SliceLimits limits_for(const CheckContext& context, std::uint64_t model_bytes,
                       std::uint64_t room_bytes);

GemmSpec slice_of(const Work& work, Dtype dtype, const SliceLimits& limits);

}  // namespace assay::checks::model
