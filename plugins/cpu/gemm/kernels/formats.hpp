// How each type's operands become words and lanes, and how its sums become results.
//
// A format has the scalar types Input and Output, and says that kDepth elements along k, of kParts
// scalars each, make kParts steps. It provides:
//   pack_a(from, to)                  kRunSteps words from one row of A
//   pack_b<Cols>(from, stride, to)    kParts steps of a panel from kDepth rows of B
//   narrow(sums)                      a vector of Output
//   join(x, y)                        the result of two passes over k, unless it kRounds
//   words<Vector>(scalars)            only for few rows: words from neighbours along k
// The plain loops have fixed lengths, and compilers vectorise them.
#pragma once

#include <type_traits>

#include "../kernel.hpp"
#include "vectors.hpp"

namespace assay::cpu::gemm {
namespace {

template <class In, class Out>
struct Format {
  using Input = In;
  using Output = Out;
  static constexpr size_t kDepth = 1;
  static constexpr size_t kParts = 1;
  static constexpr bool kPlainA = false;
  static constexpr bool kRounds = false;
  /// `narrow` needs no constants, which would take registers from an inner loop inlined beside it.
  static constexpr bool kNarrowsSimply = true;

  template <class Vector>
  static auto narrow(Vector sums) {
    return __builtin_convertvector(sums, VectorOf<Out, sizeof sums / sizeof sums[0]>);
  }
  template <class Vector>
  static Vector join(Vector x, Vector y) {
    return x + y;
  }
};

// NOLINTBEGIN(bugprone-signed-char-misuse): int8 holds numbers, not characters.
/// `Depth` neighbours along k, each converted to Part, share a word or a lane.
template <class In, class Out, class Part, size_t Depth>
struct Grouped : Format<In, Out> {
  static constexpr size_t kDepth = Depth;
  static constexpr bool kPlainA = Depth == 1 && std::is_same_v<In, Part>;

  static void pack_a(const In* __restrict from, void* __restrict to) {
    if constexpr (std::is_same_v<In, Part>) return copy<kRunSteps * Depth * sizeof(In)>(from, to);
    for (size_t at = 0; at < kRunSteps * Depth; ++at) static_cast<Part*>(to)[at] = from[at];
  }
  template <size_t Cols>
  static void pack_b(const In* __restrict from, size_t stride, void* __restrict to) {
    if constexpr (kPlainA) return copy<Cols * sizeof(In)>(from, to);
#pragma GCC unroll 1
    for (size_t col = 0; col < Cols; ++col) {
      for (size_t row = 0; row < Depth; ++row) {
        static_cast<Part*>(to)[col * Depth + row] = from[row * stride + col];
      }
    }
  }
  template <class Vector, class Scalars>
  static Vector words(Scalars scalars) {
    return as<Vector>(convert<Part>(scalars));
  }
};
// NOLINTEND(bugprone-signed-char-misuse)

template <class T>
using Plain = Grouped<T, T, T, 1>;

// Sums of integers are unsigned, so that they wrap.
using Int8Wide = Grouped<std::int8_t, std::uint32_t, std::int32_t, 1>;
using Int8Pairs = Grouped<std::int8_t, std::uint32_t, std::int16_t, 2>;
using Int8Quads = Grouped<std::int8_t, std::uint32_t, std::int8_t, 4>;
using Int16Pairs = Grouped<std::uint16_t, std::uint16_t, std::uint16_t, 2>;

/// For instructions that take A unsigned: A is stored plus 128, which their kBias takes back.
struct Int8BiasedQuads : Int8Quads {
  static void pack_a(const Input* __restrict from, void* __restrict to) {
    for (size_t at = 0; at < kRunSteps * kDepth; ++at) {
      static_cast<std::uint8_t*>(to)[at] = static_cast<std::uint8_t>(from[at] + 128);
    }
  }
};

/// 16-bit lanes. A word holds its element twice, since x86 broadcasts 32 bits as a mere load.
struct Int16Lanes : Plain<std::uint16_t> {
  static constexpr bool kPlainA = false;

  static void pack_a(const Input* __restrict from, void* __restrict to) {
    for (size_t at = 0; at < kRunSteps; ++at) {
      static_cast<Input*>(to)[2 * at] = static_cast<Input*>(to)[2 * at + 1] = from[at];
    }
  }
};

/// A complex product as a real one of twice the width and depth, with all four real products:
/// (x, y) of A meets the rows (u, v) and (-v, u) of B, and A and C stay as they are.
template <class T>
struct Complex : Plain<T> {
  static constexpr size_t kParts = 2;

