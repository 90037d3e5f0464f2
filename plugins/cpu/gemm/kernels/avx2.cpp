// Kernels for AVX2 with FMA and F16C.
#include <immintrin.h>

#include "assemble.hpp"
#include "few_rows.hpp"

namespace assay::cpu::gemm {
namespace {

// Twelve sums leave four of the sixteen registers for B, A and a product.
template <class Lane>
using Shape = Tile<Lane, 32, 6, 2>;
template <class Lane>
using Integers = Registers<MultiplyThenAdd<Shape<Lane>>>;

struct Fma64 : Shape<double> {
  static Vector step(Vector sums, Vector a, Vector b) { return _mm256_fmadd_pd(a, b, sums); }
};

struct Fma32 : Shape<float> {
  static Vector step(Vector sums, Vector a, Vector b) { return _mm256_fmadd_ps(a, b, sums); }
};

/// On int8 widened to int16, because vpmaddubsw saturates.
struct Vpmaddwd : Shape<std::uint32_t> {
  static Vector product(Vector a, Vector b) {
    return as<Vector>(_mm256_madd_epi16(as<__m256i>(a), as<__m256i>(b)));
  }
};

struct Fp16Codec : Codec<8> {
  static Floats widen(Halves halves) { return _mm256_cvtph_ps(as<__m128i>(halves)); }
  static Halves narrow(Floats sums) {
    return as<Halves>(_mm256_cvtps_ph(sums, _MM_FROUND_TO_NEAREST_INT));
  }
};

constexpr Kernel kTable[] = {
    kernel_with_few_rows<Plain<double>, Fma64>(ASSAY_FP64),
    kernel_with_few_rows<Plain<float>, Fma32>(ASSAY_FP32),
    kernel_with_few_rows<Widened<Fp16Codec>, Fma32>(ASSAY_FP16),
    kernel_with_few_rows<Widened<Bf16Codec<8>>, Fma32>(ASSAY_BF16),
    kernel_with_few_rows<Int8Pairs, Vpmaddwd>(ASSAY_INT8),
    kernel_of<Int16Lanes, Integers<std::uint16_t>>(ASSAY_INT16),
    kernel_of<Plain<std::uint32_t>, Integers<std::uint32_t>>(ASSAY_INT32),
    kernel_of<Bits, Registers<AndThenOr<Shape<std::uint8_t>>>>(ASSAY_BOOL),
    kernel_of<Complex<float>, Registers<Fma32>>(ASSAY_C64),
    kernel_of<Complex<double>, Registers<Fma64>>(ASSAY_C128),
};

}  // namespace

constinit const Kernels kAvx2Kernels = kTable;

}  // namespace assay::cpu::gemm
