/* What this machine leaves to the best GEMM that could be written: the sustained FLOP/s of one fp32
 * tile on all CPUs, with no packing and no C. Build it with -march=native, for AVX2 or AVX-512.
 *
 *   tile_loop registers   the operands stay in registers
 *   tile_loop loads       they come from the first cache
 *   tile_loop nops        a NOP stands for each load, which is free unless the core is shared */
#include <omp.h>
#include <stdio.h>

/* In assembly, since a compiler adds copies. Row r's sums are in the registers r, 1r and 2r. */
#ifdef __AVX512F__
enum { kRows = 8, kCols = 48 };
#define ROWS "0,1,2,3,4,5,6,7"
#define READ_B(read)                                                                  \
  read("vmovaps 64*(3*\\step)(%1),%%zmm8") read("vmovaps 64*(3*\\step+1)(%1),%%zmm9") \
      read("vmovaps 64*(3*\\step+2)(%1),%%zmm18")
#define READ_A(read) read("vbroadcastss 4*(8*\\step+\\row)(%0),%%zmm19")
#define UPDATE                               \
  "vfmadd231ps %%zmm19,%%zmm8,%%zmm\\row\n"  \
  "vfmadd231ps %%zmm19,%%zmm9,%%zmm1\\row\n" \
  "vfmadd231ps %%zmm19,%%zmm18,%%zmm2\\row\n"
#define CLEAR ".irp sum,\\row,1\\row,2\\row\nvpxord %%zmm\\sum,%%zmm\\sum,%%zmm\\sum\n.endr\n"
#else
enum { kRows = 6, kCols = 16 };
#define ROWS "0,1,2,3,4,5"
#define READ_B(read) \
  read("vmovaps 32*(2*\\step)(%1),%%ymm6") read("vmovaps 32*(2*\\step+1)(%1),%%ymm7")
#define READ_A(read) read("vbroadcastss 4*(6*\\step+\\row)(%0),%%ymm8")
#define UPDATE                             \
  "vfmadd231ps %%ymm8,%%ymm6,%%ymm\\row\n" \
  "vfmadd231ps %%ymm8,%%ymm7,%%ymm1\\row\n"
#define CLEAR ".irp sum,\\row,1\\row\nvpxor %%ymm\\sum,%%ymm\\sum,%%ymm\\sum\n.endr\n"
#endif
enum { kSteps = 112, kTilesEach = 1000000 };

#define NOTHING(instruction) ""
#define LOAD(instruction) instruction "\n"
#define NOP(instruction) "nop\n"
#define FOUR_STEPS(read, at)                                                                    \
  __asm__ volatile(".irp step,0,1,2,3\n" READ_B(read) ".irp row," ROWS "\n" READ_A(read) UPDATE \
                   ".endr\n.endr"                                                               \
                   :                                                                            \
                   : "r"(strip + (at)*kRows), "r"(panel + (at)*kCols)                           \
                   : "memory")

static _Alignas(64) float panel[kSteps * kCols];
static _Alignas(64) float strip[kSteps * kRows];

/* Out of line, where the calling convention lets it overwrite every vector register. */
static __attribute__((noipa)) void tile(char mode) {
  __asm__ volatile(".irp row," ROWS "\n" CLEAR ".endr" ::);
  FOUR_STEPS(LOAD, 0L);
  for (long at = 4; mode == 'r' && at < kSteps; at += 4) FOUR_STEPS(NOTHING, at);
  for (long at = 4; mode == 'l' && at < kSteps; at += 4) FOUR_STEPS(LOAD, at);
  for (long at = 4; mode == 'n' && at < kSteps; at += 4) FOUR_STEPS(NOP, at);
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  for (unsigned i = 0; i < kSteps * kCols; ++i) {
    strip[i / kCols * kRows + i % kRows] = panel[i] = (float)(i * 2654435761U) * 0x1p-32F - 0.5F;
  }
  const int tiles = kTilesEach * omp_get_max_threads();
  const double start = omp_get_wtime();
#pragma omp parallel for schedule(dynamic, 200)
  for (int i = 0; i < tiles; ++i) tile(argv[1][0]);
  printf("%f\n", 2.0 * kRows * kCols * kSteps * tiles / (omp_get_wtime() - start));
  return 0;
}
