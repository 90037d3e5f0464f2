// Multiplies a few rows of A by a B that is stored by rows.
#pragma once

#include "slab.hpp"

namespace assay::cpu::gemm {
namespace {

/// A tile is some rows by two vectors of sums. Each step multiplies them by
/// one word of each row of A, as in the kernels for large products.
template <class Format, class Instruction>
struct RowsOfB : FewRowsBase<Format, Instruction> {
  using Base = FewRowsBase<Format, Instruction>;
  using Base::kCols, Base::words;
  using typename Base::Input, typename Base::Scalars, typename Base::Vector, typename Base::Word;
  static constexpr size_t kRows = Base::kSums >= 16 ? 8 : 6;

  static size_t padded_rows(size_t rows) {
    const size_t rest = rows % kRows;
    return rows - rest + (rest == 0 || rows == 1 ? rest : rest <= 2 ? 2 : rest <= 4 ? 4 : kRows);
  }

  static void add(const Slab& slab) {
    const size_t steps = (slab.depth + Format::kDepth - 1) / Format::kDepth;
    for (size_t row = 0; row < slab.rows; ++row) {
      Base::pack_a(slab, row, 0, slab.depth, slab.packed + row * kSlabSteps * sizeof(Word));
    }
    if (slab.sums_rows == 1) return add_tiles<1>(slab, steps);
    if (slab.sums_rows == 2) return add_tiles<2>(slab, steps);
    if (slab.sums_rows == 4) return add_tiles<4>(slab, steps);
    add_tiles<kRows>(slab, steps);
  }

 private:
  static constexpr size_t kTileBytes = kCols * sizeof(Input);
  using Kept = Vector[kSlabSteps][2];

  /// Prefetches as much of B in each column of tiles as that column reads.
  struct Lookahead {
    size_t steps;  // of each tile, in which it advances
    size_t pace;
    const std::byte* at = nullptr;
    const std::byte* row_end = nullptr;  // where it goes on to the next row
    size_t row_bytes = 0, stride = 0;

    [[gnu::always_inline]] void advance() {
#pragma GCC unroll 2
      for (size_t row = 0; row < Format::kDepth; ++row) {
#pragma GCC unroll 2
        for (size_t line = 0; line < kTileBytes; line += kLineBytes) {
          __builtin_prefetch(at + line, 0, 2);
        }
        at += pace;
        if (__builtin_expect(at == row_end, 0)) {
          row_end += stride;
          at = row_end - row_bytes;
        }
      }
    }
  };

  /// The first Rows rows read B, and keep its words for the others.
  template <size_t Rows>
  [[gnu::noinline]] static void add_tiles(const Slab& given, size_t steps) {
    const Slab slab = given;
    const size_t tiles_down = (slab.sums_rows + kRows - 1) / kRows;
    // The slab after a shallow one is fetched in memory order. Two deep slabs could fall into the
    // same sets of the cache, so there each row is fetched a little way ahead.
    constexpr bool kDeep = Rows == kRows;
    Lookahead ahead{(steps + tiles_down - 1) / tiles_down, kDeep ? slab.b_stride : kTileBytes};
    if (!kDeep) {
      ahead.at = slab.b + slab.depth * slab.b_stride;
      ahead.row_bytes = (slab.cols + kCols - 1) / kCols * kTileBytes;
      ahead.row_end = ahead.at + ahead.row_bytes;
      ahead.stride = slab.b_stride;
    }
    auto* sums = reinterpret_cast<Vector*>(slab.sums);
    const auto* a = reinterpret_cast<const Word*>(slab.packed);
    alignas(kLineBytes) std::byte edge[kSlabSteps * Format::kDepth * kTileBytes];
    Kept kept;
    for (size_t col = 0; col < slab.cols; col += kCols, sums += 2 * slab.sums_rows) {
      const std::byte* b = slab.b + col * sizeof(Input);
      if (kDeep) ahead.at = b + 4 * kLineBytes;
      size_t stride = slab.b_stride;
      if (col + kCols > slab.cols || slab.depth % Format::kDepth != 0) {
        std::memset(edge, 0, steps * Format::kDepth * kTileBytes);
        copy_rows(b, stride, edge, kTileBytes, slab.depth,
                  smaller(kCols, slab.cols - col) * sizeof(Input));
        b = edge;
        stride = kTileBytes;
      }
      tile<Rows>(a, steps, sums, ahead, [&](size_t step, Vector(&to)[2]) {
        read_step(b + step * Format::kDepth * stride, stride, to);
        if (Rows == kRows) kept[step][0] = to[0], kept[step][1] = to[1];
      });
      if constexpr (Rows == kRows) add_other_rows(a, steps, sums, ahead, kept, slab.sums_rows);
    }
  }

  [[gnu::always_inline]] static void add_other_rows(const Word* a, size_t steps, Vector* sums,
                                                    Lookahead& ahead, const Kept& kept,
                                                    size_t rows) {
    const auto read = [&](size_t step, Vector(&to)[2]) {
      to[0] = kept[step][0], to[1] = kept[step][1];
    };
    size_t row = kRows;
    for (; row + kRows <= rows; row += kRows) {
      tile<kRows>(a + row * kSlabSteps, steps, sums + 2 * row, ahead, read);
    }
    if (row + 4 == rows) return tile<4>(a + row * kSlabSteps, steps, sums + 2 * row, ahead, read);
    if (row + 2 == rows) return tile<2>(a + row * kSlabSteps, steps, sums + 2 * row, ahead, read);
  }

  [[gnu::always_inline]] static void read_step(const std::byte* b, size_t stride, Vector (&to)[2]) {
    const auto first = load<Scalars>(b);
    if constexpr (Format::kDepth == 1) {
      to[0] = words(first);
      to[1] = words(load<Scalars>(b + sizeof first));
    } else {
      const auto second = load<Scalars>(b + stride);
      to[0] = words(interleave<0>(first, second));
      to[1] = words(interleave<1>(first, second));
    }
  }

  template <size_t Rows, class Read>
  [[gnu::always_inline]] static void tile(const Word* a, size_t steps, Vector* stored,
                                          Lookahead& ahead, const Read& read) {
    Vector sums[Rows][2];
#pragma GCC unroll 16
    for (size_t at = 0; at < 2 * Rows; ++at) {
      sums[at / 2][at % 2] = stored[at];
      if (Rows > 4) __builtin_prefetch(stored + 2 * Rows + at, 1);
    }
#pragma GCC unroll 1
    for (size_t step = 0; step < steps; ++step) {
      if (step < ahead.steps) ahead.advance();
      Vector b[2];
      read(step, b);
#pragma GCC unroll 8
      for (size_t row = 0; row < Rows; ++row) {
        Vector word = Instruction::spread(a + row * kSlabSteps + step);
        Base::Unit::template update<2>(sums[row], word, b);
      }
    }
#pragma GCC unroll 16
    for (size_t at = 0; at < 2 * Rows; ++at) stored[at] = sums[at / 2][at % 2];
  }
};

}  // namespace
}  // namespace assay::cpu::gemm
