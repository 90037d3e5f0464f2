// The streaming loops of one instruction path, as one thread sees them.
#pragma once

#include <assay/plugin.h>

#include <cstdint>

namespace assay::cpu::stream {

/// Loops advance by four cache lines, and threads get whole steps.
constexpr std::uint64_t kStepFloats = 64;

/// What one sweep over the operands does. Inputs are a, b and c; outputs are d and e.
enum class Pass {
  kFill,         // d = scalar
  kCopy,         // d = a
  kRead,         // returns a's words summed
  kTriad,        // d = a + scalar * b
  kAdd,          // d = a + b
  kMultiplyAdd,  // d = a * c + b
  kSum,          // sums a
  kFused,        // d = a + b; e = d * c + b; sums e
  kReduce,       // the same sum, with nothing stored
};

/// How a thread goes over its part.
enum class Walk {
  kPlain,
  /// Loads each vector as two halves, which on Zen 4 draws 2% to 8% more from memory.
  kHalfLoads,
  /// Walks four distant parts side by side and prefetches. A Skylake core's prefetcher does not
  /// keep enough misses in flight on a single stream to fill its path to memory.
  kInterleaved,
};

/// Ways to do a pass, which all give the same bits.
struct Variant {
  bool non_temporal = false;
  Walk walk = Walk::kPlain;
};

/// One thread's part of the operands. Pointers are aligned to a step, or null where unused.
struct Slice {
  const float *a, *b, *c;
  float *d, *e;
  float scalar;
  std::uint64_t count;
  /// The sum of each `chunk` floats, a multiple of the step, is added to its own entry of `sums`.
  std::uint64_t chunk;
  double* sums;
};

using Kernel = std::uint32_t (*)(const Slice& slice, std::uint64_t iterations);
using KernelTable = Kernel (*)(Pass pass, Variant variant);

/// What a memory test does to each word.
enum class MarchAction { kWrite, kVerify, kVerifyAndInvert };

/// One thread's part of a memory test, in steps of kStepFloats words.
struct MarchSlice {
  std::uint32_t* words;  // the start of the whole vector
  assay_pattern pattern;
  std::uint64_t first, count;  // the step to start at, and how many there are
  std::int64_t direction;      // 1 or -1
  std::uint64_t done;          // how many an earlier call has dealt with
  struct Wrong {
    std::uint64_t step;
    alignas(64) std::uint32_t differences[kStepFloats];  // the wrong bits of each word
  } * wrong;
};

/// Stops at a wrong step, describes it and leaves it unchanged. Returns how many steps came before.
using MarchKernel = std::uint64_t (*)(const MarchSlice& slice);
using MarchTable = MarchKernel (*)(MarchAction action, assay_pattern_kind kind);

Kernel baseline_kernel(Pass pass, Variant variant);
MarchKernel baseline_march(MarchAction action, assay_pattern_kind kind);
#if defined(__x86_64__)
Kernel avx2_kernel(Pass pass, Variant variant);
Kernel avx512_kernel(Pass pass, Variant variant);
MarchKernel avx2_march(MarchAction action, assay_pattern_kind kind);
MarchKernel avx512_march(MarchAction action, assay_pattern_kind kind);
#elif defined(__aarch64__)
Kernel neon_kernel(Pass pass, Variant variant);
MarchKernel neon_march(MarchAction action, assay_pattern_kind kind);
#endif

}  // namespace assay::cpu::stream
