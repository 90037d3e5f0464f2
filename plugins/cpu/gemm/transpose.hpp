// Brings a part of a transposed operand into the order that packing reads.
#pragma once

#include <cstddef>

namespace assay::cpu::gemm {

/// Scalar (row, col) of `from` becomes (col, row) of `to`. Strides are in bytes.
void transpose(const std::byte* from, std::size_t from_stride, std::byte* to, std::size_t to_stride,
               std::size_t rows, std::size_t cols, std::size_t scalar_bytes);

}  // namespace assay::cpu::gemm
