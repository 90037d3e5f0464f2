// The inner loop of every kernel that keeps its tile in vector registers.
#pragma once

#include <type_traits>

#include "../kernel.hpp"
#include "vectors.hpp"

namespace assay::cpu::gemm {
namespace {

/// The addresses that a tile prefetches.
struct Prefetch {
  const std::byte *one, *other;  // two rows of the next strip of A
  const std::byte* c;            // the tile's own place
  size_t c_stride;

  /// Keeps pace with a tile that is `at` bytes into rows of `bytes`. One row after the other and in
  /// rising order, so that the CPU's own prefetcher runs ahead: on Skylake that gains 2% to 6%
  /// where A comes from memory.
  [[gnu::always_inline]] void fetch_a(size_t at, size_t bytes) const {
    const std::byte* from = 2 * at < bytes ? one + 2 * at : other + (2 * at - bytes);
    __builtin_prefetch(from, 0, 2);
    __builtin_prefetch(from + kLineBytes, 0, 2);
  }

  template <size_t Bytes>
  [[gnu::always_inline]] void fetch_c(size_t row) const {
    fetch<1>(c + row * c_stride, Bytes);
  }
};

/// A tile of Rows by Vectors registers. An instruction derives from this and adds either
/// `step(sums, a, b)`, or `product(a, b)` where a second instruction has to `add` that.
template <class LaneType, size_t VectorBytes, size_t Rows, size_t Vectors>
struct Tile {
  using Lane = LaneType;
  // Only its size and its bits matter.
  using Word = std::conditional_t<std::is_floating_point_v<Lane>, Lane, std::uint32_t>;
  static constexpr size_t kLanes = VectorBytes / sizeof(Lane);
  static constexpr size_t kRows = Rows;
  static constexpr size_t kVectors = Vectors;
  static constexpr size_t kCols = kLanes * Vectors;
  using Vector = VectorOf<Lane, kLanes>;
  using Sums = Vector[Rows][Vectors];
  /// What packing has added to each word of A.
  static constexpr std::uint32_t kBias = 0;

  static Vector spread(const Word* word) { return repeat<Vector>(*word); }
  static Vector add(Vector sums, Vector product) { return sums + product; }
};

// Instructions that C++ operators can express, for any Tile.

template <class Shape>
struct MultiplyThenAdd : Shape {
  using typename Shape::Vector;
  static Vector product(Vector a, Vector b) { return a * b; }
};

template <class Shape>
struct AndThenOr : Shape {
  using typename Shape::Vector;
  static Vector product(Vector a, Vector b) { return a & b; }
  static Vector add(Vector sums, Vector product) { return sums | product; }
};

/// Turns an instruction into the unit that `kernel_of` needs.
template <class Instruction>
struct Registers : Instruction {
  using Instruction::kCols;
  using Instruction::kLanes;
  using Instruction::kRows;
  using Instruction::kVectors;
  using typename Instruction::Sums;
  using typename Instruction::Vector;
  using typename Instruction::Word;

  static constexpr size_t kStepMultiple = 1;
  static constexpr size_t kExtraSteps = Instruction::kBias != 0 ? 1 : 0;
  // Two pipes with a latency of four cycles want eight independent sums.
  static constexpr size_t kColGrain = kRows >= 8 ? kLanes : kCols;
  static constexpr void (*kEnter)() = nullptr;
  static constexpr void (*kLeave)() = nullptr;

  /// The extra step after a biased panel holds what its sums start from: minus the bias times B.
  static void finish_panel(std::byte* panel, size_t steps) {
    if constexpr (kExtraSteps != 0) {
      auto* b = reinterpret_cast<Vector*>(panel);
      Vector excess[kVectors] = {};
      auto bias = repeat<Vector>(Instruction::kBias);
      for (size_t at = 0; at < steps; ++at, b += kVectors) update<kVectors>(excess, bias, b);
      for (size_t v = 0; v < kVectors; ++v) b[v] = -excess[v];
    }
  }

  /// Sets the sums of a whole tile.
  [[gnu::always_inline]] static void whole_tile(const Strip& strip, const std::byte* panel,
                                                Prefetch prefetch, Sums& sums) {
    loop<kRows, kVectors, kUnroll>(strip, kRows, panel, prefetch, sums);
  }

  /// Likewise, out of line, for at least the strip's rows and the first `cols` columns.
  template <size_t Vectors = kVectors>
  static void any_tile(const Strip& strip, const std::byte* panel, size_t cols, Prefetch prefetch,
                       Sums& sums) {
    if constexpr (Vectors > 1) {
      if (cols <= (Vectors - 1) * kLanes) {
        return any_tile<Vectors - 1>(strip, panel, cols, prefetch, sums);
      }
    }
    if (Vectors == kVectors && strip.rows <= kFewRows) {
      return part<kFewRows, kVectors>(strip, panel, prefetch, sums);
    }
    part<kRows, Vectors>(strip, panel, prefetch, sums);
  }

