#include "reference.hpp"

#include <algorithm>
#include <assay/sdk/backend.hpp>
#include <assay/sdk/scalar.hpp>
#include <cmath>
#include <random>

#include "cpu/gemm/operand.hpp"

namespace assay::test {
namespace {

using cpu::gemm::products_in;
using std::uint64_t;

uint64_t sign_of(assay_format format) { return sdk::all_ones(format) / 2 + 1; }

uint64_t infinity_of(assay_format format) {
  return sign_of(format) - (uint64_t{1} << sdk::traits_of(format).fraction_bits);
}

template <class Bits>
void fill(const assay_matrix& matrix, Bits bits) {
  for (uint64_t row = 0; row < matrix.rows; ++row) {
    for (uint64_t col = 0; col < matrix.cols; ++col) sdk::store(matrix, row, col, bits());
  }
}

/// The scalars as whole numbers modulo 2^64, row after row.
std::vector<uint64_t> numbers_of(const assay_matrix& matrix) {
  std::vector<uint64_t> numbers(matrix.rows * matrix.cols);
  for (uint64_t at = 0; at < numbers.size(); ++at) {
    sdk::whole_number(matrix.format, sdk::load(matrix, at / matrix.cols, at % matrix.cols),
                      numbers[at]);
  }
  return numbers;
}

std::array<assay_matrix, 3> in_batch(const assay_work& work, const assay_matrix* first,
                                     uint64_t product) {
  std::array matrices = {first[0], first[1], first[2]};
  for (const int index : {0, 1, 2}) matrices[index].offset += product * work.batch_strides[index];
  return matrices;
}

}  // namespace

double value_of(assay_format format, uint64_t bits) {
  if ((bits & ~sign_of(format)) != infinity_of(format)) return sdk::decode(format, bits);
  return bits == infinity_of(format) ? HUGE_VAL : -HUGE_VAL;
}

uint64_t nearest(assay_format format, double value) {
  if (std::isnan(value)) return sdk::all_ones(format);
  const uint64_t sign = std::signbit(value) ? sign_of(format) : 0;
  if (value == 0) return sign;
  if (std::isinf(value)) return sign | infinity_of(format);
  const sdk::FormatTraits traits = sdk::traits_of(format);
  const int exponent = std::max(std::ilogb(value), 1 - traits.exponent_bias);
  const double units =
      std::nearbyint(std::ldexp(std::fabs(value), traits.fraction_bits - exponent));
  const auto below = static_cast<uint64_t>(exponent + traits.exponent_bias - 1);
  return sign | std::min((below << traits.fraction_bits) + static_cast<uint64_t>(units),
                         infinity_of(format));
}

Operands::Operands(const assay_work& work, uint64_t seed) {
  const assay_layout layout = sdk::plain_layout(work.dtype);
  const auto shape = [&](int index, uint64_t rows, uint64_t cols, assay_format format,
                         bool transposed) {
    cols *= sdk::parts_of(work.dtype);
    storage_[index].resize((products_in(work) - 1) * work.batch_strides[index] +
                           rows * cols * sdk::size_of(format));
    matrices_[index] = {storage_[index].data(), 0,     rows, cols, transposed ? 1 : cols,
                        transposed ? rows : 1,  format};
  };
  shape(0, work.m, work.k, layout.input, work.transposed_a != 0);
  shape(1, work.k, work.n, layout.input, work.transposed_b != 0);
  shape(2, work.m, work.n, layout.output, false);

  std::mt19937_64 random(seed);
  // So that about half of a boolean product is true.
  std::bernoulli_distribution is_set(std::sqrt(0.7 / static_cast<double>(work.k)));
  const auto draw = [&]() -> uint64_t {
    const uint64_t bits = random();
    if (layout.input == ASSAY_FORMAT_BOOL) return is_set(random) ? 1 : 0;
    // Sums pass what 16-bit floats hold exactly, so that rounding more than once shows.
    if (sdk::is_float(layout.input)) {
      return sdk::encode(layout.input, static_cast<double>(bits % 63) - 31);
    }
    // The extremes, where an instruction that saturates goes wrong, are frequent.
    return bits % 4 == 0 ? sign_of(layout.input) - (bits >> 2 & 1) : bits >> 8;
  };
  for (uint64_t product = 0; product < products_in(work); ++product) {
    for (const int index : {0, 1}) fill(in_batch(work, matrices(), product)[index], draw);
  }
  poison();
}

void Operands::randomize_inputs() {
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> uniform(-1, 1);
  for (const assay_matrix& matrix : {matrices_[0], matrices_[1]}) {
    fill(matrix, [&] { return sdk::encode(matrix.format, uniform(random)); });
  }
}

void Operands::poison() {
  std::fill(storage_[2].begin(), storage_[2].end(), static_cast<char>(ASSAY_POISON_BYTE));
}

namespace {

std::string mismatch_in_one(const assay_work& work, const assay_matrix* operands) {
  const std::vector<uint64_t> a = numbers_of(operands[0]);
  const std::vector<uint64_t> b = numbers_of(operands[1]);
  const assay_matrix& c = operands[2];
  const uint64_t parts = sdk::parts_of(work.dtype);
  for (uint64_t row = 0; row < c.rows; ++row) {
    for (uint64_t col = 0; col < c.cols; ++col) {
      uint64_t sum = 0;
      for (uint64_t k = 0; k < work.k; ++k) {
        const uint64_t* x = &a[(row * work.k + k) * parts];
        const uint64_t* y = &b[k * c.cols];
        sum += x[0] * y[col];
        if (parts == 2) sum += col % 2 == 0 ? -x[1] * y[col + 1] : x[1] * y[col - 1];
      }
      uint64_t expected = c.format == ASSAY_FORMAT_BOOL ? std::min<uint64_t>(sum, 1)
                                                        : sum & sdk::all_ones(c.format);
      uint64_t actual = sdk::load(c, row, col);
      if (sdk::is_float(c.format)) {
        expected = nearest(c.format, static_cast<double>(static_cast<std::int64_t>(sum)));
        if (actual == sign_of(c.format)) actual = 0;
      }
      if (actual == expected) continue;
      return "scalar (" + std::to_string(row) + ", " + std::to_string(col) + ") has the bits " +
             std::to_string(actual) + ", not " + std::to_string(expected);
    }
  }
  return "";
}

}  // namespace

std::string first_mismatch(const assay_work& work, const assay_matrix* operands) {
  for (uint64_t product = 0; product < products_in(work); ++product) {
    const std::string mismatch = mismatch_in_one(work, in_batch(work, operands, product).data());
    if (!mismatch.empty()) return "product " + std::to_string(product) + ", " + mismatch;
  }
  return "";
}

assay_work in_form(assay_work work, bool transposed_a, bool transposed_b, uint64_t batch) {
  const assay_layout layout = sdk::plain_layout(work.dtype);
  const auto stride = [&](uint64_t elements, assay_format format) {
    return (elements * sdk::parts_of(work.dtype) * sdk::size_of(format) + 255) / 256 * 256;
  };
  work.transposed_a = transposed_a ? 1 : 0;
  work.transposed_b = transposed_b ? 1 : 0;
  work.batch = batch;
  work.batch_strides[0] = stride(work.m * work.k, layout.input);
  work.batch_strides[1] = stride(work.k * work.n, layout.input);
  work.batch_strides[2] = stride(work.m * work.n, layout.output);
  return work;
}

}  // namespace assay::test
