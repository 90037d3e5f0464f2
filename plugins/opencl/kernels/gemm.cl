// A tiled GEMM and the register-only loop that bounds it. The host defines one TYPE_, SIDE (a
// work-group is SIDE x SIDE), ROWS (of C for each item), DEPTH, TRANSPOSED_A, TRANSPOSED_B,
// PEAK_WIDTH and PEAK_CHAINS.
// Integers are summed unsigned, where overflow is defined and gives the same bits.

#if defined(TYPE_FP64)
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define NUMBER double
#elif defined(TYPE_FP32)
#define NUMBER float
#elif defined(TYPE_FP16)
#define NUMBER float
#define LOAD(matrix, at) vload_half(at, DATA(half, matrix))
#define STORE(matrix, at, value) vstore_half_rte(value, at, DATA(half, matrix))
#elif defined(TYPE_BF16)
#define NUMBER float
#define LOAD(matrix, at) as_float((uint)DATA(ushort, matrix)[at] << 16)
#define STORE(matrix, at, value) DATA(ushort, matrix)[at] = nearest_bf16(value)
ushort nearest_bf16(float value) {
  const uint bits = as_uint(value);
  // Rounding could carry a NaN's bits round to zero, and hide it.
  return isnan(value) ? 0x7FC0 : (ushort)((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16);
}
#elif defined(TYPE_INT8)
#define NUMBER uint
#define LOAD(matrix, at) (uint)(DATA(char, matrix)[at])
#elif defined(TYPE_INT16)
#define NUMBER ushort
#elif defined(TYPE_INT32)
#define NUMBER uint
#elif defined(TYPE_BOOL)
#define NUMBER uchar
#define MULTIPLY_ADD(a, b, sum) (((a) & (b)) | (sum))
#endif

#ifndef LOAD
#define LOAD(matrix, at) DATA(NUMBER, matrix)[at]
#endif
#ifndef STORE
#define STORE(matrix, at, value) DATA(NUMBER, matrix)[at] = (value)
#endif
#ifndef MULTIPLY_ADD
#define MULTIPLY_ADD(a, b, sum) ((a) * (b) + (sum))
#endif

// Each item holds ROWS x 8 of C.
typedef JOIN(NUMBER, 8) numbers;
#define TILE_M (SIDE * ROWS)
#define TILE_N (SIDE * 8)
#define POSITION(matrix, row, col, transposed) \
  (transposed ? (col) * matrix.col_stride + (row) : (row) * matrix.row_stride + (col))

// Where the item's `at`-th scalar lies in a tile, so that neighbours are close in memory.
uint2 place_in_tile(uint at, uint rows, uint cols, bool by_rows) {
  return by_rows ? (uint2)(at / cols, at % cols) : (uint2)(at % rows, at / rows);
}

// The work-groups take one product after another. Those lie so many bytes apart.
__kernel __attribute__((reqd_work_group_size(SIDE * SIDE, 1, 1))) void gemm(
    MATRIX(a), MATRIX(b), MATRIX(c), ulong a_apart, ulong b_apart, ulong c_apart) {
  __local NUMBER a_tile[TILE_M * DEPTH];
  __local numbers b_tile[DEPTH * SIDE];
  const uint item = get_local_id(0);
  const ulong tiles_across = (c.cols + TILE_N - 1) / TILE_N;
  const ulong tiles = (c.rows + TILE_M - 1) / TILE_M * tiles_across;
  const ulong product = get_group_id(0) / tiles;
  const ulong top = get_group_id(0) % tiles / tiles_across * TILE_M;
  const ulong left = get_group_id(0) % tiles_across * TILE_N;
  a_buffer += product * a_apart;
  b_buffer += product * b_apart;
  c_buffer += product * c_apart;

  numbers sums[ROWS];
#pragma unroll
  for (int r = 0; r < ROWS; ++r) sums[r] = (numbers)(0);

  for (ulong start = 0; start < a.cols; start += DEPTH) {
    for (uint at = item; at < TILE_M * DEPTH; at += SIDE * SIDE) {
      const uint2 place = place_in_tile(at, TILE_M, DEPTH, !TRANSPOSED_A);
      const ulong row = top + place.x;
      const ulong col = start + place.y;
      a_tile[place.x * DEPTH + place.y] =
          row < a.rows && col < a.cols ? LOAD(a, POSITION(a, row, col, TRANSPOSED_A)) : 0;
    }
    for (uint at = item; at < DEPTH * TILE_N; at += SIDE * SIDE) {
      const uint2 place = place_in_tile(at, DEPTH, TILE_N, !TRANSPOSED_B);
      const ulong row = start + place.x;
      const ulong col = left + place.y;
      ((__local NUMBER*)b_tile)[place.x * TILE_N + place.y] =
          row < b.rows && col < b.cols ? LOAD(b, POSITION(b, row, col, TRANSPOSED_B)) : 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int p = 0; p < DEPTH; ++p) {
      const numbers across = b_tile[p * SIDE + item % SIDE];
#pragma unroll
      for (int r = 0; r < ROWS; ++r) {
        const numbers down = (numbers)(a_tile[(r * SIDE + item / SIDE) * DEPTH + p]);
        sums[r] = MULTIPLY_ADD(down, across, sums[r]);
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  // A copy, since an index that is not constant would move the sums out of registers.
  NUMBER results[ROWS * 8];
#pragma unroll
  for (int r = 0; r < ROWS; ++r) vstore8(sums[r], r, results);
  for (int at = 0; at < ROWS * 8; ++at) {
    const ulong row = top + at / 8 * SIDE + item / SIDE;
    const ulong col = left + item % SIDE * 8 + at % 8;
    if (row < c.rows && col < c.cols) STORE(c, row * c.row_stride + col, results[at]);
  }
}

typedef JOIN(NUMBER, PEAK_WIDTH) chain;

// PEAK_CHAINS * PEAK_WIDTH independent multiply-adds for each round. Every lane starts from its
// own value, which the compiler cannot know, and so none can be dropped or shared. The result
// replaces the addend as in a GEMM, the only form that some GPUs issue in pairs. Floating-point
// lanes start so small that x * x + x hardly grows.
KERNEL peak(float spread, uint rounds, __global chain* sink) {
  NUMBER lanes[PEAK_WIDTH];
  for (int lane = 0; lane < PEAK_WIDTH; ++lane) {
    lanes[lane] = (NUMBER)(spread * (get_global_id(0) % 64 + lane + 1));
  }
  const chain seed = JOIN(vload, PEAK_WIDTH)(0, lanes);
  chain x[PEAK_CHAINS];
#pragma unroll
  for (int i = 0; i < PEAK_CHAINS; ++i) x[i] = seed * (NUMBER)(i + 1);
#pragma unroll 4
  for (uint turn = 0; turn < rounds; ++turn) {
#pragma unroll
    for (int i = 0; i < PEAK_CHAINS; ++i) x[i] = MULTIPLY_ADD(x[i], x[i], x[i]);
  }
#pragma unroll
  for (int i = 1; i < PEAK_CHAINS; ++i) x[0] += x[i];
  sink[get_global_id(0)] = x[0];
}
