#include "verify/product.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <assay/sdk/scalar.hpp>
#include <utility>

#include "core/sizes.hpp"
#include "model/dtype.hpp"
#include "verify/evidence.hpp"

namespace assay {
namespace {

using Words = std::vector<std::uint64_t>;

/// The bits in which sums must agree: integer outputs wrap.
std::uint64_t modulus_mask(const Product& product) {
  const bool wraps = info_of(product.precision.dtype).arithmetic == Arithmetic::kInteger;
  return wraps ? sdk::all_ones(product.c.format) : ~std::uint64_t{0};
}

Words project_input(OpenDevice& device, const assay_matrix& input, const Words& weights) {
  Projection projection = device.project(input, weights);
  if (projection.inexact != 0)
    throw WrongResult("memory does not contain the data that was generated");
  return std::move(projection.sums);
}

/// A complex row (x, y, ...) times i is (-y, x, ...). This moves that turn onto the weights.
Words times_i(const Words& weights) {
  Words result(weights.size());
  for (std::size_t i = 0; i < weights.size(); i += 2) {
    result[i] = weights[i + 1];
    result[i + 1] = -weights[i];
  }
  return result;
}

/// One true row of C: B transposed, weighted by that row of A.
Words true_row(OpenDevice& device, const Product& product, std::uint64_t row) {
  assay_matrix flipped = product.b.matrix;
  std::swap(flipped.rows, flipped.cols);
  std::swap(flipped.row_stride, flipped.col_stride);
  const std::uint64_t parts = parts_of(product.precision.dtype);
  const auto weighted_by = [&](std::uint64_t part) {
    Words weights(flipped.cols);
    for (std::size_t p = 0; p < weights.size(); ++p)
      weights[p] = product.a.whole(row, p * parts + part);
    return device.project(flipped, weights).sums;
  };
  Words sums = weighted_by(0);
  if (parts == 2) {
    const Words imaginary = times_i(weighted_by(1));
    for (std::size_t col = 0; col < sums.size(); ++col) sums[col] -= imaginary[col];
  }
  return sums;
}

std::optional<Mismatch> find_in_row(OpenDevice& device, const Product& product, std::uint64_t row) {
  const assay_format format = product.c.format;
  const Words truth = true_row(device, product, row);
  for (std::uint64_t col = 0; col < truth.size(); ++col) {
    const std::uint64_t actual = device.read(product.c, row, col);
    const std::uint64_t expected = bits_of_whole(format, truth[col]);
    if (sdk::decode(format, actual) != sdk::decode(format, expected)) {
      return mismatch_at(format, row, col, actual, expected);
    }
  }
  return std::nullopt;
}

Words odd_weights(std::uint64_t count, std::uint64_t seed) {
  Words weights(count);
  for (std::size_t col = 0; col < count; ++col) {
    weights[col] = random_word(seed, Stream::kWeights, col) | 1;
  }
  return weights;
}

}  // namespace

Probe::Probe(OpenDevice& device, const Product& product)
    : weights_(odd_weights(product.c.cols, product.a.pattern.seed)) {
  Words through_b = project_input(device, product.b.matrix, weights_);
  if (parts_of(product.precision.dtype) == 2) {
    const Words real = std::exchange(through_b, {});
    const Words imaginary = project_input(device, product.b.matrix, times_i(weights_));
    for (std::size_t p = 0; p < real.size(); ++p) {
      through_b.insert(through_b.end(), {real[p], imaginary[p]});
    }
  }
  expected_ = project_input(device, product.a.matrix, through_b);
}

void Probe::check(OpenDevice& device, const Product& product) const {
  const Projection found = device.project(product.c, weights_);
  std::uint64_t wrong_rows = 0;
  std::uint64_t first = 0;
  for (std::uint64_t row = 0; row < expected_.size(); ++row) {
    if (((found.sums[row] ^ expected_[row]) & modulus_mask(product)) == 0) continue;
    if (wrong_rows++ == 0) first = row;
  }
  if (wrong_rows != 0) {
    std::optional<Mismatch> mismatch = find_in_row(device, product, first);
    if (mismatch) mismatch->spread = spread_around(device, product, first, mismatch->col);
    if (mismatch && wrong_rows > 1 &&
        (mismatch->spread == Spread::kElement || mismatch->spread == Spread::kRow)) {
      mismatch->spread = Spread::kScattered;
    }
    throw WrongResult(fmt::format("{} of the {} rows of an exact product {} wrong", wrong_rows,
                                  expected_.size(), wrong_rows == 1 ? "is" : "are"),
                      mismatch);
  }
  if (found.inexact != 0) {
    throw WrongResult(
        fmt::format("an exact product has values that are not integers: {}", found.inexact));
  }
}

CheckMemory check_memory(Dtype dtype, const Shape& shape, std::uint64_t batch) {
  const auto [m, n, k] = shape;
  const std::uint64_t parts = parts_of(dtype);
  const std::uint64_t vectors = sizeof(std::uint64_t) * parts * (m + n + k);
  const std::uint64_t bits_of_b = dtype == Dtype::kBool ? k * round_up(n, 64) / 8 : 0;
  if (batch == 1) return {vectors, 3 * vectors + bits_of_b};
  // Each product keeps a Probe, and a hash for every 256 bytes of its output at most.
  const std::uint64_t probe = sizeof(Probe) + sizeof(std::uint64_t) * parts * (m + n);
  const std::uint64_t output_bytes = m * n * std::max(info_of(dtype).element_bytes, 4);
  const std::uint64_t hashes = batch * (output_bytes / 256 + 1) * sizeof(std::uint64_t);
  return {vectors + hashes, 3 * vectors + bits_of_b + batch * probe + 2 * hashes};
}

Words row_hashes(OpenDevice& device, assay_matrix matrix) {
  // As integers, and as few of them as possible.
  const std::uint64_t size = sdk::size_of(matrix.format);
  if ((matrix.cols * size) % 4 == 0 && (matrix.row_stride * size) % 4 == 0) {
    matrix.format = ASSAY_FORMAT_I32;
    matrix.cols = matrix.cols * size / 4;
    matrix.row_stride = matrix.row_stride * size / 4;
  } else {
    matrix.format = size == 2 ? ASSAY_FORMAT_I16 : ASSAY_FORMAT_I8;
  }
  return device.project(matrix, odd_weights(matrix.cols, 0)).sums;
}

}  // namespace assay
