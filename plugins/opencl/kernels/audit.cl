// `project`, and sdk/audit.hpp without fp64. Follows generate.cl in one program.

ulong sign_bit(Matrix matrix) { return 1UL << (8 * matrix.bytes - 1); }

long integer_value(Matrix matrix, ulong bits) {
  if (matrix.format == ASSAY_FORMAT_BOOL) return (long)bits;
  return (long)(bits ^ sign_bit(matrix)) - (long)sign_bit(matrix);
}

bool is_finite(Matrix matrix, ulong bits) {
  const ulong top = sign_bit(matrix);
  if (matrix.format == ASSAY_FORMAT_E4M3) return (bits & (top - 1)) != top - 1;
  if (matrix.format == ASSAY_FORMAT_E4M3_FNUZ) return bits != top;
  return (bits & (top - 1)) < top - (1UL << matrix.fraction_bits);
}

// Whether the scalar is a whole number of magnitude at most 2^62, and if so which.
bool whole_number(Matrix matrix, ulong bits, long* number) {
  if (matrix.fraction_bits == 0) {
    *number = integer_value(matrix, bits);
    return true;
  }
  if (!is_finite(matrix, bits)) return false;
  const ulong magnitude = bits & (sign_bit(matrix) - 1);
  const ulong one = 1UL << matrix.fraction_bits;
  const ulong significand = (magnitude & (one - 1)) | one;
  const int exponent = (int)(magnitude >> matrix.fraction_bits) - matrix.exponent_bias;
  *number = 0;
  if (exponent < 0 || exponent > 62) return magnitude == 0;
  const int shift = exponent - matrix.fraction_bits;
  const ulong whole = shift >= 0 ? significand << shift : significand >> -shift;
  *number = bits == magnitude ? (long)whole : -(long)whole;
  return shift >= 0 ? whole <= 1UL << 62 : whole << -shift == significand;
}

// Each part of `width` columns of each row gives its weighted sum and its count of fractions.
KERNEL project(MATRIX(matrix), __global const ulong* weights, ulong width, __global ulong2* parts) {
  const ulong parts_per_row = (matrix.cols + width - 1) / width;
  FOR_EACH(index, matrix.rows * parts_per_row) {
    const ulong row = index / parts_per_row;
    const ulong begin = index % parts_per_row * width;
    ulong sum = 0;
    ulong inexact = 0;
    for (ulong col = begin; col < min(begin + width, matrix.cols); ++col) {
      const ulong bits = load_bits(DATA(uchar, matrix), matrix.bytes, POSITION(matrix, row, col));
      long number;
      if (whole_number(matrix, bits, &number)) {
        sum += (ulong)number * weights[col];
      } else {
        ++inexact;
      }
    }
    parts[index] = (ulong2)(sum, inexact);
  }
}

// Mirrors RuleArgument in data.cpp.
typedef struct {
  ulong rows, cols;
  ulong bits;  // ASSAY_RULE_BOUNDED: the least magnitude, as bits, that is out of bounds
  float scalar;
  uint kind, poison, stored, invert, descending;
} Rule;

bool is_bounded(Matrix matrix, ulong bits, ulong limit) {
  if (matrix.fraction_bits == 0) return abs(integer_value(matrix, bits)) < limit;
  if (matrix.format == ASSAY_FORMAT_E4M3_FNUZ && !is_finite(matrix, bits)) return false;
  return (bits & (sign_bit(matrix) - 1)) < limit;
}

// Written with fma, since a compiler may contract a plain product into the sum that follows.
float rounded_product(float x, float y) { return fma(x, y, 0.0f); }

bool is_multiply_add(ulong actual, float x, float y, float z, ulong* expected) {
  const float value = as_float((uint)actual);
  const float fused = fma(x, y, z);
  *expected = as_uint(fused);
  return value == fused || value == rounded_product(x, y) + z;
}

void add_term(Partial* partial, float x, float y, float z) {
  const float product = rounded_product(x, y);
  const float2 term = add_pairs((float2)(product, fma(x, y, -product)), (float2)(z, 0.0f));
  partial->sum = add_pairs(partial->sum, term);
  partial->magnitude = add_pairs(partial->magnitude, term.x < 0.0f ? -term : term);
}

Partial merge(Partial total, Partial part) {
  if (part.wrong != 0 && (total.wrong == 0 || part.first_wrong < total.first_wrong)) {
    total.first_wrong = part.first_wrong;
    total.actual = part.actual;
    total.expected = part.expected;
  }
  if (part.wrong != 0) {
    const uint least_col = total.wrong == 0 ? part.least_col : total.least_col;
    total.wrong_bits |= part.wrong_bits;
    total.col_changes |= part.col_changes | (least_col ^ part.least_col);
    total.least_col = min(least_col, part.least_col);
    total.greatest_col = max(total.greatest_col, part.greatest_col);
    total.last_row = max(total.last_row, part.last_row);
  }
  total.wrong += part.wrong;
  total.sum = add_pairs(total.sum, part.sum);
  total.magnitude = add_pairs(total.magnitude, part.magnitude);
  total.checksum += part.checksum;
  return total;
}

