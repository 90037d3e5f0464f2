// The streaming loops in AVX-512.
#include <immintrin.h>

#include "loops.hpp"
#include "march_loops.hpp"

namespace assay::cpu::stream {
namespace {

struct Avx512 {
  using Floats = float __attribute__((vector_size(64)));
  using HalfFloats = float __attribute__((vector_size(32)));
  using Words = std::uint32_t __attribute__((vector_size(64)));
  using Doubles = double __attribute__((vector_size(64)));

  ASSAY_INLINE static Floats join(HalfFloats low, HalfFloats high) {
    return _mm512_insertf32x8(_mm512_castps256_ps512(low), high, 1);
  }
  ASSAY_INLINE static Floats multiply_add(Floats x, Floats y, Floats z) {
    return _mm512_fmadd_ps(x, y, z);
  }
  // The masked forms, because GCC 12 warns of the undefined vector inside the plain ones.
  ASSAY_INLINE static Doubles widen(Floats x) {
    return _mm512_maskz_cvtps_pd(0xFF, _mm512_maskz_extractf32x8_ps(0xFF, x, 0)) +
           _mm512_maskz_cvtps_pd(0xFF, _mm512_maskz_extractf32x8_ps(0xFF, x, 1));
  }
  ASSAY_INLINE static void stream(float* to, const Floats* line) { _mm512_stream_ps(to, line[0]); }
  ASSAY_INLINE static bool is_zero(Words x) {
    return _mm512_test_epi32_mask(reinterpret_cast<__m512i>(x), reinterpret_cast<__m512i>(x)) == 0;
  }
  static void drain() { _mm_sfence(); }
};

}  // namespace

Kernel avx512_kernel(Pass pass, Variant variant) { return kernel_of<Avx512>(pass, variant); }

MarchKernel avx512_march(MarchAction action, assay_pattern_kind kind) {
  return march_of<Avx512>(action, kind);
}

}  // namespace assay::cpu::stream