  /// Returns how many steps on one lane it ran.
  static size_t spin(const Noise& noise, size_t steps) {
    Sums sums = {};
    Vector b[kVectors];
#pragma GCC unroll 4
    for (size_t v = 0; v < kVectors; ++v) b[v] = load<Vector>(noise.halves + 32 * v);
    auto a = load<Vector>(noise.halves + 32 * kVectors);
    // Here A outlives its products, so two rows share sums to make room for those.
    constexpr size_t kChains = kTwoInstructions ? kRows - 1 : kRows;
    for (size_t at = 0; at < steps; ++at) {
#pragma GCC unroll 8
      for (size_t row = 0; row < kRows; ++row) {
        pin(a);
        update<kVectors>(sums[row % kChains], a, b);
      }
    }
    return steps * kRows * kCols;
  }

  /// Keeping an operand alive past its last use stops the compiler from reusing its register for a
  /// sum. Otherwise the sums would move between registers, which causes copies and spills.
  template <size_t Vectors>
  [[gnu::always_inline]] static void update(Vector* sums, Vector& a, const Vector* b) {
    if constexpr (kTwoInstructions) {
      // With each addition right after its product, Zen 3 is 8% slower.
      Vector products[Vectors];
#pragma GCC unroll 4
      for (size_t v = 0; v < Vectors; ++v) products[v] = pinned(Instruction::product(a, b[v]));
#pragma GCC unroll 4
      for (size_t v = 0; v < Vectors; ++v) {
        sums[v] = pinned(Instruction::add(sums[v], products[v]));
        pinned(products[v]);
      }
    } else {
#pragma GCC unroll 4
      for (size_t v = 0; v < Vectors; ++v) sums[v] = pinned(Instruction::step(sums[v], a, b[v]));
      pin(a);
    }
  }

 private:
  static constexpr size_t kUnroll = 4;
  static constexpr size_t kFewRows = 4;
  static constexpr size_t kLineSteps = kLineBytes / sizeof(Word);
  /// The time that the last row of C has to arrive, in lines of A.
  static constexpr size_t kPrefetchLeadLines = 2;
  /// A step that reads several lines of B outruns the CPU's own prefetching, by 5% on Skylake.
  static constexpr bool kFetchesB = sizeof(Vector) >= kLineBytes;
  static constexpr size_t kStepsAhead = 4;
  static constexpr bool kTwoInstructions = requires(Vector x) { Instruction::product(x, x); };

  template <size_t Rows, size_t Vectors>
  [[gnu::always_inline]] static void advance(Sums& sums, const Word* const* a, size_t at,
                                             const Vector* panel) {
    Vector b[Vectors];
#pragma GCC unroll 4
    for (size_t v = 0; v < Vectors; ++v) b[v] = panel[v];
#pragma GCC unroll 8
    for (size_t row = 0; row < Rows; ++row) {
      if (kFetchesB && row < Vectors) __builtin_prefetch(panel + kStepsAhead * kVectors + row);
      Vector word = Instruction::spread(a[row] + at);
      update<Vectors>(sums[row], word, b);
    }
#pragma GCC unroll 4
    for (size_t v = 0; v < Vectors; ++v) pinned(b[v]);
  }

  /// Given fewer than Rows `rows`, it computes the last one again and reads nothing past it.
  template <size_t Rows, size_t Vectors, size_t Unroll>
  [[gnu::always_inline]] static void loop(const Strip& strip, size_t rows, const std::byte* panel,
                                          Prefetch prefetch, Sums& sums) {
    const size_t steps = strip.steps;
    const auto* b = reinterpret_cast<const Vector*>(panel);
    const Word* a[Rows];
#pragma GCC unroll 8
    for (size_t row = 0; row < Rows; ++row) {
      a[row] = reinterpret_cast<const Word*>(strip.a + smaller(row, rows - 1) * strip.a_stride);
#pragma GCC unroll 4
      for (size_t v = 0; v < Vectors; ++v) {
        sums[row][v] = kExtraSteps != 0 ? b[steps * kVectors + v] : Vector{};
      }
    }
    size_t at = 0;
#pragma GCC unroll 1
    for (; at < steps % Unroll; ++at, b += kVectors) advance<Rows, Vectors>(sums, a, at, b);
    for (; at < steps; at += Unroll) {
      if (at % kLineSteps < Unroll) {
        prefetch.fetch_a(at * sizeof(Word), steps * sizeof(Word));
        // A row at a time and late, because B would evict lines that arrive early.
        const size_t rows_left = (steps - 1 - at) / kLineSteps - kPrefetchLeadLines;
        if (rows_left < rows) prefetch.fetch_c<Vectors * sizeof(Vector)>(rows - 1 - rows_left);
      }
#pragma GCC unroll 4
      for (size_t ahead = 0; ahead < Unroll; ++ahead, b += kVectors) {
        advance<Rows, Vectors>(sums, a, at + ahead, b);
      }
    }
  }

  template <size_t Rows, size_t Vectors>
  [[gnu::noinline]] static void part(const Strip& strip, const std::byte* panel, Prefetch prefetch,
                                     Sums& result) {
    Sums sums;
    constexpr bool kWhole = Rows == kRows && Vectors == kVectors;
    loop<Rows, Vectors, kWhole ? kUnroll : 2>(strip, strip.rows, panel, prefetch, sums);
#pragma GCC unroll 8
    for (size_t row = 0; row < Rows; ++row) {
#pragma GCC unroll 4
      for (size_t v = 0; v < Vectors; ++v) result[row][v] = sums[row][v];
    }
  }
};

}  // namespace
}  // namespace assay::cpu::gemm