  template <size_t Cols>
  static void pack_b(const T* __restrict from, size_t /*stride*/, void* __restrict to) {
    T* turned = static_cast<T*>(to) + Cols;
    copy<Cols * sizeof(T)>(from, to);
#pragma GCC unroll 1
    for (size_t col = 0; col < Cols; col += 2) {
      turned[col] = -from[col + 1];
      turned[col + 1] = from[col];
    }
  }
};

/// Eight neighbours along k are the bits of a byte, which a word holds four times.
struct Bits : Format<std::uint8_t, std::uint8_t> {
  static constexpr size_t kDepth = 8;
  static constexpr bool kNarrowsSimply = false;

  static void pack_a(const Input* __restrict from, void* __restrict to) {
    for (size_t at = 0; at < kRunSteps; ++at) {
      // The product gathers the low bit of each byte in its top byte.
      const auto bits = load<std::uint64_t>(from + at * kDepth) * 0x0102040810204080U >> 56;
      static_cast<std::uint32_t*>(to)[at] = static_cast<std::uint32_t>(bits) * 0x01010101U;
    }
  }
  template <size_t Cols>
  static void pack_b(const Input* __restrict from, size_t stride, void* __restrict to) {
    using Words = VectorOf<std::uint32_t, smaller(Cols, kRegisterBytes) / 4>;
    for (size_t col = 0; col < Cols; col += sizeof(Words)) {
      Words bits{};
      for (size_t row = 0; row < kDepth; ++row)
        bits |= load<Words>(from + row * stride + col) << row;
      store(static_cast<Input*>(to) + col, bits);
    }
  }
  template <class Vector>
  static Vector narrow(Vector sums) {
    return as<Vector>(sums != 0) & 1;
  }
  template <class Vector>
  static Vector join(Vector x, Vector y) {
    return x | y;
  }
};

/// 16-bit floats computed as fp32. A Codec converts vectors of kLanes, with `widen` and `narrow`.
template <class Codec>
struct Widened : Format<std::uint16_t, std::uint16_t> {
  static constexpr bool kRounds = true;
  static constexpr bool kNarrowsSimply = false;

  template <size_t Cols>
  static void pack_b(const Input* __restrict from, size_t /*stride*/, void* __restrict to) {
    for (size_t col = 0; col < Cols; col += Codec::kLanes) {
      store(static_cast<float*>(to) + col,
            Codec::widen(load<VectorOf<Input, Codec::kLanes>>(from + col)));
    }
  }
  static void pack_a(const Input* from, void* to) { pack_b<kRunSteps>(from, 0, to); }
  template <class Vector>
  static Vector words(VectorOf<Input, Codec::kLanes> halves) {
    return Codec::widen(halves);
  }
  static auto narrow(VectorOf<float, Codec::kLanes> sums) { return Codec::narrow(sums); }
};

template <size_t Lanes>
struct Codec {
  static constexpr size_t kLanes = Lanes;
  using Halves = VectorOf<std::uint16_t, Lanes>;
  using Words = VectorOf<std::uint32_t, Lanes>;
  using Floats = VectorOf<float, Lanes>;
};

template <size_t Lanes>
struct Bf16Codec : Codec<Lanes> {
  using typename Codec<Lanes>::Halves;
  using typename Codec<Lanes>::Words;
  using typename Codec<Lanes>::Floats;

  static Floats widen(Halves halves) { return as<Floats>(convert<std::uint32_t>(halves) << 16); }
  /// To nearest, ties to even. A NaN is cut instead, since its carry would make a number of it.
  static Halves narrow(Floats sums) {
    const auto bits = as<Words>(sums);
    const Words rounded = bits + 0x7FFF + (bits >> 16 & 1);
    return __builtin_convertvector(((bits & 0x7FFFFFFF) > 0x7F800000 ? bits : rounded) >> 16,
                                   Halves);
  }
};

/// For instructions that multiply pairs of bf16 into fp32.
template <size_t Lanes>
struct Bf16Pairs : Int16Pairs {
  static constexpr bool kRounds = true;
  static constexpr bool kNarrowsSimply = false;

  static auto narrow(VectorOf<float, Lanes> sums) { return Bf16Codec<Lanes>::narrow(sums); }
};

}  // namespace
}  // namespace assay::cpu::gemm
