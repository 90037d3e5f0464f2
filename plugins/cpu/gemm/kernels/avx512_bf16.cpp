// The bf16 dot product on 512-bit vectors.
#include <immintrin.h>

#include "assemble.hpp"
#include "few_rows.hpp"

namespace assay::cpu::gemm {
namespace {

struct Vdpbf16ps : Tile<float, 64, 8, 3> {
  static Vector step(Vector sums, Vector a, Vector b) {
    return _mm512_dpbf16_ps(sums, as<__m512bh>(a), as<__m512bh>(b));
  }
};

struct Bf16InHardware : Bf16Pairs<16> {
  static constexpr bool kNarrowsSimply = true;

  static auto narrow(VectorOf<float, 16> sums) { return _mm512_cvtneps_pbh(sums); }
};

constexpr Kernel kTable[] = {kernel_with_few_rows<Bf16InHardware, Vdpbf16ps>(ASSAY_BF16)};

}  // namespace

constinit const Kernels kAvx512Bf16Kernels = kTable;

}  // namespace assay::cpu::gemm
