// The streaming loops in what every CPU of the architecture has.
#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include "loops.hpp"
#include "march_loops.hpp"

namespace assay::cpu::stream {
namespace {

struct Baseline {
  using Floats = float __attribute__((vector_size(16)));
  using HalfFloats = float __attribute__((vector_size(8)));
  using Words = std::uint32_t __attribute__((vector_size(16)));
  using Doubles = double __attribute__((vector_size(16)));
  using Widened = double __attribute__((vector_size(32)));

  ASSAY_INLINE static Floats join(HalfFloats low, HalfFloats high) {
    return Floats{low[0], low[1], high[0], high[1]};
  }
  // Through fp64: where the terms cancel, a rounded product would break the sum's error bound.
  ASSAY_INLINE static Floats multiply_add(Floats x, Floats y, Floats z) {
    const Widened exact =
        __builtin_convertvector(x, Widened) * __builtin_convertvector(y, Widened) +
        __builtin_convertvector(z, Widened);
    return __builtin_convertvector(exact, Floats);
  }

  ASSAY_INLINE static Doubles widen(Floats x) { return Doubles{x[0], x[1]} + Doubles{x[2], x[3]}; }
  ASSAY_INLINE static bool is_zero(Words x) { return (x[0] | x[1] | x[2] | x[3]) == 0; }

#if defined(__x86_64__)
  ASSAY_INLINE static void stream(float* to, const Floats* line) {
    ASSAY_UNROLLED
    for (int part = 0; part < 4; ++part) _mm_stream_ps(to + 4 * part, line[part]);
  }
  static void drain() { _mm_sfence(); }
#else
  ASSAY_INLINE static void stream(float* to, const Floats* line) { __builtin_memcpy(to, line, 64); }
  static void drain() {}
#endif
};

}  // namespace

Kernel baseline_kernel(Pass pass, Variant variant) { return kernel_of<Baseline>(pass, variant); }

MarchKernel baseline_march(MarchAction action, assay_pattern_kind kind) {
  return march_of<Baseline>(action, kind);
}

}  // namespace assay::cpu::stream
