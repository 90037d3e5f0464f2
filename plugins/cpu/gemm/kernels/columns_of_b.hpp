// Multiplies a few rows of A by a B that is stored by columns. The lanes of a vector lie along k,
// and are added up at the end of a slab.
//
// With more than a few rows, a vector of A holds a shorter *piece* of each of several rows, and a
// piece of B is repeated to match. A tile then covers more rows, so B is read less often.
#pragma once

#include "slab.hpp"

namespace assay::cpu::gemm {
namespace {

/// One tile's work in a slab.
struct ColumnTask {
  const std::byte* a;
  const std::byte* b;
  size_t b_stride;
  size_t cols, bytes;  // of each column
  /// A part of the columns that come next. It moves on by `fetch_step` for each line that is read.
  const std::byte* fetch;
  size_t fetch_stride, fetch_step;
  std::byte* sums;  // of the tile's first row and the slab's first column
  size_t sums_rows, first_col;
};

/// A tile of Cols columns by the first Used of Vectors vectors of A, which each hold Group rows.
template <class Format, class Instruction, size_t Group, size_t Vectors, size_t Cols, size_t Used>
struct ColumnTile {
  using Base = FewRowsBase<Format, Instruction>;
  using Vector = typename Base::Vector;
  using Sums = Vector[Cols][Used];
  using Columns = const std::byte* [Cols];
  static constexpr size_t kPieceBytes = sizeof(typename Base::Scalars) / Group;

  /// Past the last column it computes that one again.
  [[gnu::noinline]] static void add(const ColumnTask& task) {
    Columns b;
#pragma GCC unroll 6
    for (size_t col = 0; col < Cols; ++col) {
      b[col] = task.b + smaller(col, task.cols - 1) * task.b_stride;
    }
    Sums sums = {};
    const auto* a = reinterpret_cast<const Vector*>(task.a);
    size_t at = 0;
    for (const std::byte* next = task.fetch; at + kLineBytes <= task.bytes;
         next += task.fetch_step) {
#pragma GCC unroll 6
      for (size_t col = 0; col < Cols; ++col)
        __builtin_prefetch(next + col * task.fetch_stride, 0, 2);
#pragma GCC unroll 4
      for (size_t step = 0; step < kLineBytes / kPieceBytes; ++step) {
        advance(sums, a, b, at);
        at += kPieceBytes;
        a += Vectors;
      }
    }
    if (at < task.bytes) add_last_line(sums, a, b, at, task.bytes - at);
    add_up_lanes(task, sums);
  }

 private:
  [[gnu::always_inline]] static void advance(Sums& sums, const Vector* a, const Columns& b,
                                             size_t at) {
    Vector rows[Used];
#pragma GCC unroll 4
    for (size_t v = 0; v < Used; ++v) rows[v] = a[v];
#pragma GCC unroll 6
    for (size_t col = 0; col < Cols; ++col) {
      Vector piece = Base::words(repeat_bytes<typename Base::Scalars, kPieceBytes>(b[col] + at));
      Base::Unit::template update<Used>(sums[col], piece, rows);
    }
#pragma GCC unroll 4
    for (size_t v = 0; v < Used; ++v) pinned(rows[v]);
  }

  /// From a copy that is filled up with zeros.
  [[gnu::always_inline]] static void add_last_line(Sums& sums, const Vector* a, Columns& b,
                                                   size_t at, size_t bytes) {
    using Input = typename Base::Input;
    alignas(kLineBytes) std::byte copies[Cols][kLineBytes] = {};
#pragma GCC unroll 1
    for (size_t byte = 0; byte < bytes; byte += sizeof(Input)) {
#pragma GCC unroll 6
      for (size_t col = 0; col < Cols; ++col)
        store(copies[col] + byte, load<Input>(b[col] + at + byte));
      // A call to memcpy would make the compiler keep the sums in memory.
      asm volatile("");
    }
#pragma GCC unroll 6
    for (size_t col = 0; col < Cols; ++col) b[col] = copies[col];
#pragma GCC unroll 1
    for (size_t byte = 0; byte < bytes; byte += kPieceBytes, a += Vectors)
      advance(sums, a, b, byte);
  }

