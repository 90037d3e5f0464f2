#pragma once

#include <algorithm>
#include <assay/report.hpp>

#include "model/result.hpp"

namespace assay {

/// The least of a GEMM's extents; 0 for other work.
inline double least_extent(const Result& result) {
  const auto extent = [&](const char* key) { return number_in(result.params, key).value_or(0); };
  return std::min({extent("m"), extent("n"), extent("k")});
}

/// One product of square matrices that are stored by rows. True for other work too.
inline bool is_plain_square(const Result& result) {
  return layout_text(result) == text_in(result.params, "m");
}

/// A product that reuses its data too little to reach the rate of large square ones: it is much
/// shorter on one side, or one of a batch of small ones. This follows from the shape alone, so that
/// slow memory cannot excuse a product from a minimum.
inline bool is_thin(const Result& result) {
  const auto extent = [&](const char* key) { return number_in(result.params, key).value_or(0); };
  const double least = least_extent(result);
  return least > 0 && least < 1024 &&
         (std::max({extent("m"), extent("n"), extent("k")}) >= 4 * least || extent("batch") > 1);
}

inline bool is_memory_bound(const Result& result) {
  return result.ceiling && result.ceiling->bound == Bound::kMemory;
}

/// Whether the work is large enough for a healthy device to come near its ceiling. Small or skinny
/// matrices are slow on any device.
inline bool fills_device(const Device& device, const Result& result) {
  if (!result.verified) return false;
  if (result.params.contains("dtype")) {
    const double threads = number_in(result.params, "threads").value_or(1);
    const double needed = device.gpu || threads > 64 ? 4096 : threads > 8 ? 2048 : 1024;
    return least_extent(result) >= needed && text_in(result.params, "op") != "tensordot";
  }
  return result.level == "memory" && result.rate && result.rate->unit == "B/s";
}

}  // namespace assay
