// The streaming loops in AVX2.
#include <immintrin.h>

#include "loops.hpp"
#include "march_loops.hpp"

namespace assay::cpu::stream {
namespace {

struct Avx2 {
  using Floats = float __attribute__((vector_size(32)));
  using HalfFloats = float __attribute__((vector_size(16)));
  using Words = std::uint32_t __attribute__((vector_size(32)));
  using Doubles = double __attribute__((vector_size(32)));

  ASSAY_INLINE static Floats join(HalfFloats low, HalfFloats high) {
    return _mm256_set_m128(high, low);
  }
  ASSAY_INLINE static Floats multiply_add(Floats x, Floats y, Floats z) {
    return _mm256_fmadd_ps(x, y, z);
  }
  ASSAY_INLINE static Doubles widen(Floats x) {
    return _mm256_cvtps_pd(_mm256_castps256_ps128(x)) +
           _mm256_cvtps_pd(_mm256_extractf128_ps(x, 1));
  }
  ASSAY_INLINE static void stream(float* to, const Floats* line) {
    _mm256_stream_ps(to, line[0]);
    _mm256_stream_ps(to + 8, line[1]);
  }
  ASSAY_INLINE static bool is_zero(Words x) {
    return _mm256_testz_si256(reinterpret_cast<__m256i>(x), reinterpret_cast<__m256i>(x)) != 0;
  }
  static void drain() { _mm_sfence(); }
};

}  // namespace

Kernel avx2_kernel(Pass pass, Variant variant) { return kernel_of<Avx2>(pass, variant); }

MarchKernel avx2_march(MarchAction action, assay_pattern_kind kind) {
  return march_of<Avx2>(action, kind);
}

}  // namespace assay::cpu::stream
