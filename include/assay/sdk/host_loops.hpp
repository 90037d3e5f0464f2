// The inner loops of host_data.hpp: pattern.hpp and audit.hpp rewritten so that compilers
// vectorise them at -O3. Those two files remain the definition. A loop here can only confirm that
// a span is right; every other span is checked again by the definition.
#pragma once

#include <algorithm>
#include <assay/sdk/audit.hpp>
#include <assay/sdk/pattern.hpp>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace assay::sdk::detail {

/// The most scalars that a loop is given: their words fit the first-level cache.
constexpr std::uint64_t kSpanWidth = 2048;

template <assay_format Format>
using BitsOf = std::conditional_t<
    size_of(Format) == 8, std::uint64_t,
    std::conditional_t<size_of(Format) == 4, std::uint32_t,
                       std::conditional_t<size_of(Format) == 2, std::uint16_t, std::uint8_t>>>;

#if defined(__x86_64__) && !defined(__CUDACC__) && !defined(__HIPCC__)
#define ASSAY_MAY_HAVE_AVX2

template <class Loop>
__attribute__((target("avx2"), flatten)) auto compiled_for_avx2(const Loop& loop) {
  return loop();
}
#endif

/// Calls `loop`, compiled for wider vectors where the CPU has them. The results are the same.
template <class Loop>
auto with_wide_vectors(const Loop& loop) {
#if defined(ASSAY_MAY_HAVE_AVX2)
  if (__builtin_cpu_supports("avx2")) return compiled_for_avx2(loop);
#endif
  return loop();
}

// ---- Patterns ----

#if defined(ASSAY_MAY_HAVE_AVX2)
/// Philox on sixteen counters at a time. A word sits in the low half of a 64-bit lane, where the
/// widening multiply wants it, and the high half is ignored. Returns how many groups it drew.
__attribute__((target("avx2"), noinline)) inline std::uint64_t draw_with_avx2(
    const assay_pattern& pattern, std::uint64_t row, std::uint64_t first_group,
    std::uint64_t groups, std::uint32_t* words) {
  using Lanes = std::uint64_t __attribute__((vector_size(32)));
  using Halves = int __attribute__((vector_size(32)));
  // A round waits for the one before it, so several vectors of counters take turns.
  constexpr std::uint64_t kWays = 4, kBatch = 4 * kWays;
  const Lanes zero{};
  const auto first_factor = reinterpret_cast<Halves>(zero + kPhiloxFactor0);
  const auto second_factor = reinterpret_cast<Halves>(zero + kPhiloxFactor1);
  const Lanes seed_low = zero + pattern.seed;
  const Lanes seed_high = zero + (pattern.seed >> 32);
  const Lanes row_high = zero + (row >> 32 ^ pattern.stream << 16);
  std::uint64_t done = 0;
  for (; done + kBatch <= groups; done += kBatch) {
    Lanes w[kWays][kDrawWidth];
#pragma GCC unroll 4
    for (std::uint64_t way = 0; way < kWays; ++way) {
      // In the order that interleaving within 128 bits undoes.
      const Lanes group = Lanes{0, 2, 1, 3} + (first_group + done + 4 * way);
      w[way][0] = group;
      w[way][1] = group >> 32;
      w[way][2] = zero + row;
      w[way][3] = row_high;
    }
#pragma GCC unroll 7
    for (std::uint64_t round = 0; round < 7; ++round) {
#pragma GCC unroll 4
      for (auto& [w0, w1, w2, w3] : w) {
        const auto first = reinterpret_cast<Lanes>(
            __builtin_ia32_pmuludq256(reinterpret_cast<Halves>(w0), first_factor));
        const auto second = reinterpret_cast<Lanes>(
            __builtin_ia32_pmuludq256(reinterpret_cast<Halves>(w2), second_factor));
        w0 = second >> 32 ^ (w1 ^ (seed_low + round * kPhiloxKeyStep0));
        w2 = first >> 32 ^ (w3 ^ (seed_high + round * kPhiloxKeyStep1));
        w1 = second;
        w3 = first;
      }
    }
#pragma GCC unroll 4
    for (const auto& [w0, w1, w2, w3] : w) {
      const Lanes low = (w0 & 0xFFFFFFFFU) | w1 << 32;
      const Lanes high = (w2 & 0xFFFFFFFFU) | w3 << 32;
      const Lanes front{low[0], high[0], low[2], high[2]};
      const Lanes back{low[1], high[1], low[3], high[3]};
      std::memcpy(words, &front, sizeof front);
      std::memcpy(words + 2 * kDrawWidth, &back, sizeof back);
      words += 4 * kDrawWidth;
    }
  }
  return done;
}
#endif

