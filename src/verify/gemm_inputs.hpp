// The inputs of a GEMM's passes.
#pragma once

#include <assay/plugin.h>

#include <assay/plan.hpp>
#include <vector>

namespace assay {

/// The arithmetic that an engine claims.
struct Precision {
  Dtype dtype;
  assay_format input, output;
  int accumulator_bits;
};

struct GemmInputs {
  assay_pattern a, b;
  /// The inputs are integers, so the whole product can be checked with no tolerance.
  bool exact;
};

/// Integers that are small and sparse enough for every partial sum to be exact in any order.
GemmInputs exact_inputs(const Precision& precision, std::uint64_t k, std::uint64_t seed);

/// Two more exact products, in which first B and then A uses every bit of its significand. Each
/// element has a single term. None for the types whose `exact_inputs` use every bit.
std::vector<GemmInputs> full_width_inputs(const Precision& precision, std::uint64_t k,
                                          std::uint64_t seed);

/// Dense random data, as it is timed, scaled so that no sum overflows.
GemmInputs random_inputs(const Precision& precision, std::uint64_t k, std::uint64_t seed);

/// No element of the product of `random_inputs` is larger.
double largest_output(const Precision& precision, std::uint64_t k);

/// The root mean square of that product's elements, for a floating-point type.
double typical_output(const Precision& precision, std::uint64_t k);

}  // namespace assay
