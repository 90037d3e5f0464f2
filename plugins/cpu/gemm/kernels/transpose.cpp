// On 128-bit vectors, for every CPU. It waits for memory, so wider ones would gain little.
#include "../transpose.hpp"

#include "vectors.hpp"

namespace assay::cpu::gemm {
namespace {

template <class Scalar>
struct Transposer {
  static constexpr size_t kLanes = 16 / sizeof(Scalar);
  static constexpr size_t kSide = kLineBytes / sizeof(Scalar);
  using Vector = VectorOf<Scalar, kLanes>;

  const std::byte* from;
  size_t from_stride;
  std::byte* to;
  size_t to_stride;

  [[nodiscard]] const std::byte* source(size_t row, size_t col) const {
    return from + row * from_stride + col * sizeof(Scalar);
  }
  [[nodiscard]] std::byte* target(size_t row, size_t col) const {
    return to + col * to_stride + row * sizeof(Scalar);
  }

  /// Each round interleaves the upper half of the rows with the lower half.
  [[gnu::always_inline]] void square(size_t row, size_t col) const {
    Vector rows[kLanes];
    for (size_t at = 0; at < kLanes; ++at) rows[at] = load<Vector>(source(row + at, col));
#pragma GCC unroll 4
    for (size_t round = 1; round < kLanes; round *= 2) {
      Vector mixed[kLanes];
      for (size_t at = 0; at < kLanes / 2; ++at) {
        mixed[2 * at] = interleave<0>(rows[at], rows[at + kLanes / 2]);
        mixed[2 * at + 1] = interleave<1>(rows[at], rows[at + kLanes / 2]);
      }
      for (size_t at = 0; at < kLanes; ++at) rows[at] = mixed[at];
    }
    for (size_t at = 0; at < kLanes; ++at) store(target(row, col + at), rows[at]);
  }

  /// Uses up whole cache lines, since lines that are a power of two apart evict each other.
  void whole_squares(size_t rows, size_t cols) const {
    constexpr size_t kLinesAhead = 4;
    for (size_t top = 0; top < rows; top += kSide) {
      for (size_t left = 0; left < cols; left += kSide) {
        for (size_t row = top; row < smaller(top + kSide, rows); row += kLanes) {
          for (size_t at = row; at < row + kLanes && left + kLinesAhead * kSide < cols; ++at) {
            __builtin_prefetch(source(at, left + kLinesAhead * kSide), 0, 2);
          }
          for (size_t col = left; col < smaller(left + kSide, cols); col += kLanes)
            square(row, col);
        }
      }
    }
  }

  void run(size_t rows, size_t cols) const {
    const size_t whole_rows = rows - rows % kLanes;
    const size_t whole_cols = cols - cols % kLanes;
    whole_squares(whole_rows, whole_cols);
    for (size_t row = 0; row < rows; ++row) {
      for (size_t col = row < whole_rows ? whole_cols : 0; col < cols; ++col) {
        store(target(row, col), load<Scalar>(source(row, col)));
      }
    }
  }
};

}  // namespace

void transpose(const std::byte* from, size_t from_stride, std::byte* to, size_t to_stride,
               size_t rows, size_t cols, size_t scalar_bytes) {
  const auto run = [&](auto scalar) {
    Transposer<decltype(scalar)>{from, from_stride, to, to_stride}.run(rows, cols);
  };
  switch (scalar_bytes) {
    case 1: return run(std::uint8_t{});
    case 2: return run(std::uint16_t{});
    case 4: return run(std::uint32_t{});
    default: return run(std::uint64_t{});
  }
}

}  // namespace assay::cpu::gemm
