#include <fmt/format.h>

#include <algorithm>
#include <assay/sdk/audit.hpp>
#include <functional>

#include "verify/evidence.hpp"
#include "verify/product.hpp"
#include "verify/spread.hpp"

namespace assay {
namespace {

using Bits = std::vector<std::uint64_t>;

constexpr std::uint64_t kWordBits = 64;

/// Row after row, `words` words each.
Bits packed(OpenDevice& device, const Seeded& seeded, std::uint64_t words) {
  Bits bits(seeded.matrix.rows * words);
  SeededReader reader(seeded);
  for (std::uint64_t row = 0; row < seeded.matrix.rows; ++row) {
    if (row % 64 == 0) device.expect(ample_seconds(static_cast<double>(seeded.matrix.cols) * 256));
    for (std::uint64_t col = 0; col < seeded.matrix.cols; ++col) {
      bits[row * words + col / kWordBits] |= reader.bits(row, col) << col % kWordBits;
    }
  }
  return bits;
}

}  // namespace

void require_boolean_product(OpenDevice& device, const Product& product) {
  const assay_matrix& c = product.c;
  const std::uint64_t words = (c.cols + kWordBits - 1) / kWordBits;
  const Bits b = packed(device, product.b, words);
  const std::uint64_t k = product.b.matrix.rows;
  const std::uint64_t rows_at_once = std::max<std::uint64_t>((1 << 22) / (c.row_stride + k), 1);
  SeededReader a(product.a);
  Bits expected(words), memory;
  assay_outcome wrong{};
  for (std::uint64_t top = 0; top < c.rows; top += rows_at_once) {
    const assay_matrix actual = device.read(block_of(c, top, 0, rows_at_once, c.cols), memory);
    for (std::uint64_t row = 0; row < actual.rows; ++row) {
      std::ranges::fill(expected, 0);
      for (std::uint64_t p = 0; p < k; ++p) {
        if (a.bits(top + row, p) == 0) continue;
        std::transform(expected.begin(), expected.end(), b.data() + p * words, expected.begin(),
                       std::bit_or{});
      }
      const auto* found = sdk::data_of<const std::uint8_t>(actual) + row * actual.row_stride;
      for (std::uint64_t col = 0; col < c.cols; ++col) {
        const std::uint64_t bit = expected[col / kWordBits] >> col % kWordBits & 1;
        if (found[col] == bit) continue;
        sdk::merge(wrong, sdk::wrong_scalar(top + row, col, c.cols, found[col], bit));
      }
    }
  }
  if (wrong.wrong == 0) return;
  Mismatch mismatch = mismatch_of({.rule = ASSAY_RULE_EQUAL, .subject = c}, wrong);
  mismatch.spread = spread_of(wrong, c, 1);
  throw WrongResult(fmt::format("{} of the {} values of the product {} wrong", wrong.wrong,
                                c.rows * c.cols, wrong.wrong == 1 ? "is" : "are"),
                    mismatch);
}

}  // namespace assay
