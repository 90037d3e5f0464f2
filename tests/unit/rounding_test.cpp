// The inputs and the bounds of a product's checks, against models of other machines' arithmetic.
#include "verify/rounding.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <utility>

#include "support/property.hpp"
#include "verify/seeded.hpp"

namespace assay {
namespace {

double truncated(double value, int bits) {
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  return std::ldexp(std::trunc(std::ldexp(fraction, bits)), exponent - bits);
}

TEST(Rounding, AMatrixUnitThatTruncatesEveryAdditionStaysInBoundsAtGpuSizes) {
  constexpr std::uint64_t kLength = 40960;
  struct Row {
    Precision precision;
    std::uint64_t promoted_after;
    double most;  // of a typical element
  };
  for (const auto& [precision, promoted_after, most] :
       {Row{{Dtype::kFp16, ASSAY_FORMAT_F16, ASSAY_FORMAT_F16, 23}, kLength, 0.08},
        Row{{Dtype::kTf32, ASSAY_FORMAT_F32, ASSAY_FORMAT_F32, 23}, kLength, 0.1},
        Row{{Dtype::kFp8, ASSAY_FORMAT_E4M3, ASSAY_FORMAT_BF16, 14}, 256, 0.4}}) {
    const GemmInputs inputs = random_inputs(precision, kLength, 3);
    const assay_matrix lines{.rows = 8, .cols = kLength, .format = precision.input};
    const Seeded a{lines, inputs.a}, b{lines, inputs.b};
    for (std::uint64_t row = 0; row < lines.rows; ++row) {
      Dot dot;
      double total = 0, sum = 0;
      for (std::uint64_t p = 0; p < kLength; ++p) {
        dot.add(a.value(row, p), b.value(row, p));
        const double term = truncated(a.value(row, p), 11) * truncated(b.value(row, p), 11);
        sum = truncated(sum + term, precision.accumulator_bits);
        if ((p + 1) % promoted_after == 0) total = truncated(total + std::exchange(sum, 0), 23);
      }
      const double bound = error_bound(precision, kLength, dot);
      const double stored = sdk::decode(precision.output, sdk::encode(precision.output, total));
      EXPECT_LT(std::abs(stored - dot.sum), bound);
      EXPECT_LT(bound, most * typical_output(precision, kLength));
    }
  }
}

TEST(FullWidthInputs, AreExactEvenWithThreeMultiplicationsForAComplexProduct) {
  testing::for_all([] {
    const std::uint64_t k = *rc::gen::inRange(1, 12), n = *rc::gen::inRange(1, 12);
    const Precision precision{Dtype::kC64, ASSAY_FORMAT_F32, ASSAY_FORMAT_F32, 24};
    for (const GemmInputs& inputs : full_width_inputs(precision, k, 5)) {
      const Seeded a{{.rows = 8, .cols = 2 * k, .format = ASSAY_FORMAT_F32}, inputs.a};
      const Seeded b{{.rows = k, .cols = 2 * n, .format = ASSAY_FORMAT_F32}, inputs.b};
      for (std::uint64_t at = 0; at < 8 * n; ++at) {
        // The third multiplication is of the sums of the parts. One term cannot be rounded.
        int terms = 0;
        for (std::uint64_t p = 0; p < k; ++p) {
          const auto parts = [](const Seeded& of, std::uint64_t row, std::uint64_t col) {
            return (of.bits(row, 2 * col) != 0 ? 1 : 0) + (of.bits(row, 2 * col + 1) != 0 ? 1 : 0);
          };
          terms += parts(a, at / n, p) * parts(b, p, at % n);
        }
        RC_ASSERT(terms <= 1);
      }
    }
  });
}

}  // namespace
}  // namespace assay
