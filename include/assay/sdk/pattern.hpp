// The definition of every assay_pattern: any scalar follows from the seed and its position alone.
#pragma once

#include <assay/sdk/scalar.hpp>
#include <cstdint>

namespace assay::sdk {

/// Four neighbouring columns of a row share one draw.
constexpr std::uint64_t kDrawWidth = 4;
/// The 32-bit words in one link of a chain.
constexpr std::uint64_t kChainWords = 16;

/// The constants of Philox 4x32 (Salmon and others, 2011). It is written out so that a plug-in
/// needs no other headers. The tests compare it with its authors' library.
constexpr std::uint32_t kPhiloxFactor0 = 0xD2511F53, kPhiloxFactor1 = 0xCD9E8D57;
constexpr std::uint32_t kPhiloxKeyStep0 = 0x9E3779B9, kPhiloxKeyStep1 = 0xBB67AE85;

struct Draw {
  std::uint32_t v[kDrawWidth];
};

/// Random words for columns 4 * group to 4 * group + 3. Seven rounds is the fewest with which
/// Philox passes BigCrush.
ASSAY_ANYWHERE Draw draw(const assay_pattern& pattern, std::uint64_t row, std::uint64_t group) {
  const auto low = [](std::uint64_t value) { return static_cast<std::uint32_t>(value); };
  Draw words = {{low(group), low(group >> 32), low(row), low(row >> 32) ^ pattern.stream << 16}};
  for (std::uint32_t round = 0; round < 7; ++round) {
    const std::uint64_t first = std::uint64_t{words.v[0]} * kPhiloxFactor0;
    const std::uint64_t second = std::uint64_t{words.v[2]} * kPhiloxFactor1;
    words = {{low(second >> 32) ^ words.v[1] ^ (low(pattern.seed) + round * kPhiloxKeyStep0),
              low(second),
              low(first >> 32) ^ words.v[3] ^ (low(pattern.seed >> 32) + round * kPhiloxKeyStep1),
              low(first)}};
  }
  return words;
}

/// The line after `line` in one cycle through all `lines`. The congruential step visits every
/// number below a power of two; those past the end are skipped.
ASSAY_ANYWHERE std::uint64_t next_in_chain(std::uint64_t line, std::uint64_t lines) {
  std::uint64_t mask = lines - 1;
  for (int shift = 1; shift < 64; shift *= 2) mask |= mask >> shift;
  do {
    line = (line * 6364136223846793005ULL + 1442695040888963407ULL) & mask;
  } while (line >= lines);
  return line;
}

/// Zeros in the low half of an fp64 significand would test less, and draw less power.
ASSAY_ANYWHERE std::uint64_t widened(std::uint32_t word) {
  const std::uint32_t low = word * 0x9E3779B9U;
  return std::uint64_t{word} << 32 | low;
}

/// From 1 to `most`.
ASSAY_ANYWHERE std::uint64_t whole_magnitude(std::uint32_t word, std::uint64_t most) {
  if (most > std::uint64_t{1} << 31) return 1 + (widened(word) >> 1 & (most - 1));
  return 1 + ((word >> 1) * most >> 31);
}

ASSAY_ANYWHERE std::uint64_t uniform_bits(assay_format format, std::uint32_t word,
                                          std::uint64_t halvings) {
  if (!is_float(format)) return word & (format == ASSAY_FORMAT_BOOL ? 1 : all_ones(format));
  const auto scale = bits_as<double>((1023 - halvings) << 52);
  if (format == ASSAY_FORMAT_F64) {
    const auto wide = static_cast<std::int64_t>(widened(word));
    return bits_as<std::uint64_t>(static_cast<double>(wide >> 10 | 1) * 0x1p-53 * scale);
  }
  // Odd multiples of 2^-24: never 0 or 1, and exact in fp32.
  const double value = (static_cast<std::int32_t>(word) >> 7 | 1) * 0x1p-24 * scale;
  return format == ASSAY_FORMAT_F32 ? bits_as<std::uint32_t>(static_cast<float>(value))
                                    : encode(format, value);
}

/// Whether `memory_words` defines the pattern.
ASSAY_ANYWHERE bool is_memory_pattern(const assay_pattern& pattern) {
  return pattern.kind == ASSAY_PATTERN_CONSTANT ||
         (pattern.kind >= ASSAY_PATTERN_ADDRESS && pattern.kind <= ASSAY_PATTERN_HASH);
}

/// The word of a memory test at position 2^32 * high + low. `Words` is std::uint32_t or a vector of
/// them. A device must compute these faster than its memory delivers them.
template <class Words>
ASSAY_ANYWHERE Words memory_words(assay_pattern_kind kind, const assay_pattern& pattern,
                                  std::uint32_t high, Words low) {
  const auto seed = static_cast<std::uint32_t>(pattern.seed);
  Words words{};
  if (kind == ASSAY_PATTERN_ADDRESS) {
    const Words odd = 0U - (low & 1U);
    words = (low << 2 & ~odd) | ((low >> 30 | high << 2) & odd);
  } else if (kind == ASSAY_PATTERN_WALKING_BIT) {
    // The bit moves one more place every 32 words, so that within 4 KiB it visits every line of a
    // bus of up to 1024 bits.
    words = (words + 1U) << ((low + (low >> 5) + seed) & 31U);
  } else if (kind == ASSAY_PATTERN_HASH) {
    // Each step can be undone, so no two words with the same `high` are equal.
    words = low * 0x9E3779B1U + (high * 0x85EBCA77U + seed);
    words = (words ^ words >> 16) * 0x7FEB352DU;
    words ^= words >> 15;
  }
  return words ^ static_cast<std::uint32_t>(pattern.parameter);
}

/// `kind` is the pattern's. It is passed apart so that a loop can make it a constant.
ASSAY_ANYWHERE std::uint32_t memory_word(assay_pattern_kind kind, const assay_pattern& pattern,
                                         std::uint64_t index) {
  const std::uint64_t position = pattern.origin + index;
  return memory_words(kind, pattern, static_cast<std::uint32_t>(position >> 32),
                      static_cast<std::uint32_t>(position));
}

/// The bits of scalar (row, col), given its word of `draw(pattern, row, col / 4)`.
ASSAY_ANYWHERE std::uint64_t pattern_bits(const assay_pattern& pattern, const assay_matrix& matrix,
                                          std::uint64_t row, std::uint64_t col,
                                          std::uint32_t word) {
  // Counted from the right, so that the last column, where kernel bugs show, is never empty.
  if (pattern.spacing > 1 && (matrix.cols - 1 - col) % pattern.spacing != row % pattern.spacing) {
    return 0;
  }
  switch (pattern.kind) {
    case ASSAY_PATTERN_CONSTANT:
    case ASSAY_PATTERN_COUNT: break;
    case ASSAY_PATTERN_UNIFORM: return uniform_bits(matrix.format, word, pattern.parameter);
    case ASSAY_PATTERN_INTEGERS: {
      const auto magnitude = static_cast<std::int64_t>(whole_magnitude(word, pattern.parameter));
      const std::int64_t sign = matrix.format == ASSAY_FORMAT_BOOL ? 0 : -std::int64_t{word & 1};
      return encode(matrix.format, static_cast<double>((magnitude ^ sign) - sign));
    }
    case ASSAY_PATTERN_SPARSE: return encode(matrix.format, word < pattern.parameter ? 1 : 0);
    case ASSAY_PATTERN_CHAIN:
      return col % kChainWords == 0 && col / kChainWords < pattern.parameter
                 ? next_in_chain(col / kChainWords, pattern.parameter)
                 : 0;
    case ASSAY_PATTERN_ADDRESS:
    case ASSAY_PATTERN_WALKING_BIT:
    case ASSAY_PATTERN_HASH:
      return memory_word(pattern.kind, pattern, row * matrix.cols + col) & all_ones(matrix.format);
  }
  return pattern.parameter;
}

/// `draw`, for the patterns that use it.
ASSAY_ANYWHERE Draw draw_if_used(const assay_pattern& pattern, std::uint64_t row,
                                 std::uint64_t group) {
  const bool unused = is_memory_pattern(pattern) || pattern.kind == ASSAY_PATTERN_CHAIN;
  return unused ? Draw{} : draw(pattern, row, group);
}

/// The bits of scalar (row, col).
ASSAY_ANYWHERE std::uint64_t pattern_bits(const assay_pattern& pattern, const assay_matrix& matrix,
                                          std::uint64_t row, std::uint64_t col) {
  const Draw words = draw_if_used(pattern, row, col / kDrawWidth);
  // Not words.v[lane]: a GPU keeps an array in registers only if its indices are constants.
  const std::uint64_t lane = col % kDrawWidth;
  const std::uint32_t word =
      lane < 2 ? (lane == 0 ? words.v[0] : words.v[1]) : (lane == 2 ? words.v[2] : words.v[3]);
  return pattern_bits(pattern, matrix, row, col, word);
}

/// Stores columns 4 * group to 4 * group + 3 of a row, as far as they exist.
ASSAY_ANYWHERE void generate_group(const assay_pattern& pattern, const assay_matrix& matrix,
                                   std::uint64_t row, std::uint64_t group) {
  const Draw words = draw_if_used(pattern, row, group);
  for (std::uint64_t lane = 0; lane < kDrawWidth; ++lane) {
    const std::uint64_t col = group * kDrawWidth + lane;
    if (col < matrix.cols) {
      store(matrix, row, col, pattern_bits(pattern, matrix, row, col, words.v[lane]));
    }
  }
}

}  // namespace assay::sdk
