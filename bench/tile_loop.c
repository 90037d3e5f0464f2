/* What this machine leaves to the best GEMM that could be written: the sustained FLOP/s of a 6 x 16
 * fp32 tile on all CPUs, with no packing and no C. Its operands stay in registers or, given any
 * argument, in the first cache. It needs AVX2. */
#include <immintrin.h>
#include <omp.h>
#include <stdio.h>

enum { kRows = 6, kSteps = 256, kTilesEach = 800000 };

/* With `loads`, each step reads a column of A and a row of B. */
static inline __attribute__((always_inline)) void tile(const float* data, int loads) {
  __m256 sums[kRows][2] = {0};
  __m256 a = _mm256_load_ps(data), left = a, right = a;
  for (long first = 0; first < kSteps; first += 8) {
#pragma GCC unroll 8
    for (long ahead = 0; ahead < 8; ++ahead) {
      const long step = first + ahead;
      if (loads) {
        left = _mm256_load_ps(data + 16 * step);
        right = _mm256_load_ps(data + 16 * step + 8);
      }
      __asm__ volatile("" : "+x"(left), "+x"(right));
#pragma GCC unroll 6
      for (long row = 0; row < kRows; ++row) {
        if (loads) a = _mm256_broadcast_ss(data + 16L * kSteps + kRows * step + row);
        sums[row][0] = _mm256_fmadd_ps(a, left, sums[row][0]);
        sums[row][1] = _mm256_fmadd_ps(a, right, sums[row][1]);
        __asm__ volatile("" : "+x"(sums[row][0]), "+x"(sums[row][1]), "+x"(a));
      }
      __asm__ volatile("" : "+x"(left), "+x"(right));
    }
  }
}

int main(int argc, char** argv) {
  (void)argv;
  static _Alignas(64) float data[(16 + kRows) * kSteps];
  for (unsigned i = 0; i < sizeof data / sizeof data[0]; ++i)
    data[i] = (float)(i * 2654435761U) * 0x1p-32F - 0.5F;
  const int tiles = kTilesEach * omp_get_max_threads();
  const double start = omp_get_wtime();
#pragma omp parallel for schedule(dynamic, 100)
  for (int i = 0; i < tiles; ++i) {
    if (argc > 1) {
      tile(data, 1);
    } else {
      tile(data, 0);
    }
  }
  printf("%f\n", 2.0 * kRows * 16 * kSteps * tiles / (omp_get_wtime() - start));
  return 0;
}