/// The words of `draw` for neighbouring groups, one after the other.
inline void draw_words(const assay_pattern& pattern, std::uint64_t row, std::uint64_t first_group,
                       std::uint64_t groups, std::uint32_t* words) {
  std::uint64_t done = 0;
#if defined(ASSAY_MAY_HAVE_AVX2)
  if (__builtin_cpu_supports("avx2"))
    done = draw_with_avx2(pattern, row, first_group, groups, words);
#endif
  for (; done < groups; ++done) {
    const Draw drawn = draw(pattern, row, first_group + done);
    for (std::uint64_t lane = 0; lane < kDrawWidth; ++lane) {
      words[done * kDrawWidth + lane] = drawn.v[lane];
    }
  }
}

/// `encode` of a value that is a normal fp32, in 32-bit arithmetic.
template <assay_format Format>
ASSAY_ANYWHERE BitsOf<Format> encode_fp32(float value) {
  if constexpr (Format == ASSAY_FORMAT_F64) {
    return bits_as<std::uint64_t>(static_cast<double>(value));
  } else if constexpr (Format == ASSAY_FORMAT_F32) {
    return bits_as<std::uint32_t>(value);
  } else {
    constexpr FormatTraits kTraits = traits_of(Format);
    const auto bits = bits_as<std::uint32_t>(value);
    const int magnitude = static_cast<int>((bits & 0x7FFFFFFFU) >> (23 - kTraits.fraction_bits)) -
                          ((127 - kTraits.exponent_bias) << kTraits.fraction_bits);
    const std::uint32_t encoded = bits >> 31 << (8 * kTraits.bytes - 1) | magnitude;
    return static_cast<BitsOf<Format>>(magnitude < 1 << kTraits.fraction_bits ? 0 : encoded);
  }
}

/// The largest whole number that `words_to_scalars` makes by way of fp32.
constexpr std::uint64_t kLargestInFp32 = 1 << 24;

/// Whether `words_to_scalars` can make the pattern's values.
inline bool has_fast_loop(const assay_pattern& pattern, assay_format format) {
  switch (pattern.kind) {
    case ASSAY_PATTERN_UNIFORM: return pattern.parameter <= 100;
    case ASSAY_PATTERN_INTEGERS:
      return pattern.parameter <= kLargestInFp32 || format == ASSAY_FORMAT_F64;
    case ASSAY_PATTERN_SPARSE: return pattern.parameter <= UINT32_MAX;
    default: return pattern.kind == ASSAY_PATTERN_CONSTANT;
  }
}

