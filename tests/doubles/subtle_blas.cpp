// An fp32 BLAS with a defect, chosen by ASSAY_DEFECT, that small whole numbers do not show.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>

namespace {

bool has(std::string_view defect) {
  const char* chosen = std::getenv("ASSAY_DEFECT");
  return chosen != nullptr && defect == chosen;
}

float masked(float value, std::uint32_t mask) {
  return std::bit_cast<float>(std::bit_cast<std::uint32_t>(value) & mask);
}

/// For products of real-valued data alone. `call` counts those.
float spoiled(float value, std::ptrdiff_t row, std::ptrdiff_t col, int call) {
  const bool here = row == 37 && col == 23;
  if (has("lane") && col % 16 == 5) return -value;
  if (has("row") && row == 37) return 0;
  if (has("column") && col == 23) return 0;
  if (has("tile") && row / 8 == 4 && col / 24 == 1) return 0;
  if ((has("element") || (has("rare") && call % 20 == 7)) && here) return value + 0.01F;
  // Not a defect: a library may add in another order in each call.
  if (has("unsteady") && call % 2 == 0) return std::nextafter(value, 0.0F);
  return value;
}

}  // namespace

extern "C" void cblas_sgemm(int /*order*/, int /*transpose_a*/, int /*transpose_b*/, int m, int n,
                            int k, float /*alpha*/, const float* a, int lda, const float* b,
                            int ldb, float /*beta*/, float* c, int ldc) {
  static int calls = 0;
  const bool real_valued = a[0] != std::trunc(a[0]);
  calls += real_valued ? 1 : 0;
  const std::uint32_t a_mask = has("last-bit-of-a") ? ~1U : ~0U;
  const std::uint32_t b_mask = has("b-as-bf16") ? 0xFFFF0000U : has("last-bit-of-b") ? ~1U : ~0U;
  for (std::ptrdiff_t i = 0; i < m; ++i) {
    float* row = c + i * ldc;
    std::fill_n(row, n, 0.0F);
    for (std::ptrdiff_t p = 0; p < k; ++p) {
      for (std::ptrdiff_t j = 0; j < n; ++j) {
        row[j] += masked(a[i * lda + p], a_mask) * masked(b[p * ldb + j], b_mask);
      }
    }
    for (std::ptrdiff_t j = 0; real_valued && j < n; ++j) row[j] = spoiled(row[j], i, j, calls);
  }
}
