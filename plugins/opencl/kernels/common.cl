// The start of every program. The host defines GROUP_SIZE and the ASSAY_ enumerators.
// Only a GEMM in fp64 may use `double`, and nothing computes in `half`: both are optional.

#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void
#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)

// An assay_matrix with the traits of its format. Mirrors MatrixArgument in queue.cpp.
typedef struct {
  ulong offset, rows, cols, row_stride, col_stride;
  int format, bytes, fraction_bits, exponent_bias;
} Matrix;

// A kernel's two parameters for one matrix, and the address of its first scalar.
#define MATRIX(name) __global uchar *name##_buffer, Matrix name
#define DATA(type, name) ((__global type*)(name##_buffer + name.offset))

// One work-group's part of an assay_outcome. Mirrors Partial in outcomes.hpp.
typedef struct {
  float2 sum, magnitude;  // pairs
  ulong checksum, wrong, first_wrong, actual, expected, wrong_bits;
  uint last_row, least_col, greatest_col, col_changes;
} Partial;

// Shares [0, count) among the work-items. A CPU core wants one contiguous part; on a GPU,
// neighbouring items want neighbouring addresses.
#if GROUP_SIZE == 1
#define FOR_EACH(i, count)                                                   \
  for (ulong i##_share = (count) / get_global_size(0) + 1,                   \
             i = i##_share * get_global_id(0),                               \
             i##_end = min(i + i##_share, (ulong)(count));                   \
       i < i##_end; ++i)
#else
#define FOR_EACH(i, count) for (ulong i = get_global_id(0); i < (count); i += get_global_size(0))
#endif

// What `sum`, the rounded a + b, lost (Knuth's two-sum).
#define ROUNDING_ERROR(a, b, sum) (((a) - ((sum) - ((sum) - (a)))) + ((b) - ((sum) - (a))))

// A pair stands for x + y, and carries about 46 bits.
float2 pair_of(float a, float b) {
  const float sum = a + b;
  return (float2)(sum, ROUNDING_ERROR(a, b, sum));
}

float2 add_pairs(float2 a, float2 b) {
  const float2 high = pair_of(a.x, b.x);
  return pair_of(high.x, high.y + (a.y + b.y));
}

Partial empty_partial(void) {
  const Partial partial = {(float2)(0.0f), (float2)(0.0f), 0, 0, 0, 0, 0, 0, 0, 0, 0, 0};
  return partial;
}

ulong load_bits(__global const uchar* data, int bytes, ulong at) {
  switch (bytes) {
    case 8: return ((__global const ulong*)data)[at];
    case 4: return ((__global const uint*)data)[at];
    case 2: return ((__global const ushort*)data)[at];
    default: return data[at];
  }
}

void store_bits(__global uchar* data, int bytes, ulong at, ulong bits) {
  switch (bytes) {
    case 8: ((__global ulong*)data)[at] = bits; break;
    case 4: ((__global uint*)data)[at] = (uint)bits; break;
    case 2: ((__global ushort*)data)[at] = (ushort)bits; break;
    default: data[at] = (uchar)bits;
  }
}

// The row and column of a rising index, with a division only when it leaves the row.
typedef struct {
  ulong row, row_start;
} Walk;

ulong walk_to(Walk* walk, ulong index, ulong cols) {
  if (index - walk->row_start >= cols) {
    walk->row = index / cols;
    walk->row_start = walk->row * cols;
  }
  return index - walk->row_start;
}
