// How far rounding may take an element of a product of random data from its true value.
#pragma once

#include <cmath>
#include <cstdint>

#include "verify/gemm_inputs.hpp"

namespace assay {

/// One scalar of C as the host computes it.
struct Dot {
  double sum = 0;
  double magnitude = 0, squares = 0;  // the sums of its terms' magnitudes and squares
  std::uint64_t whole = 0;            // the sum modulo 2^64, if the inputs are whole numbers

  void add(double a, double b) {
    sum += a * b;
    magnitude += std::abs(a * b);
    squares += a * b * a * b;
    whole += static_cast<std::uint64_t>(static_cast<std::int64_t>(a)) *
             static_cast<std::uint64_t>(static_cast<std::int64_t>(b));
  }
};

/// A healthy device exceeds this in fewer than one element in 10^18. docs/method.md has the model.
double error_bound(const Precision& precision, std::uint64_t k, const Dot& dot);

}  // namespace assay
