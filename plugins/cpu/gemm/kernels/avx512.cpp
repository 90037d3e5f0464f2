// Kernels for AVX-512 F, BW, DQ and VL.
#include <immintrin.h>

#include "assemble.hpp"
#include "few_rows.hpp"

namespace assay::cpu::gemm {
namespace {

// Eleven loads feed 24 instructions, and eight rows of A fit the general registers.
template <class Lane>
using Shape = Tile<Lane, 64, 8, 3>;
template <class Lane>
using Integers = Registers<MultiplyThenAdd<Shape<Lane>>>;

struct Fma64 : Shape<double> {
  static Vector step(Vector sums, Vector a, Vector b) { return _mm512_fmadd_pd(a, b, sums); }
};

struct Fma32 : Shape<float> {
  static Vector step(Vector sums, Vector a, Vector b) { return _mm512_fmadd_ps(a, b, sums); }
};

/// On int8 widened to int16, because vpmaddubsw saturates.
struct Vpmaddwd : Shape<std::uint32_t> {
  static Vector product(Vector a, Vector b) {
    return as<Vector>(_mm512_madd_epi16(as<__m512i>(a), as<__m512i>(b)));
  }
};

struct Vpternlog : Shape<std::uint8_t> {
  static Vector step(Vector sums, Vector a, Vector b) {
    constexpr int kFirstOrBothOthers = 0xF0 | (0xCC & 0xAA);
    return as<Vector>(_mm512_ternarylogic_epi32(as<__m512i>(sums), as<__m512i>(a), as<__m512i>(b),
                                                kFirstOrBothOthers));
  }
};

/// AVX512-FP16 is of no use here: it sums in fp16. The unmasked forms of these two conversions
/// make GCC 12 warn of an uninitialised value in its own header.
struct Fp16Codec : Codec<16> {
  static Floats widen(Halves halves) { return _mm512_maskz_cvtph_ps(0xFFFF, as<__m256i>(halves)); }
  static Halves narrow(Floats sums) {
    return as<Halves>(_mm512_maskz_cvtps_ph(0xFFFF, sums, _MM_FROUND_TO_NEAREST_INT));
  }
};

constexpr Kernel kTable[] = {
    kernel_with_few_rows<Plain<double>, Fma64>(ASSAY_FP64),
    kernel_with_few_rows<Plain<float>, Fma32>(ASSAY_FP32),
    kernel_with_few_rows<Widened<Fp16Codec>, Fma32>(ASSAY_FP16),
    kernel_with_few_rows<Widened<Bf16Codec<16>>, Fma32>(ASSAY_BF16),
    kernel_with_few_rows<Int8Pairs, Vpmaddwd>(ASSAY_INT8),
    kernel_of<Int16Lanes, Integers<std::uint16_t>>(ASSAY_INT16),
    kernel_of<Plain<std::uint32_t>, Integers<std::uint32_t>>(ASSAY_INT32),
    kernel_of<Bits, Registers<Vpternlog>>(ASSAY_BOOL),
    kernel_of<Complex<float>, Registers<Fma32>>(ASSAY_C64),
    kernel_of<Complex<double>, Registers<Fma64>>(ASSAY_C128),
};

}  // namespace

constinit const Kernels kAvx512Kernels = kTable;

}  // namespace assay::cpu::gemm
