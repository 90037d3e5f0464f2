// GCC's and Clang's vector extensions, which become whatever instructions a file is built for.
//
// Everything in kernels/ has internal linkage and calls no inline function of the standard
// library, so that no code built for one instruction set can be linked into another's path.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

namespace assay::cpu::gemm {
namespace {

using std::size_t;

template <class T, size_t Lanes>
struct VectorType {
  using Type [[gnu::vector_size(sizeof(T) * Lanes)]] = T;
};

template <class T, size_t Lanes>
using VectorOf = typename VectorType<T, Lanes>::Type;

template <size_t Bytes>
using Unsigned =
    std::conditional_t<Bytes <= 2, std::conditional_t<Bytes == 1, std::uint8_t, std::uint16_t>,
                       std::conditional_t<Bytes == 4, std::uint32_t, std::uint64_t>>;

#if defined(__AVX512F__)
inline constexpr size_t kRegisterBytes = 64;
#elif defined(__AVX__)
inline constexpr size_t kRegisterBytes = 32;
#else
inline constexpr size_t kRegisterBytes = 16;
#endif

inline constexpr size_t kLineBytes = 64;

constexpr size_t smaller(size_t x, size_t y) { return x < y ? x : y; }

template <class To, class From>
[[gnu::always_inline]] inline To as(From from) {
  return __builtin_bit_cast(To, from);
}

template <class T>
[[gnu::always_inline]] inline T load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
[[gnu::always_inline]] inline void store(void* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

template <int ForWriting>
[[gnu::always_inline]] inline void fetch(const std::byte* from, size_t bytes) {
  for (size_t at = 0; at < bytes; at += kLineBytes) __builtin_prefetch(from + at, ForWriting);
  __builtin_prefetch(from + bytes - 1, ForWriting);
}

/// Subtracting zero is the only form that compilers optimise away for floats too.
template <class Vector, class Word>
[[gnu::always_inline]] inline Vector repeat(Word word) {
  return as<Vector>(word - VectorOf<Word, sizeof(Vector) / sizeof(Word)>{});
}

/// Converts each lane to To. GCC would widen a vector of integers half by half.
template <class To, class Vector>
[[gnu::always_inline]] inline auto convert(Vector from) {
  using Result = VectorOf<To, sizeof from / sizeof from[0]>;
#if defined(__AVX2__)
  using From = std::remove_cvref_t<decltype(from[0])>;
  Result result;
  if constexpr (std::is_same_v<From, std::int8_t> && std::is_same_v<To, std::int16_t>) {
    asm("vpmovsxbw %1, %0" : "=v"(result) : "v"(from));
    return result;
  } else if constexpr (std::is_same_v<From, std::uint16_t> && std::is_same_v<To, std::uint32_t>) {
    asm("vpmovzxwd %1, %0" : "=v"(result) : "v"(from));
    return result;
  }
#endif
  return __builtin_convertvector(from, Result);
}

/// A vector that is filled with copies of the Bytes at `from`.
template <class Vector, size_t Bytes>
[[gnu::always_inline]] inline Vector repeat_bytes(const std::byte* from) {
  if constexpr (Bytes == sizeof(Vector)) {
    return load<Vector>(from);
  } else if constexpr (Bytes <= 8) {
    return repeat<Vector>(load<Unsigned<Bytes>>(from));
  } else {
    Vector vector;
#if defined(__AVX2__)
    // GCC would load the piece and then shuffle it.
    const auto& piece = *reinterpret_cast<const char(*)[Bytes]>(from);
    static_assert(Bytes == 16);
    if constexpr (sizeof vector == 64) {
      asm("vbroadcasti32x4 %1, %0" : "=v"(vector) : "m"(piece));
    } else {
      asm("vbroadcasti128 %1, %0" : "=x"(vector) : "m"(piece));
    }
#else
    for (size_t at = 0; at < sizeof vector; at += Bytes) {
      std::memcpy(reinterpret_cast<std::byte*>(&vector) + at, from, Bytes);
    }
#endif
    return vector;
  }
}

/// The numbered lanes of x, and after them of y.
template <size_t... Lane, class Vector>
[[gnu::always_inline]] inline Vector shuffle(Vector x, Vector y) {
#if defined(__clang__)
  return __builtin_shufflevector(x, y, Lane...);
#else
  return __builtin_shuffle(x, y, VectorOf<Unsigned<sizeof x[0]>, sizeof...(Lane)>{Lane...});
#endif
}

template <size_t Distance, class Vector, size_t... Lane>
[[gnu::always_inline]] inline Vector swap_lanes(Vector x, std::index_sequence<Lane...> /*lanes*/) {
  return shuffle<(Lane ^ Distance)...>(x, x);
}

/// Each lane gets the sum of its group of Group lanes.
template <size_t Group, class Vector>
[[gnu::always_inline]] inline Vector fold(Vector x) {
  if constexpr (Group == 1) {
    return x;
  } else {
    return fold<Group / 2>(
        x + swap_lanes<Group / 2>(x, std::make_index_sequence<sizeof x / sizeof x[0]>{}));
  }
}

template <size_t First, class Vector, size_t... Lane>
[[gnu::always_inline]] inline Vector interleave_from(Vector x, Vector y,
                                                     std::index_sequence<Lane...> /*lanes*/) {
  return shuffle<(First + Lane / 2 + Lane % 2 * sizeof...(Lane))...>(x, y);
}

/// The first or the second half of x[0], y[0], x[1], y[1] and so on.
template <size_t Half, class Vector>
[[gnu::always_inline]] inline Vector interleave(Vector x, Vector y) {
  constexpr size_t kLanes = sizeof x / sizeof x[0];
  return interleave_from<Half * kLanes / 2>(x, y, std::make_index_sequence<kLanes>{});
}

/// Holds the value in a register and hides it from the optimiser, at no cost when run.
template <class Vector>
[[gnu::always_inline]] inline void pin(Vector& value) {
  if constexpr (sizeof value <= kRegisterBytes) {
#if defined(__x86_64__)
    asm volatile("" : "+v"(value));
    return;
#elif defined(__aarch64__)
    asm volatile("" : "+w"(value));
    return;
#endif
  }
  asm volatile("" : "+m"(value));
}

template <class Vector>
[[gnu::always_inline]] inline Vector pinned(Vector value) {
  pin(value);
  return value;
}

/// In whole registers. Compilers turn a plain loop into a call, and memcpy into narrower moves.
template <size_t Bytes>
[[gnu::always_inline]] inline void copy(const void* from, void* to) {
  using Piece = VectorOf<std::uint32_t, smaller(Bytes & -Bytes, kRegisterBytes) / 4>;
#pragma GCC unroll 16
  for (size_t at = 0; at < Bytes; at += sizeof(Piece)) {
    store(static_cast<char*>(to) + at, load<Piece>(static_cast<const char*>(from) + at));
  }
}

}  // namespace
}  // namespace assay::cpu::gemm