// Merges the work-group's partials into `to`, always in the same order.
void merge_group(Partial partial, __local Partial* group, __global Partial* to) {
  const uint item = get_local_id(0);
  group[item] = partial;
  for (uint reach = GROUP_SIZE / 2; reach > 0; reach /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < reach) group[item] = merge(group[item], group[item + reach]);
  }
  if (item == 0) *to = group[0];
}

void count_wrong(Partial* partial, ulong row, ulong col, ulong cols, ulong actual, ulong expected) {
  Partial one = empty_partial();
  one.wrong = 1;
  one.first_wrong = row * cols + col;
  one.actual = actual;
  one.expected = expected;
  one.wrong_bits = actual ^ expected;
  one.last_row = (uint)row;
  one.least_col = one.greatest_col = (uint)col;
  *partial = merge(*partial, one);
}

KERNEL audit(MATRIX(subject), MATRIX(a), MATRIX(b), MATRIX(c), Rule rule, __global Partial* partials) {
  __local Partial group[GROUP_SIZE];
  Partial partial = empty_partial();
  Walk walk = {0, 0};
  FOR_EACH(index, rule.rows * rule.cols) {
    const ulong col = walk_to(&walk, index, rule.cols);
    const ulong at = POSITION(subject, walk.row, col);
    const ulong actual = rule.stored ? load_bits(DATA(uchar, subject), subject.bytes, at) : 0;
    ulong expected = 0;
    bool right = true;
    if (rule.kind == ASSAY_RULE_CONSTANT) {
      expected = rule.bits;
      right = actual == expected;
    } else if (rule.kind == ASSAY_RULE_EQUAL) {
      expected = load_bits(DATA(uchar, a), subject.bytes, at);
      right = actual == expected;
      if (rule.poison) store_bits(DATA(uchar, subject), subject.bytes, at, ~0UL);
    } else if (rule.kind == ASSAY_RULE_BOUNDED) {
      right = is_bounded(subject, actual, rule.bits);
    } else if (rule.kind == ASSAY_RULE_CHECKSUM) {
      partial.checksum += actual;
    } else if (rule.kind == ASSAY_RULE_TRIAD) {
      right = is_multiply_add(actual, rule.scalar, DATA(float, b)[col], DATA(float, a)[col],
                              &expected);
    } else if (rule.kind == ASSAY_RULE_PIPELINE) {
      const float addend = DATA(float, b)[col];
      const float d = DATA(float, a)[col] + addend;
      right = is_multiply_add(actual, d, DATA(float, c)[col], addend, &expected) || !rule.stored;
      add_term(&partial, d, DATA(float, c)[col], addend);
    }
    if (!right) count_wrong(&partial, walk.row, col, rule.cols, actual, expected);
  }
  merge_group(partial, group, partials + get_group_id(0));
}

// ASSAY_RULE_PATTERN, four columns at a time.
KERNEL audit_pattern(MATRIX(subject), Pattern pattern, Rule rule, __global Partial* partials) {
  __local Partial merged[GROUP_SIZE];
  Partial partial = empty_partial();
  const ulong groups_per_row = (subject.cols + 3) / 4;
  const ulong count = subject.rows * groups_per_row;
  FOR_EACH(step, count) {
    const ulong index = rule.descending ? count - 1 - step : step;
    const ulong row = subject.rows == 1 ? 0 : index / groups_per_row;
    const ulong group = index - row * groups_per_row;
    uint4 words = words_of(pattern, subject, row, group);
    const bool packet = is_packet(pattern, subject, group);
    uint4 loaded = packet ? DATA(uint4, subject)[group] : (uint4)(0);
    if (packet && all(loaded == words)) {
      if (rule.invert) DATA(uint4, subject)[group] = ~words;
      continue;
    }
    for (ulong col = 4 * group; col < min(4 * group + 4, subject.cols); ++col) {
      const ulong at = POSITION(subject, row, col);
      const ulong actual = packet ? loaded.x : load_bits(DATA(uchar, subject), subject.bytes, at);
      const ulong expected =
          pattern_bits(pattern, subject, row, col, words.x) & all_ones(subject.bytes);
      if (actual != expected) {
        count_wrong(&partial, row, col, subject.cols, actual, expected);
      } else if (rule.invert) {
        store_bits(DATA(uchar, subject), subject.bytes, at, ~actual);
      }
      words = words.yzwx;
      loaded = loaded.yzwx;
    }
  }
  merge_group(partial, merged, partials + get_group_id(0));
}

// One work-group merges the partials of the kernel before.
KERNEL merge_partials(__global const Partial* partials, ulong count, __global Partial* total) {
  __local Partial group[GROUP_SIZE];
  Partial partial = empty_partial();
  FOR_EACH(index, count) partial = merge(partial, partials[index]);
  merge_group(partial, group, total);
}

// Does nothing, at a time that the device's clock records.
KERNEL tick(uint unused) {}