/// `pattern_bits` of each word, apart from the spacing.
template <assay_format Format>
void words_to_scalars(const assay_pattern& pattern, const std::uint32_t* __restrict words,
                      std::uint64_t count, BitsOf<Format>* __restrict scalars) {
  using Bits = BitsOf<Format>;
  const auto each = [&](const auto& convert) {
    for (std::uint64_t at = 0; at < count; ++at)
      scalars[at] = static_cast<Bits>(convert(words[at]));
  };
  const auto parameter = static_cast<std::uint32_t>(pattern.parameter);
  if (pattern.kind == ASSAY_PATTERN_CONSTANT) {
    std::fill_n(scalars, count, static_cast<Bits>(pattern.parameter));
  } else if (pattern.kind == ASSAY_PATTERN_SPARSE) {
    each([&](std::uint32_t word) { return encode(Format, 1) * (word < parameter ? 1 : 0); });
  } else if (Format == ASSAY_FORMAT_F64 && pattern.parameter > kLargestInFp32) {
    each([most = pattern.parameter](std::uint32_t word) {
      const auto magnitude = static_cast<std::int64_t>(whole_magnitude(word, most));
      return bits_as<std::uint64_t>(static_cast<double>(magnitude)) | std::uint64_t{word} << 63;
    });
  } else if (pattern.kind == ASSAY_PATTERN_INTEGERS) {
    each([&](std::uint32_t word) {
      const int magnitude = 1 + static_cast<int>(std::uint64_t{word & ~1U} * parameter >> 32);
      const int sign = Format == ASSAY_FORMAT_BOOL ? 0 : -static_cast<int>(word & 1);
      if constexpr (is_float(Format)) {
        return encode_fp32<Format>(static_cast<float>((magnitude ^ sign) - sign));
      } else {
        return (magnitude ^ sign) - sign;
      }
    });
  } else if constexpr (is_float(Format) && Format != ASSAY_FORMAT_F64) {
    const auto scale = bits_as<float>((127 - 24 - parameter) << 23);
    each([&](std::uint32_t word) {
      return encode_fp32<Format>(static_cast<float>(static_cast<int>(word) >> 7 | 1) * scale);
    });
  } else {
    each([&](std::uint32_t word) { return uniform_bits(Format, word, parameter); });
  }
}

/// `memory_word` for `count` neighbours, from index `first` on.
template <assay_pattern_kind Kind, class Bits>
void memory_scalars(assay_pattern pattern, std::uint64_t first, std::uint64_t count,
                    Bits* scalars) {
  // In runs that share the high half of their position, so that the loop needs only 32 bits.
  for (std::uint64_t done = 0; done < count;) {
    const std::uint64_t position = pattern.origin + first + done;
    const auto high = static_cast<std::uint32_t>(position >> 32);
    auto low = static_cast<std::uint32_t>(position);
    const std::uint64_t end = std::min(count, done + (std::uint64_t{1} << 32) - low);
    for (; done < end; ++done) {
      scalars[done] = static_cast<Bits>(memory_words(Kind, pattern, high, low++));
    }
  }
}

// ---- Projection ----

/// `decode` without branches. An fp16 NaN or infinity becomes 0.5, which is not a whole number.
template <assay_format Format>
ASSAY_ANYWHERE double decode_branchless(BitsOf<Format> bits) {
  if constexpr (Format == ASSAY_FORMAT_BF16) {
    return bits_as<float>(std::uint32_t{bits} << 16);
  } else if constexpr (Format == ASSAY_FORMAT_F16) {
    const std::uint32_t magnitude = bits & 0x7FFFU;
    const std::uint32_t finite = magnitude < 0x7C00 ? magnitude : 0x3800;
    return bits_as<float>((bits & 0x8000U) << 16 | finite << 13) * 0x1p112F;
  } else {
    return decode(Format, bits);
  }
}

/// Adds the scalars times the weights to `sum`, if all are whole numbers under 2^51.
template <assay_format Format>
bool project_whole(const BitsOf<Format>* scalars, const std::uint64_t* weights, std::uint64_t count,
                   std::uint64_t& sum) {
  std::uint64_t numbers[kSpanWidth];
  std::uint64_t not_whole = 0;
  for (std::uint64_t at = 0; at < count; ++at) {
    const double value = decode_branchless<Format>(scalars[at]);
    if constexpr (is_float(Format)) {
      // Adding this leaves a whole number in the low bits. Any other value changes the exponent,
      // or does not come back when it is taken off again.
      constexpr double kShift = 0x1.8p52;
      const auto shifted = bits_as<std::uint64_t>(value + kShift);
      numbers[at] = shifted - bits_as<std::uint64_t>(kShift);
      not_whole |= (shifted ^ bits_as<std::uint64_t>(kShift)) >> 52 |
                   bits_as<std::uint64_t>(value + kShift - kShift - value);
    } else {
      numbers[at] = static_cast<std::uint64_t>(static_cast<std::int32_t>(value));
    }
  }
  if (not_whole != 0) return false;
  std::uint64_t total = 0;
#pragma GCC unroll 4
  for (std::uint64_t at = 0; at < count; ++at) {
    std::uint64_t number = numbers[at];
    // Keeps the loop scalar: vector units before AVX-512 are slower at 64-bit products.
    __asm__("" : "+r"(number));
    total += number * weights[at];
  }
  sum += total;
  return true;
}

