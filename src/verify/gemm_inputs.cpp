#include "verify/gemm_inputs.hpp"

#include <algorithm>
#include <assay/sdk/scalar.hpp>
#include <cmath>
#include <numbers>

#include "core/sizes.hpp"
#include "model/dtype.hpp"
#include "verify/seeded.hpp"

namespace assay {
namespace {

int significand_bits(assay_format format) { return sdk::traits_of(format).fraction_bits + 1; }

/// The products in one real part of an element.
double terms_of(const Precision& precision, std::uint64_t k) {
  return static_cast<double>(k * parts_of(precision.dtype));
}

/// How often the inputs are halved. Only fp16 has so narrow a range as to need it.
int halvings(const Precision& precision, std::uint64_t k) {
  const double range = std::ldexp(1.0, sdk::traits_of(precision.output).exponent_bias - 1);
  int count = 0;
  while (std::ldexp(terms_of(precision, k), -2 * count) > range) ++count;
  return count;
}

}  // namespace

GemmInputs exact_inputs(const Precision& precision, std::uint64_t k, std::uint64_t seed) {
  const DtypeInfo& info = info_of(precision.dtype);
  GemmInputs inputs{make_pattern(ASSAY_PATTERN_UNIFORM, seed, Stream::kExactA),
                    make_pattern(ASSAY_PATTERN_UNIFORM, seed, Stream::kExactB), true};
  if (info.arithmetic == Arithmetic::kInteger) return inputs;  // exact modulo 2^bits at any size
  inputs.a.kind = ASSAY_PATTERN_INTEGERS;
  if (info.arithmetic == Arithmetic::kBoolean) {
    // With a single 1 in each row of A, the OR is the sum.
    inputs.a.parameter = 1;
    inputs.a.spacing = k;
    return inputs;
  }
  const std::uint64_t parts = parts_of(precision.dtype);
  // A library may add a complex number's parts before it multiplies, which takes two more bits.
  const std::uint64_t limit = (std::uint64_t{1} << std::min(precision.accumulator_bits,
                                                            significand_bits(precision.output))) /
                              (parts * parts);
  const std::uint64_t widest = std::uint64_t{1} << std::min(info.input_bits, 30);
  inputs.a.spacing = (k * parts + limit - 1) / limit;
  const std::uint64_t terms = (k * parts + inputs.a.spacing - 1) / inputs.a.spacing;
  const std::uint64_t largest_product = limit / terms;
  const auto root = static_cast<std::uint64_t>(std::sqrt(static_cast<double>(largest_product)));
  inputs.a.parameter = std::clamp<std::uint64_t>(root, 1, widest);
  inputs.b.kind = ASSAY_PATTERN_INTEGERS;
  inputs.b.parameter = std::min(largest_product / inputs.a.parameter, widest);
  return inputs;
}

std::vector<GemmInputs> full_width_inputs(const Precision& precision, std::uint64_t k,
                                          std::uint64_t seed) {
  if (!is_floating(precision.dtype)) return {};
  const auto integers = [seed](Stream stream, std::uint64_t most, std::uint64_t spacing) {
    assay_pattern pattern = make_pattern(ASSAY_PATTERN_INTEGERS, seed, stream, most);
    pattern.spacing = spacing;
    return pattern;
  };
  const std::uint64_t widest = std::uint64_t{1} << info_of(precision.dtype).input_bits;
  const std::uint64_t parts = parts_of(precision.dtype);
  // A library may add a complex number's parts before it multiplies, so one of them is zero. A
  // column of B has its two parts in neighbouring rows, of which A meets only one.
  return {{integers(Stream::kExactA, 1, k * parts), integers(Stream::kExactB, widest, parts), true},
          {integers(Stream::kExactA, widest, parts * parts),
           integers(Stream::kExactB, 1, round_up(k, parts)), true}};
}

GemmInputs random_inputs(const Precision& precision, std::uint64_t k, std::uint64_t seed) {
  assay_pattern_kind kind = ASSAY_PATTERN_UNIFORM;
  std::uint64_t parameter = 0;
  if (precision.dtype == Dtype::kBool) {
    // At this density half of the answers are true; dense inputs would make them all true.
    kind = ASSAY_PATTERN_SPARSE;
    parameter =
        static_cast<std::uint64_t>(0x1p32 * std::sqrt(std::numbers::ln2 / terms_of(precision, k)));
  } else if (is_floating(precision.dtype)) {
    parameter = halvings(precision, k);
  }
  return {make_pattern(kind, seed, Stream::kA, parameter),
          make_pattern(kind, seed, Stream::kB, parameter),
          info_of(precision.dtype).arithmetic == Arithmetic::kInteger};
}

double largest_output(const Precision& precision, std::uint64_t k) {
  if (precision.dtype == Dtype::kBool) return 1;
  return 2 * std::ldexp(terms_of(precision, k), -2 * halvings(precision, k));  // 2: for rounding up
}

double typical_output(const Precision& precision, std::uint64_t k) {
  return std::ldexp(std::sqrt(terms_of(precision, k)) / 3, -2 * halvings(precision, k));
}

}  // namespace assay
