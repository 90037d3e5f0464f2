// sdk/pattern.hpp in integer arithmetic.

#define POSITION(matrix, row, col) ((row) * matrix.row_stride + (col) * matrix.col_stride)

ulong all_ones(int bytes) { return ~0UL >> (64 - 8 * bytes); }

// Mirrors PatternArgument in data.cpp.
typedef struct {
  ulong seed, parameter, spacing, origin;
  uint kind, stream;
} Pattern;

// Philox 4x32 with seven rounds, as in sdk/pattern.hpp.
uint4 draw(Pattern pattern, ulong row, ulong group) {
  uint4 words = (uint4)((uint)group, (uint)(group >> 32), (uint)row,
                        (uint)(row >> 32) ^ (pattern.stream << 16));
  uint2 key = (uint2)((uint)pattern.seed, (uint)(pattern.seed >> 32));
  for (int turn = 0; turn < 7; ++turn) {
    const ulong first = (ulong)words.x * 0xD2511F53U;
    const ulong second = (ulong)words.z * 0xCD9E8D57U;
    words = (uint4)((uint)(second >> 32) ^ words.y ^ key.x, (uint)second,
                    (uint)(first >> 32) ^ words.w ^ key.y, (uint)first);
    key += (uint2)(0x9E3779B9U, 0xBB67AE85U);
  }
  return words;
}

// The bits of number * 2^power, cut toward zero; what would be subnormal is zero.
ulong encode(Matrix matrix, long number, int power) {
  if (matrix.fraction_bits == 0) return (ulong)number & all_ones(matrix.bytes);
  if (number == 0) return 0;
  const ulong magnitude = abs(number);
  const int zeros = (int)clz(magnitude);
  const int exponent = 63 - zeros + power + matrix.exponent_bias;
  if (exponent <= 0) return 0;
  const ulong fraction = (magnitude << zeros << 1) >> (64 - matrix.fraction_bits);
  return ((ulong)number >> 63) << (8 * matrix.bytes - 1) |
         (ulong)exponent << matrix.fraction_bits | fraction;
}

ulong next_in_chain(ulong line, ulong lines) {
  ulong mask = lines - 1;
  for (int shift = 1; shift < 64; shift *= 2) mask |= mask >> shift;
  do {
    line = (line * 6364136223846793005UL + 1442695040888963407UL) & mask;
  } while (line >= lines);
  return line;
}

ulong widened(uint word) { return upsample(word, word * 0x9E3779B9U); }

ulong whole_magnitude(uint word, ulong most) {
  if (most > 1UL << 31) return 1 + ((widened(word) >> 1) & (most - 1));
  return 1 + (((word >> 1) * most) >> 31);
}

ulong uniform_bits(Matrix matrix, uint word, int halvings) {
  if (matrix.format == ASSAY_FORMAT_BOOL) return word & 1;
  if (matrix.fraction_bits == 0) return word & all_ones(matrix.bytes);
  if (matrix.format == ASSAY_FORMAT_F64) {
    const long wide = as_long(widened(word));
    return encode(matrix, (wide >> 10) | 1, -53 - halvings);
  }
  return encode(matrix, (as_int(word) >> 7) | 1, -24 - halvings);
}

bool is_memory_pattern(Pattern pattern) {
  return pattern.kind == ASSAY_PATTERN_CONSTANT || pattern.kind >= ASSAY_PATTERN_ADDRESS;
}

// The words of a memory test from `index` on.
uint4 memory_words(Pattern pattern, ulong index) {
  const ulong4 position = pattern.origin + index + (ulong4)(0, 1, 2, 3);
  const uint4 high = convert_uint4(position >> 32);
  const uint4 low = convert_uint4(position);
  const uint seed = (uint)pattern.seed;
  uint4 words = (uint4)(0);
  if (pattern.kind == ASSAY_PATTERN_ADDRESS) {
    words = bitselect(low << 2, (low >> 30) | (high << 2), 0U - (low & 1U));
  } else if (pattern.kind == ASSAY_PATTERN_WALKING_BIT) {
    words = (uint4)(1) << ((low + (low >> 5) + seed) & 31U);
  } else if (pattern.kind == ASSAY_PATTERN_HASH) {
    words = low * 0x9E3779B1U + (high * 0x85EBCA77U + seed);
    words = (words ^ (words >> 16)) * 0x7FEB352DU;
    words ^= words >> 15;
  }
  return words ^ (uint)pattern.parameter;
}

// What columns 4 * group to 4 * group + 3 are made from.
uint4 words_of(Pattern pattern, Matrix matrix, ulong row, ulong group) {
  return is_memory_pattern(pattern) ? memory_words(pattern, row * matrix.cols + 4 * group)
                                    : draw(pattern, row, group);
}

// Whether those columns are a memory test's words as they are, in one aligned uint4.
bool is_packet(Pattern pattern, Matrix matrix, ulong group) {
  return is_memory_pattern(pattern) && pattern.spacing <= 1 && matrix.bytes == 4 &&
         matrix.rows == 1 && matrix.col_stride == 1 && 4 * group + 4 <= matrix.cols;
}

ulong pattern_bits(Pattern pattern, Matrix matrix, ulong row, ulong col, uint word) {
  if (pattern.spacing > 1 && (matrix.cols - 1 - col) % pattern.spacing != row % pattern.spacing) {
    return 0;
  }
  switch (pattern.kind) {
    case ASSAY_PATTERN_UNIFORM: return uniform_bits(matrix, word, (int)pattern.parameter);
    case ASSAY_PATTERN_INTEGERS: {
      const long magnitude = (long)whole_magnitude(word, pattern.parameter);
      const bool negative = matrix.format != ASSAY_FORMAT_BOOL && (word & 1) != 0;
      return encode(matrix, negative ? -magnitude : magnitude, 0);
    }
    case ASSAY_PATTERN_SPARSE: return encode(matrix, word < pattern.parameter ? 1 : 0, 0);
    case ASSAY_PATTERN_CHAIN:
      return col % CHAIN_WORDS == 0 && col / CHAIN_WORDS < pattern.parameter
                 ? next_in_chain(col / CHAIN_WORDS, pattern.parameter)
                 : 0;
    case ASSAY_PATTERN_CONSTANT: return pattern.parameter;
    default: return word;
  }
}

KERNEL generate(MATRIX(matrix), Pattern pattern) {
  const ulong groups_per_row = (matrix.cols + 3) / 4;
  Walk walk = {0, 0};
  FOR_EACH(index, matrix.rows * groups_per_row) {
    const ulong group = walk_to(&walk, index, groups_per_row);
    uint4 words = words_of(pattern, matrix, walk.row, group);
    if (is_packet(pattern, matrix, group)) {
      DATA(uint4, matrix)[group] = words;
      continue;
    }
    for (ulong col = 4 * group; col < min(4 * group + 4, matrix.cols); ++col) {
      store_bits(DATA(uchar, matrix), matrix.bytes, POSITION(matrix, walk.row, col),
                 pattern_bits(pattern, matrix, walk.row, col, words.x));
      words = words.yzwx;
    }
  }
}