/// Adds the scalars times their ASSAY_REAL_WEIGHTS weights each to as many sums.
template <assay_format Format>
void project_real_span(const BitsOf<Format>* scalars, const double* weights, std::uint64_t count,
                       double* sums) {
  // The widest vector that every CPU has.
  using Pair = double __attribute__((vector_size(16)));
  double values[kSpanWidth];
  for (std::uint64_t at = 0; at < count; ++at) values[at] = decode_branchless<Format>(scalars[at]);
  Pair totals[ASSAY_REAL_WEIGHTS / 2];
  std::memcpy(totals, sums, sizeof totals);
  for (std::uint64_t at = 0; at < count; ++at) {
#pragma GCC unroll 8
    for (Pair& total : totals) {
      total += Pair{weights[0], weights[1]} * values[at];
      weights += 2;
    }
  }
  std::memcpy(sums, totals, sizeof totals);
}

// ---- Audits ----

template <class Bits>
bool all_are(const Bits* scalars, std::uint64_t count, std::uint64_t bits) {
  Bits differences = 0;
  for (std::uint64_t at = 0; at < count; ++at) differences |= scalars[at] ^ static_cast<Bits>(bits);
  return differences == 0 && bits == static_cast<Bits>(bits);
}

/// Without their signs, floats order as their bits do, with infinity and NaN last.
template <assay_format Format>
bool all_bounded(const BitsOf<Format>* scalars, std::uint64_t count, double bound) {
  if (!is_float(Format) || Format == ASSAY_FORMAT_E4M3_FNUZ) return false;
  using Signed = std::make_signed_t<BitsOf<Format>>;
  Signed largest = 0;
  for (std::uint64_t at = 0; at < count; ++at) {
    const auto magnitude = static_cast<Signed>(scalars[at] & all_ones(Format) >> 1);
    largest = magnitude > largest ? magnitude : largest;
  }
  return decode(Format, largest) <= bound;
}

template <class Bits>
std::uint32_t checksum_of(const Bits* scalars, std::uint64_t count) {
  std::uint32_t checksum = 0;
  for (std::uint64_t at = 0; at < count; ++at) checksum += static_cast<std::uint32_t>(scalars[at]);
  return checksum;
}

inline bool all_triads(const float* actual, const float* x, const float* z, double scalar,
                       std::uint64_t count) {
  int wrong = 0;
  for (std::uint64_t at = 0; at < count; ++at) {
    const double product = scalar * z[at];
    const auto fused = static_cast<float>(product + x[at]);
    const float unfused = static_cast<float>(product) + x[at];
    wrong |= static_cast<int>(actual[at] != fused) & static_cast<int>(actual[at] != unfused);
  }
  return wrong == 0;
}

/// Whether `actual`, unless it is null, is E rounded once. If so, sums E and |E| into `outcome`.
inline bool all_pipelines(const float* actual, const float* a, const float* b, const float* c,
                          std::uint64_t count, assay_outcome& outcome) {
  constexpr std::uint64_t kWays = 8;
  double terms[kSpanWidth + kWays];
  int wrong = 0;
  const float* compared = actual != nullptr ? actual : a;
  for (std::uint64_t at = 0; at < count; ++at) {
    terms[at] = static_cast<double>(a[at] + b[at]) * c[at] + b[at];
    wrong |= static_cast<int>(compared[at] != static_cast<float>(terms[at]));
  }
  if (actual != nullptr && wrong != 0) return false;
  std::fill_n(terms + count, kWays, 0);
  double sums[kWays] = {};
  double magnitudes[kWays] = {};
  for (std::uint64_t at = 0; at < count; at += kWays) {
    for (std::uint64_t way = 0; way < kWays; ++way) {
      sums[way] += terms[at + way];
      magnitudes[way] += __builtin_fabs(terms[at + way]);
    }
  }
  for (std::uint64_t way = 0; way < kWays; ++way) {
    outcome.sum += sums[way];
    outcome.magnitude += magnitudes[way];
  }
  return true;
}

}  // namespace assay::sdk::detail
