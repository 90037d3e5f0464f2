// What the driver knows of a kernel. Files built for wider instruction sets include this, so it
// holds no code: the linker could keep their copy of an inline function for everyone.
#pragma once

#include <assay/plugin.h>

#include <cstddef>
#include <cstdint>
#include <span>

#include "../isa.hpp"

namespace assay::cpu::gemm {

// A *step* multiplies one word of each row of A by one vector-wide row of packed B. A word holds
// one or several neighbours along k. Columns are counted in scalars, two to a complex element;
// depth is counted in elements; strides are in bytes.

/// Steps of A that are packed at a time. Packed rows have room for a multiple of it.
constexpr std::size_t kRunSteps = 16;

/// A part of the operand B.
struct Source {
  const std::byte* data;
  const std::byte* end;  // of the whole operand, up to which packing may read ahead
  std::size_t stride;
  std::size_t depth, cols;
  std::size_t steps;  // of each packed panel; those past `depth` hold zeros
};

/// At most one tile's rows of A, times some packed panels of B.
struct Strip {
  const std::byte* a;
  std::size_t a_stride;
  const std::byte* next_a;  // as many rows that will be wanted soon
  std::size_t next_stride;
  const std::byte* b;
  std::size_t rows, cols, steps;
  std::byte* c;
  std::size_t c_stride;
  std::byte* partial;  // unrounded sums of the earlier passes over k, in rows of whole vectors
  std::size_t partial_stride;
  bool first, last;  // which pass over k this is
};

/// The most steps in a slab of a B that is stored by rows.
constexpr std::size_t kSlabSteps = 64;
/// The most columns that are read side by side, of a B that is stored by columns.
constexpr std::size_t kSlabTileCols = 6;

/// A part of B where it lies in the operand, and the few rows of A that multiply it.
struct Slab {
  const std::byte* a;
  std::size_t a_stride;
  const std::byte* b;
  std::size_t b_stride;  // between rows or between columns, as B is stored
  std::size_t rows, cols, depth;
  /// Room for `sums_rows` + kSlabTileCols rows of whole runs, and of kSlabSteps at least.
  std::byte* packed;
  /// For each FewRowsKernel::cols columns in turn, `sums_rows` rows of that many sums.
  std::byte* sums;
  std::size_t sums_rows;
};

/// Sums in a Slab's order from one or more ranges of k, and their place in C.
struct BlockSums {
  const std::byte* sums;
  std::size_t sums_rows;
  std::size_t parts, part_stride;
  std::size_t rows, cols;
  std::byte* c;
  std::size_t c_stride;
};

struct SlabLoop {
  std::size_t (*padded_rows)(std::size_t rows);
  /// Adds the slab's product to its sums, and prefetches what follows it in memory.
  void (*add)(const Slab& slab);
};

struct FewRowsKernel {
  std::size_t cols;
  std::size_t run_depth;  // the elements in kRunSteps words
  std::size_t lane_bytes;
  SlabLoop by_rows, by_columns;  // as B is stored
  void (*store)(const BlockSums& block);
};

/// Random bits that are ordinary numbers in every format: a tile row or two of them for AMX.
struct alignas(64) Noise {
  std::uint16_t halves[2048];
};

struct Kernel {
  assay_dtype dtype;
  std::size_t rows, cols;              // of a tile
  std::size_t col_grain;               // a tile cut to a multiple of this is no slower
  std::size_t unit_depth, unit_steps;  // k is padded to units of so many elements and steps
  std::size_t extra_steps;             // that a panel of B holds besides
  std::size_t word_bytes;              // of A, in one step
  std::size_t lane_bytes;              // of one sum, and of one column of B in one step
  bool reads_plain_a;                  // A is already what `pack_a` would make of it
  bool rounds;                         // C is too narrow to hold sums between passes

  void (*pack_a)(const std::byte* row, std::size_t depth, std::byte* to);
  void (*pack_b)(const Source& source, std::byte* to);
  void (*multiply)(const Strip& strip);
  /// Runs steps on registers alone, and returns how many operations that was.
  double (*spin)(const Noise& noise, std::size_t steps);
  /// Where not null, a thread calls these before and after the two above.
  void (*enter)();
  void (*leave)();
  const FewRowsKernel* few_rows;  // or null
};

/// One instruction path's kernels.
using Kernels = std::span<const Kernel>;

extern const Kernels kBaselineKernels;
extern const Kernels kAvx2Kernels, kAvxVnniKernels;
extern const Kernels kAvx512Kernels, kAvx512VnniKernels, kAvx512Bf16Kernels, kAmxKernels;
extern const Kernels kNeonKernels, kNeonDotKernels, kNeonBf16Kernels;

}  // namespace assay::cpu::gemm
