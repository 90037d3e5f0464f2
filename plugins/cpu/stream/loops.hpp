// The streaming loops, written once over the compiler's vector types.
//
// Each instruction path has a file that is compiled with its own flags and instantiates Loops with
// a type from its unnamed namespace. Nothing else may be called from here, not even std::min: the
// linker would keep one copy of it for the whole plug-in, perhaps the one that needs AVX-512.
//
// A Path has the vector types Floats, Words and Doubles, all of one width, HalfFloats, and:
//   Floats multiply_add(Floats x, Floats y, Floats z)  x * y + z, rounded once
//   Floats join(HalfFloats low, HalfFloats high)
//   Doubles widen(Floats x)                            x's two halves, added in fp64
//   bool is_zero(Words x)
//   void stream(float* to, const Floats* line)         stores 64 bytes past the caches
//   void drain()                                       waits for those stores
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels.hpp"

#define ASSAY_INLINE __attribute__((always_inline)) inline
#define ASSAY_UNROLLED _Pragma("GCC unroll 16")

namespace assay::cpu::stream {

template <class Path, Pass Work, bool NonTemporal, Walk How>
class Loops {
 public:
  static std::uint32_t run(const Slice& slice, std::uint64_t iterations) {
    const Slice own = slice;  // no store can alias a copy, so it stays in registers
    std::uint32_t checksum = 0;
    for (std::uint64_t iteration = 0; iteration < iterations; ++iteration) {
      if constexpr (kSums) {
        sweep_in_chunks(own);
      } else {
        checksum = sweep(own);
      }
      // The compiler must not see that one iteration would be enough.
      __asm__ volatile("" : : "r"(checksum) : "memory");
    }
    if constexpr (NonTemporal) Path::drain();
    return checksum;
  }

 private:
  using Floats = typename Path::Floats;
  using Words = typename Path::Words;
  using Doubles = typename Path::Doubles;

  static constexpr bool kPipeline = Work == Pass::kFused || Work == Pass::kReduce;
  static constexpr bool kSums = kPipeline || Work == Pass::kSum;
  static constexpr bool kReadsA = Work != Pass::kFill;
  static constexpr bool kReadsC = kPipeline || Work == Pass::kMultiplyAdd;
  static constexpr bool kReadsB = kReadsC || Work == Pass::kTriad || Work == Pass::kAdd;
  static constexpr bool kWritesE = Work == Pass::kFused;
  static constexpr bool kWritesD = kWritesE || (!kSums && Work != Pass::kRead);

  static constexpr int kLanes = How == Walk::kInterleaved ? 4 : 1;
  static constexpr int kWidth = sizeof(Floats) / sizeof(float);
  static constexpr int kLineFloats = 16;
  static constexpr int kParts = kLineFloats / kWidth;
  static constexpr int kPrefetchFloats = 128;

  template <class T>
  struct Values {
    T d, e;
  };

  struct Total {
    Doubles sum;
    Words words;
  };

  ASSAY_INLINE static Floats multiply_add(Floats x, Floats y, Floats z) {
    return Path::multiply_add(x, y, z);
  }
  ASSAY_INLINE static float multiply_add(float x, float y, float z) {
    return static_cast<float>(static_cast<double>(x) * y + z);
  }

  template <class T>
  ASSAY_INLINE static T load(const float* from) {
    if constexpr (How == Walk::kHalfLoads && sizeof(T) > sizeof(float)) {
      // Volatile, or the compiler would make one load of the two.
      const auto* halves = reinterpret_cast<const volatile typename Path::HalfFloats*>(from);
      const typename Path::HalfFloats low = halves[0];
      return Path::join(low, halves[1]);
    } else {
      return *reinterpret_cast<const T*>(from);
    }
  }

