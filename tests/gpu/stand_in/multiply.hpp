// The arithmetic of the stand-in's cuBLASLt, on column-major matrices.
#pragma once

#include <library_types.h>

#include <cstddef>
#include <cstdint>

namespace stand_in {

struct Layout {
  cudaDataType type;
  std::uint64_t rows, cols, stride;
  std::int32_t batch = 1;
  std::int64_t batch_stride = 0;  // in elements
  bool operator==(const Layout&) const = default;
};

struct Operand {
  const void* data;
  Layout layout;
};

/// D = op(A) op(B) for each of a batch, over the first `k` terms.
struct Multiplication {
  Operand a, b, d;
  bool transpose_a, transpose_b;
  bool in_tf32;
  std::uint64_t k;
};

bool is_complex(cudaDataType type);
std::size_t bytes_of(const Layout& layout);
/// Whether the scalar of that type at `address` is the real number `value`.
bool is_scalar(const void* address, cudaDataType type, double value);
void multiply(const Multiplication& product);

}  // namespace stand_in
