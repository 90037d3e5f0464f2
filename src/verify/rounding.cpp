#include "verify/rounding.hpp"

#include <algorithm>
#include <assay/sdk/scalar.hpp>

#include "model/dtype.hpp"

namespace assay {
namespace {

// The terms have random signs, so the partial sums are a random walk in whatever order they are
// added. Each of these factors is exceeded with a probability under e^-45.

/// Independent errors, one for each term, in units of their root sum of squares.
constexpr double kIndependent = 10;
/// The partial sums' mean magnitude, in units of the terms' root sum of squares.
constexpr double kMeanOfWalk = 6;
/// Independent errors in proportion to the partial sums, in those units times sqrt(terms).
constexpr double kErrorsOfWalk = 32;

/// plugin.h says how soon a narrow accumulator must pass its sum on.
constexpr double kNarrowTerms = 256;
constexpr int kHalfBits = 11, kMatrixUnitBits = 23;

/// The error of the additions for any data. Each is off by at most a unit in the last place.
double worst_case(const Precision& precision, double terms, const Dot& dot) {
  const double unit = std::ldexp(1.0, 1 - precision.accumulator_bits) + 0x1p-53;
  return std::expm1(std::min((terms + 4) * unit, 8.0)) * dot.magnitude;
}

/// The same for random data, in units of the terms' root sum of squares.
double random_case(const Precision& precision, double terms) {
  const int bits = precision.accumulator_bits;
  if (info_of(precision.dtype).input_bits > kHalfBits || bits <= kHalfBits) {
    // Additions round to the nearest, and so do the reference's.
    return kErrorsOfWalk * std::sqrt(terms) * (std::ldexp(1.0, -bits) + 0x1p-53);
  }
  // These types may run on matrix units, which truncate, so that their errors do not cancel.
  const auto truncated = [](double count, int kept_bits) {
    return (kMeanOfWalk * count + kErrorsOfWalk * std::sqrt(count)) *
           std::ldexp(1.0, 1 - kept_bits);
  };
  const double narrow = bits < kMatrixUnitBits ? truncated(std::min(terms, kNarrowTerms), bits) : 0;
  return truncated(terms, kMatrixUnitBits) + narrow;
}

}  // namespace

double error_bound(const Precision& precision, std::uint64_t k, const Dot& dot) {
  const auto terms = static_cast<double>(k * parts_of(precision.dtype));
  const double root = std::sqrt(dot.squares);
  double error = std::min(worst_case(precision, terms, dot), random_case(precision, terms) * root);
  // tf32 drops low bits of both factors.
  if (const int bits = info_of(precision.dtype).input_bits;
      bits <= sdk::traits_of(precision.input).fraction_bits) {
    error += std::ldexp(std::min(dot.magnitude, kIndependent * root), 2 - bits);
  }
  // The output is rounded once more, and a subnormal may be flushed: at every step, where the
  // accumulator is as narrow as the output.
  const sdk::FormatTraits output = sdk::traits_of(precision.output);
  const double flushes = precision.accumulator_bits <= output.fraction_bits + 1 ? 2 * terms : 1;
  return error + std::ldexp(std::abs(dot.sum) + error, -output.fraction_bits) +
         std::ldexp(flushes, 1 - output.exponent_bias);
}

}  // namespace assay
