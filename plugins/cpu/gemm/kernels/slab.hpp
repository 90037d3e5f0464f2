// What the loops for few rows have in common, however B is stored.
#pragma once

#include "../kernel.hpp"
#include "assemble.hpp"

namespace assay::cpu::gemm {
namespace {

/// The Instruction takes whole vectors on both sides.
template <class Format, class Instruction>
struct FewRowsBase {
  using Input = typename Format::Input;
  using Lane = typename Instruction::Lane;
  using Word = typename Instruction::Word;
  using Vector = typename Instruction::Vector;
  using Unit = Registers<Instruction>;
  static constexpr size_t kLanes = Instruction::kLanes;
  static constexpr size_t kCols = 2 * kLanes;
  /// Sixteen registers hold 12 sums, and 32 hold 24.
  static constexpr size_t kSums = Instruction::kRows * Instruction::kVectors;
  static constexpr size_t kRunDepth = kRunSteps * Format::kDepth;
  /// As many scalars as make one vector of words.
  using Scalars = VectorOf<Input, kLanes * Format::kDepth>;

  [[gnu::always_inline]] static Vector words(Scalars scalars) {
    return Format::template words<Vector>(scalars);
  }

  /// In whole runs, which end in zeros.
  static void pack_words(const std::byte* from, size_t depth, std::byte* to) {
    Assembly<Format, Unit>::pack_a(from, depth, to);
  }

  static void pack_a(const Slab& slab, size_t row, size_t k, size_t depth, std::byte* to) {
    pack_words(slab.a + row * slab.a_stride + k * sizeof(Input), depth, to);
  }

  static void store_sums(const BlockSums& block) {
    using Output = typename Format::Output;
    for (size_t col = 0; col < block.cols; col += kLanes) {
      const size_t first = col / kCols * kCols * block.sums_rows + col % kCols;
      const size_t bytes = smaller(kLanes, block.cols - col) * sizeof(Output);
      for (size_t row = 0; row < block.rows; ++row) {
        const std::byte* from = block.sums + (first + row * kCols) * sizeof(Lane);
        auto sums = load<Vector>(from);
        for (size_t part = 1; part < block.parts; ++part) {
          sums += load<Vector>(from + part * block.part_stride);
        }
        const auto result = Format::narrow(sums);
        std::byte* c = block.c + row * block.c_stride + col * sizeof(Output);
        if (bytes == sizeof result) {
          store(c, result);
        } else {
          std::memcpy(c, &result, bytes);
        }
      }
    }
  }
};

}  // namespace
}  // namespace assay::cpu::gemm
