// An operand of a product, or of a batch of them, as the drivers address it.
#pragma once

#include <algorithm>
#include <assay/sdk/scalar.hpp>
#include <cstddef>
#include <cstdint>

#include "transpose.hpp"

namespace assay::cpu::gemm {

struct Operand {
  std::byte* data;
  std::uint64_t scalar_bytes;
  std::uint64_t row_stride, col_stride;  // in bytes

  /// Of the product with that number in a batch.
  Operand(const assay_matrix& matrix, std::uint64_t product, std::uint64_t batch_stride)
      : data(sdk::data_of<std::byte>(matrix) + product * batch_stride),
        scalar_bytes(sdk::size_of(matrix.format)),
        row_stride(matrix.row_stride * scalar_bytes),
        col_stride(matrix.col_stride * scalar_bytes) {}

  [[nodiscard]] std::byte* at(std::uint64_t row, std::uint64_t col) const {
    return data + row * row_stride + col * col_stride;
  }

  /// Copies a part of a transposed operand to rows with no gaps between them.
  void copy_to_rows(std::uint64_t row, std::uint64_t col, std::uint64_t rows, std::uint64_t cols,
                    std::byte* to) const {
    // NOLINTNEXTLINE(readability-suspicious-call-argument): its columns are stored as rows.
    transpose(at(row, col), col_stride, to, cols * scalar_bytes, cols, rows, scalar_bytes);
  }
};

inline std::uint64_t products_in(const assay_work& work) {
  return std::max<std::uint64_t>(work.batch, 1);
}

}  // namespace assay::cpu::gemm