  /// The arithmetic of every pass, on a vector or on one float.
  template <class T>
  ASSAY_INLINE static Values<T> compute(const Slice& slice, std::uint64_t at) {
    T a{}, b{}, c{};
    if constexpr (kReadsA) a = load<T>(slice.a + at);
    if constexpr (kReadsB) b = load<T>(slice.b + at);
    if constexpr (kReadsC) c = load<T>(slice.c + at);
    if constexpr (Work == Pass::kFill) return {slice.scalar - T{}, a};
    if constexpr (Work == Pass::kTriad) return {a + slice.scalar * b, a};
    if constexpr (Work == Pass::kAdd) return {a + b, a};
    if constexpr (Work == Pass::kMultiplyAdd) return {multiply_add(a, c, b), a};
    if constexpr (kPipeline) return {a + b, multiply_add(a + b, c, b)};
    return {a, a};
  }

  ASSAY_INLINE static void store(float* to, const Floats* line) {
    if constexpr (NonTemporal) {
      Path::stream(to, line);
    } else {
      ASSAY_UNROLLED
      for (int part = 0; part < kParts; ++part) reinterpret_cast<Floats*>(to)[part] = line[part];
    }
  }

  ASSAY_INLINE static void prefetch(const float* line) {
    // As a number, because the address may lie past the operand.
    __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(line) +
                                                     kPrefetchFloats * sizeof(float)));
  }

  /// Words for a checksum, else floats.
  using Terms = std::conditional_t<Work == Pass::kRead, Words, Floats>;

  template <int Count>
  ASSAY_INLINE static Terms pairwise_sum(const Floats* terms) {
    if constexpr (Count == 1) {
      return reinterpret_cast<Terms>(terms[0]);
    } else {
      return pairwise_sum<Count / 2>(terms) + pairwise_sum<Count / 2>(terms + Count / 2);
    }
  }

  /// Does one cache line of every operand, and returns its part of the sum.
  ASSAY_INLINE static Terms line(const Slice& slice, std::uint64_t at) {
    if constexpr (kLanes > 1 && kReadsA) prefetch(slice.a + at);
    if constexpr (kLanes > 1 && kReadsB) prefetch(slice.b + at);
    if constexpr (kLanes > 1 && kReadsC) prefetch(slice.c + at);
    Floats d[kParts];
    Floats e[kParts];
    ASSAY_UNROLLED
    for (int part = 0; part < kParts; ++part) {
      const Values<Floats> values = compute<Floats>(slice, at + part * kWidth);
      d[part] = values.d;
      e[part] = values.e;
    }
    if constexpr (kWritesD) store(slice.d + at, d);
    if constexpr (kWritesE) store(slice.e + at, e);
    return pairwise_sum<kParts>(e);
  }

  /// Does `count` floats, whole steps, from `begin` in each of `Ways` parts that lie `gap` apart.
  ///
  /// A term goes through at most five fp32 additions before it reaches fp64. With its own rounding,
  /// that bounds the error by 6 * 2^-24 = 3.6e-7 of the sum of magnitudes, whatever the length.
  template <int Ways>
  ASSAY_INLINE static void walk(const Slice& slice, std::uint64_t begin, std::uint64_t count,
                                std::uint64_t gap, Total* totals) {
    for (std::uint64_t at = begin; at != begin + count; at += kStepFloats) {
      Terms steps[Ways] = {};
      ASSAY_UNROLLED
      for (std::uint64_t offset = 0; offset < kStepFloats; offset += kLineFloats) {
        ASSAY_UNROLLED
        for (int way = 0; way < Ways; ++way) {
          const Terms terms = line(slice, at + way * gap + offset);
          steps[way] = offset == 0 ? terms : steps[way] + terms;
        }
      }
      ASSAY_UNROLLED
      for (int way = 0; way < Ways; ++way) {
        if constexpr (kSums) totals[way].sum += Path::widen(steps[way]);
        if constexpr (Work == Pass::kRead) totals[0].words += steps[way];
      }
    }
  }

  /// Does the floats after the last whole step, and adds them to `sum` or `checksum`.
  ASSAY_INLINE static void finish(const Slice& slice, double& sum, std::uint32_t& checksum) {
    for (std::uint64_t at = whole_steps(slice.count); at < slice.count; ++at) {
      const Values<float> values = compute<float>(slice, at);
      if constexpr (kWritesD) slice.d[at] = values.d;
      if constexpr (kWritesE) slice.e[at] = values.e;
      if constexpr (kSums) sum += values.e;
      if constexpr (Work == Pass::kRead) checksum += __builtin_bit_cast(std::uint32_t, values.e);
    }
  }

  ASSAY_INLINE static std::uint64_t whole_steps(std::uint64_t count) {
    return count - count % kStepFloats;
  }

  ASSAY_INLINE static std::uint32_t sweep(const Slice& slice) {
    Total total{};
    const std::uint64_t gap = whole_steps(slice.count / kLanes);
    walk<kLanes>(slice, 0, gap, gap, &total);
    if constexpr (kLanes > 1) {
      walk<1>(slice, kLanes * gap, whole_steps(slice.count) - kLanes * gap, 0, &total);
    }
    double no_sum = 0;
    std::uint32_t checksum = 0;
    finish(slice, no_sum, checksum);
    ASSAY_UNROLLED
    for (int lane = 0; lane < kWidth; ++lane) checksum += total.words[lane];
    return checksum;
  }

  ASSAY_INLINE static double sum_of(const Total& total) {
    double sum = 0;
    ASSAY_UNROLLED
    for (int lane = 0; lane < kWidth / 2; ++lane) sum += total.sum[lane];
    return sum;
  }

  ASSAY_INLINE static void sweep_in_chunks(const Slice& slice) {
    const std::uint64_t chunk = slice.chunk;
    const std::uint64_t per_lane = kLanes > 1 ? slice.count / chunk / kLanes : 0;
    if constexpr (kLanes > 1) {
      for (std::uint64_t index = 0; index < per_lane; ++index) {
        Total totals[kLanes] = {};
        walk<kLanes>(slice, index * chunk, chunk, per_lane * chunk, totals);
        ASSAY_UNROLLED
        for (int lane = 0; lane < kLanes; ++lane) {
          slice.sums[index + lane * per_lane] += sum_of(totals[lane]);
        }
      }
    }
    for (std::uint64_t index = kLanes * per_lane; index * chunk < slice.count; ++index) {
      const std::uint64_t left = slice.count - index * chunk;
      Total total{};
      walk<1>(slice, index * chunk, left < chunk ? whole_steps(left) : chunk, 0, &total);
      double sum = sum_of(total);
      std::uint32_t no_checksum = 0;
      if (left < chunk) finish(slice, sum, no_checksum);
      slice.sums[index] += sum;
    }
  }
};

