// The streaming loops in NEON.
#include <arm_neon.h>

#include "loops.hpp"
#include "march_loops.hpp"

namespace assay::cpu::stream {
namespace {

struct Neon {
  using Floats = float32x4_t;
  using HalfFloats = float32x2_t;
  using Words = uint32x4_t;
  using Doubles = float64x2_t;

  ASSAY_INLINE static Floats join(HalfFloats low, HalfFloats high) {
    return vcombine_f32(low, high);
  }
  ASSAY_INLINE static Floats multiply_add(Floats x, Floats y, Floats z) {
    return vfmaq_f32(z, x, y);
  }
  ASSAY_INLINE static Doubles widen(Floats x) {
    return vcvt_f64_f32(vget_low_f32(x)) + vcvt_high_f64_f32(x);
  }
  ASSAY_INLINE static bool is_zero(Words x) { return vmaxvq_u32(x) == 0; }
  // STNP has no intrinsic.
  ASSAY_INLINE static void stream(float* to, const Floats* line) {
    __asm__("stnp %q2, %q3, [%1]\n\tstnp %q4, %q5, [%1, #32]"
            : "=m"(*reinterpret_cast<float(*)[16]>(to))
            : "r"(to), "w"(line[0]), "w"(line[1]), "w"(line[2]), "w"(line[3]));
  }
  static void drain() { __asm__ volatile("dmb ish" : : : "memory"); }
};

}  // namespace

Kernel neon_kernel(Pass pass, Variant variant) { return kernel_of<Neon>(pass, variant); }

MarchKernel neon_march(MarchAction action, assay_pattern_kind kind) {
  return march_of<Neon>(action, kind);
}

}  // namespace assay::cpu::stream
