// Kernels for the Advanced SIMD of every 64-bit Arm CPU.
#include "neon.hpp"

#include "few_rows.hpp"

namespace assay::cpu::gemm {
namespace {

// In assembly, because GCC turns these intrinsics back into a broadcast and a plain product.

struct Fmla64 : ByLane<double> {
  static Vector step(Vector sums, Vector a, Vector b) {
    asm("fmla %0.2d, %1.2d, %2.d[0]" : "+w"(sums) : "w"(b), "w"(a));
    return sums;
  }
};

struct Fmla32 : ByLane<float> {
  static Vector step(Vector sums, Vector a, Vector b) {
    asm("fmla %0.4s, %1.4s, %2.s[0]" : "+w"(sums) : "w"(b), "w"(a));
    return sums;
  }
};

struct Mla32 : ByLane<std::uint32_t> {
  static Vector step(Vector sums, Vector a, Vector b) {
    asm("mla %0.4s, %1.4s, %2.s[0]" : "+w"(sums) : "w"(b), "w"(a));
    return sums;
  }
};

struct Mla16 : ByLane<std::uint16_t, std::uint32_t> {
  static Vector step(Vector sums, Vector a, Vector b) {
    asm("mla %0.8h, %1.8h, %2.h[0]" : "+w"(sums) : "w"(b), "x"(a));
    return sums;
  }
};

// The loops for few rows multiply whole vectors.

struct WholeFmla64 : Shape<double> {
  static Vector step(Vector sums, Vector a, Vector b) { return vfmaq_f64(sums, a, b); }
};

struct WholeFmla32 : Shape<float> {
  static Vector step(Vector sums, Vector a, Vector b) { return vfmaq_f32(sums, a, b); }
};

struct Fp16Codec : Codec<4> {
  static Floats widen(Halves halves) { return vcvt_f32_f16(vreinterpret_f16_u16(halves)); }
  static Halves narrow(Floats sums) { return vreinterpret_u16_f16(vcvt_f16_f32(sums)); }
};

constexpr Kernel kTable[] = {
    kernel_with_few_rows<Plain<double>, Fmla64, WholeFmla64>(ASSAY_FP64),
    kernel_with_few_rows<Plain<float>, Fmla32, WholeFmla32>(ASSAY_FP32),
    kernel_with_few_rows<Widened<Fp16Codec>, Fmla32, WholeFmla32>(ASSAY_FP16),
    kernel_with_few_rows<Widened<Bf16Codec<4>>, Fmla32, WholeFmla32>(ASSAY_BF16),
    kernel_of<Int8Wide, Registers<Mla32>>(ASSAY_INT8),
    kernel_of<Int16Lanes, Registers<Mla16>>(ASSAY_INT16),
    kernel_of<Plain<std::uint32_t>, Registers<Mla32>>(ASSAY_INT32),
    kernel_of<Bits, Registers<AndThenOr<Shape<std::uint8_t>>>>(ASSAY_BOOL),
    kernel_of<Complex<float>, Registers<Fmla32>>(ASSAY_C64),
    kernel_of<Complex<double>, Registers<Fmla64>>(ASSAY_C128),
};

}  // namespace

constinit const Kernels kNeonKernels = kTable;

}  // namespace assay::cpu::gemm
