#include "multiply.hpp"

#include <algorithm>
#include <assay/sdk/scalar.hpp>
#include <cmath>
#include <vector>

namespace stand_in {
namespace {

namespace sdk = assay::sdk;

assay_format format_of(cudaDataType type) {
  switch (type) {
    case CUDA_R_64F:
    case CUDA_C_64F: return ASSAY_FORMAT_F64;
    case CUDA_R_16F: return ASSAY_FORMAT_F16;
    case CUDA_R_16BF: return ASSAY_FORMAT_BF16;
    case CUDA_R_8F_E4M3: return ASSAY_FORMAT_E4M3;
    case CUDA_R_8I: return ASSAY_FORMAT_I8;
    case CUDA_R_32I: return ASSAY_FORMAT_I32;
    default: return ASSAY_FORMAT_F32;
  }
}

std::uint64_t parts_of(cudaDataType type) { return is_complex(type) ? 2 : 1; }

std::uint64_t element_bytes(cudaDataType type) {
  return parts_of(type) * sdk::size_of(format_of(type));
}

/// The real (0) or imaginary (1) part of each element.
assay_matrix part_of(const Operand& operand, std::uint64_t part) {
  const Layout& layout = operand.layout;
  const assay_format format = format_of(layout.type);
  const std::uint64_t parts = parts_of(layout.type);
  return {const_cast<void*>(operand.data),
          part * sdk::size_of(format),
          layout.rows,
          layout.cols,
          parts,
          layout.stride * parts,
          format,
          ASSAY_PLACE_DEVICE};
}

/// Dense and column-major.
template <class Number>
std::vector<Number> unpack(assay_matrix matrix, bool transposed, bool in_tf32) {
  if (transposed) {
    std::swap(matrix.rows, matrix.cols);
    std::swap(matrix.row_stride, matrix.col_stride);
  }
  const std::uint64_t kept = in_tf32 ? 0xFFFFE000 : ~std::uint64_t{0};
  std::vector<Number> dense(matrix.rows * matrix.cols);
  for (std::uint64_t col = 0; col < matrix.cols; ++col) {
    for (std::uint64_t row = 0; row < matrix.rows; ++row) {
      dense[col * matrix.rows + row] =
          static_cast<Number>(sdk::decode(matrix.format, sdk::load(matrix, row, col) & kept));
    }
  }
  return dense;
}

/// To nearest even, with subnormals, as a GPU stores a result.
std::uint64_t rounded(assay_format format, double value) {
  if (format == ASSAY_FORMAT_F64) return sdk::bits_as<std::uint64_t>(value);
  if (format == ASSAY_FORMAT_F32) return sdk::bits_as<std::uint32_t>(static_cast<float>(value));
  if (format == ASSAY_FORMAT_I32) return sdk::encode(format, value);
  if (!std::isfinite(value)) return sdk::all_ones(format);
  const sdk::FormatTraits traits = sdk::traits_of(format);
  const auto exponent =
      static_cast<int>(sdk::bits_as<std::uint64_t>(std::fabs(value)) >> 52) - 1023;
  const int power = std::max(exponent, 1 - traits.exponent_bias);
  const auto scale = sdk::bits_as<double>((1023ULL + traits.fraction_bits - power) << 52);
  const auto units = std::llrint(std::fabs(value) * scale);
  const long long infinity = (2LL * traits.exponent_bias + 1) << traits.fraction_bits;
  const long long bits = ((power + traits.exponent_bias - 1LL) << traits.fraction_bits) + units;
  return std::min(bits, infinity) | (std::signbit(value) ? 0x8000 : 0);
}

template <class Number>
void multiply_in(const Multiplication& product) {
  const std::uint64_t m = product.d.layout.rows;
  const std::uint64_t parts = parts_of(product.d.layout.type);
  std::vector<Number> a[2];
  std::vector<Number> b[2];
  for (std::uint64_t part = 0; part < parts; ++part) {
    a[part] = unpack<Number>(part_of(product.a, part), product.transpose_a, product.in_tf32);
    b[part] = unpack<Number>(part_of(product.b, part), product.transpose_b, product.in_tf32);
  }
  const std::uint64_t depth = product.transpose_b ? product.b.layout.cols : product.b.layout.rows;
  std::vector<Number> sums(m);
  for (std::uint64_t col = 0; col < product.d.layout.cols; ++col) {
    for (std::uint64_t part = 0; part < parts; ++part) {
      std::fill(sums.begin(), sums.end(), Number{0});
      for (std::uint64_t term = 0; term < product.k * parts; ++term) {
        const std::uint64_t of_a = term % parts;
        const Number* column = &a[of_a][term / parts * m];
        const Number factor = b[part ^ of_a][col * depth + term / parts];
        const Number signed_factor = part == 0 && of_a == 1 ? -factor : factor;
        for (std::uint64_t row = 0; row < m; ++row) sums[row] += column[row] * signed_factor;
      }
      const assay_matrix result = part_of(product.d, part);
      for (std::uint64_t row = 0; row < m; ++row) {
        sdk::store(result, row, col, rounded(result.format, sums[row]));
      }
    }
  }
}

}  // namespace

bool is_complex(cudaDataType type) { return type == CUDA_C_32F || type == CUDA_C_64F; }

std::size_t bytes_of(const Layout& layout) {
  const std::uint64_t to_last = (layout.batch - 1) * layout.batch_stride;
  return (to_last + (layout.cols - 1) * layout.stride + layout.rows) * element_bytes(layout.type);
}

bool is_scalar(const void* address, cudaDataType type, double value) {
  const auto part = [&](std::uint64_t which) {
    const assay_matrix scalar = part_of({address, {type, 1, 1, 1}}, which);
    return sdk::decode(scalar.format, sdk::load(scalar, 0, 0));
  };
  return part(0) == value && (!is_complex(type) || part(1) == 0);
}

void multiply(const Multiplication& product) {
  // fp64 holds every sum of int8 products exactly.
  const assay_format output = format_of(product.d.layout.type);
  const bool wide = output == ASSAY_FORMAT_F64 || output == ASSAY_FORMAT_I32;
  Multiplication each = product;
  for (std::int32_t index = 0; index < product.d.layout.batch; ++index) {
    wide ? multiply_in<double>(each) : multiply_in<float>(each);
    for (Operand* operand : {&each.a, &each.b, &each.d}) {
      operand->data = static_cast<const char*>(operand->data) +
                      operand->layout.batch_stride * element_bytes(operand->layout.type);
    }
  }
}

}  // namespace stand_in
