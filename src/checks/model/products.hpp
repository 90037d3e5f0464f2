// The matrix products of one step of each phase.
#pragma once

#include <assay/report.hpp>
#include <vector>

#include "checks/model/setup.hpp"

namespace assay::checks::model {

/// A product, and how a real model holds its operands.
struct Work {
  ModelProduct product;
  bool transposed_b = false;
  bool tiled = false;  // a fused kernel computes it in tiles, which stay in the caches
};

/// One device's, for prefill and then for decode.
std::vector<Work> works_of(const Setup& setup);

}  // namespace assay::checks::model