  [[gnu::always_inline]] static void add_up_lanes(const ColumnTask& task, const Sums& sums) {
    constexpr size_t kCols = Base::kCols;
    constexpr size_t kPieceLanes = Base::kLanes / Group;
#pragma GCC unroll 6
    for (size_t col = 0; col < Cols; ++col) {
      if (col >= task.cols) break;
      const size_t column = task.first_col + col;
      auto* to = reinterpret_cast<typename Base::Lane*>(task.sums) +
                 column / kCols * task.sums_rows * kCols + column % kCols;
#pragma GCC unroll 4
      for (size_t v = 0; v < Used; ++v) {
        const Vector totals = fold<kPieceLanes>(sums[col][v]);
#pragma GCC unroll 4
        for (size_t row = 0; row < Group; ++row) {
          to[(v * Group + row) * kCols] += totals[row * kPieceLanes];
        }
      }
    }
  }
};

template <class Format, class Instruction>
struct ColumnsOfB {
  using Base = FewRowsBase<Format, Instruction>;
  using Input = typename Base::Input;
  using Word = typename Base::Word;
  static constexpr size_t kVectors = Base::kSums / kSlabTileCols;
  static constexpr size_t kGroup = smaller(4, Base::kLanes);

  static size_t padded_rows(size_t rows) {
    constexpr size_t kRows = kGroup * kVectors;
    return rows <= 2 ? rows : rows <= 4 ? 4 : (rows + kRows - 1) / kRows * kRows;
  }

  static void add(const Slab& slab) {
    if (slab.rows == 1) return add_tiles<1, 1, 4>(slab);
    if (slab.rows == 2) return add_tiles<1, 2, kSlabTileCols>(slab);
    if (slab.rows <= 4) return add_tiles<4 / kVectors, kVectors, kSlabTileCols>(slab);
    add_tiles<kGroup, kVectors, kSlabTileCols>(slab);
  }

 private:
  static constexpr size_t kRunBytes = kRunSteps * sizeof(Word);

  /// Puts the pieces of a row between those of the tile's other rows.
  template <size_t PieceBytes>
  static void pack_row(const Slab& slab, size_t row, size_t tile_rows, std::byte* to) {
    for (size_t k = 0; k < slab.depth; k += Base::kRunDepth) {
      alignas(kLineBytes) std::byte run[kRunBytes];
      Base::pack_a(slab, row, k, smaller(Base::kRunDepth, slab.depth - k), run);
      for (size_t at = 0; at < kRunBytes; at += PieceBytes, to += tile_rows * PieceBytes) {
        std::memcpy(to, run + at, PieceBytes);
      }
    }
  }

  template <size_t Group, size_t Vectors, size_t Cols>
  [[gnu::noinline]] static void add_tiles(const Slab& slab) {
    constexpr size_t kRows = Group * Vectors;
    constexpr size_t kPieceBytes = sizeof(typename Base::Vector) / Group;
    // Widening each small piece would take as long as multiplying it, so B is widened beforehand.
    constexpr size_t kWidening = Group > 1 ? sizeof(Word) / (Format::kDepth * sizeof(Input)) : 1;
    using Read = std::conditional_t<kWidening == 1, Format, Plain<Word>>;
    constexpr size_t kHalf = Group == kGroup ? Vectors / 2 : Vectors;

    const size_t row_bytes = (slab.depth + Base::kRunDepth - 1) / Base::kRunDepth * kRunBytes;
    for (size_t row = 0; row < slab.rows; ++row) {
      std::byte* tile = slab.packed + (row - row % kRows) * row_bytes;
      pack_row<kPieceBytes>(slab, row, kRows, tile + row % kRows * kPieceBytes);
    }
    std::byte* widened = slab.packed + slab.sums_rows * row_bytes;
    const size_t tiles_down = slab.sums_rows / kRows;
    const size_t column_bytes = slab.depth * sizeof(Input);
    ColumnTask task{.b = widened,
                    .b_stride = kWidening == 1 ? slab.b_stride : row_bytes,
                    .bytes = kWidening == 1 ? column_bytes : row_bytes,
                    .fetch_stride = slab.b_stride,
                    .fetch_step = kLineBytes / kWidening / tiles_down,
                    .sums_rows = slab.sums_rows};
    for (; task.first_col < slab.cols; task.first_col += Cols) {
      const std::byte* b = slab.b + task.first_col * slab.b_stride;
      task.cols = smaller(Cols, slab.cols - task.first_col);
      if constexpr (kWidening == 1) task.b = b;
      for (size_t col = 0; kWidening > 1 && col < task.cols; ++col) {
        Base::pack_words(b + col * slab.b_stride, slab.depth, widened + col * row_bytes);
      }
      task.fetch = b + Cols * slab.b_stride;
      for (size_t row = 0; row < slab.rows; row += kRows, task.fetch += column_bytes / tiles_down) {
        task.a = slab.packed + row * row_bytes;
        task.sums = slab.sums + row * Base::kCols * sizeof(typename Base::Lane);
        if (slab.rows - row <= Group * kHalf) {
          ColumnTile<Read, Instruction, Group, Vectors, Cols, kHalf>::add(task);
        } else {
          ColumnTile<Read, Instruction, Group, Vectors, Cols, Vectors>::add(task);
        }
      }
    }
  }
};

}  // namespace
}  // namespace assay::cpu::gemm