template <class Path, Pass Work, bool NonTemporal>
Kernel kernel_that_walks(Walk walk) {
  switch (walk) {
    case Walk::kHalfLoads: return Loops<Path, Work, NonTemporal, Walk::kHalfLoads>::run;
    case Walk::kInterleaved: return Loops<Path, Work, NonTemporal, Walk::kInterleaved>::run;
    case Walk::kPlain: break;
  }
  return Loops<Path, Work, NonTemporal, Walk::kPlain>::run;
}

template <class Path, Pass Work>
Kernel kernel_for_variant(Variant variant) {
  if constexpr (Work != Pass::kRead && Work != Pass::kSum && Work != Pass::kReduce) {
    if (variant.non_temporal) return kernel_that_walks<Path, Work, true>(variant.walk);
  }
  return kernel_that_walks<Path, Work, false>(variant.walk);
}

template <class Path>
Kernel kernel_of(Pass pass, Variant variant) {
  switch (pass) {
    case Pass::kFill: return kernel_for_variant<Path, Pass::kFill>(variant);
    case Pass::kCopy: return kernel_for_variant<Path, Pass::kCopy>(variant);
    case Pass::kRead: return kernel_for_variant<Path, Pass::kRead>(variant);
    case Pass::kTriad: return kernel_for_variant<Path, Pass::kTriad>(variant);
    case Pass::kAdd: return kernel_for_variant<Path, Pass::kAdd>(variant);
    case Pass::kMultiplyAdd: return kernel_for_variant<Path, Pass::kMultiplyAdd>(variant);
    case Pass::kSum: return kernel_for_variant<Path, Pass::kSum>(variant);
    case Pass::kFused: return kernel_for_variant<Path, Pass::kFused>(variant);
    case Pass::kReduce: break;
  }
  return kernel_for_variant<Path, Pass::kReduce>(variant);
}

}  // namespace assay::cpu::stream
