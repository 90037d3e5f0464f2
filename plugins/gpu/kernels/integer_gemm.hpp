// The GEMM for the types that no vendor library has: int16, int32 and bool.
#pragma once

#include <cstdint>

#include "block.hpp"

namespace assay::gpu {

// An arithmetic turns kGroup neighbours along k into four words, and accumulates pairs of words.
// `words` reads them where they adjoin, and `gathered` where they lie `stride` elements apart.

template <class Element>
ASSAY_DEVICE Packet one_in_each_word(const Element* first, std::uint64_t stride) {
  return {{first[0], first[stride], first[2 * stride], first[3 * stride]}};
}

struct Int32Arithmetic {
  using Element = std::uint32_t;
  static constexpr unsigned kGroup = 4;

  ASSAY_DEVICE static Packet words(const Element* group) {
    return *reinterpret_cast<const Packet*>(group);
  }
  ASSAY_DEVICE static Packet gathered(const Element* first, std::uint64_t stride) {
    return one_in_each_word(first, stride);
  }
  ASSAY_DEVICE static std::uint32_t step(std::uint32_t sum, std::uint32_t a, std::uint32_t b) {
    return sum + a * b;
  }
  ASSAY_DEVICE static Element result(std::uint32_t sum) { return sum; }
};

struct Int16Arithmetic {
  using Element = std::uint16_t;
  static constexpr unsigned kGroup = 4;

  /// A word's high half never reaches the low half of a sum, so it need not be cleared.
  ASSAY_DEVICE static Packet words(const Element* group) {
    const auto four = *reinterpret_cast<const std::uint64_t*>(group);
    const auto low = static_cast<std::uint32_t>(four);
    const auto high = static_cast<std::uint32_t>(four >> 32);
    return {{low, low >> 16, high, high >> 16}};
  }
  ASSAY_DEVICE static Packet gathered(const Element* first, std::uint64_t stride) {
    return one_in_each_word(first, stride);
  }
  ASSAY_DEVICE static std::uint32_t step(std::uint32_t sum, std::uint32_t a, std::uint32_t b) {
    return sum + a * b;
  }
  ASSAY_DEVICE static Element result(std::uint32_t sum) { return static_cast<Element>(sum); }
};

struct BoolArithmetic {
  using Element = std::uint8_t;
  static constexpr unsigned kGroup = 128;

  /// 32 elements to a word. Which bit each lands on is of no matter, since A and B agree.
  ASSAY_DEVICE static Packet words(const Element* group) {
    Packet bits{};
    ASSAY_UNROLL
    for (unsigned shift = 0; shift < 8; ++shift) {
      const Packet bytes = reinterpret_cast<const Packet*>(group)[shift];
      ASSAY_UNROLL
      for (unsigned at = 0; at < kPacketWords; ++at) bits.words[at] |= bytes.words[at] << shift;
    }
    return bits;
  }
  ASSAY_DEVICE static Packet gathered(const Element* first, std::uint64_t stride) {
    Packet bits{};
    for (unsigned shift = 0; shift < 8; ++shift) {
      ASSAY_UNROLL
      for (unsigned byte = 0; byte < sizeof(Packet); ++byte, first += stride) {
        bits.words[byte / 4] |= std::uint32_t{*first} << (8 * (byte % 4) + shift);
      }
    }
    return bits;
  }
  ASSAY_DEVICE static std::uint32_t step(std::uint32_t sum, std::uint32_t a, std::uint32_t b) {
    return sum | (a & b);
  }
  ASSAY_DEVICE static Element result(std::uint32_t sum) { return sum != 0 ? 1 : 0; }
};

constexpr unsigned kGemmTile = 128;

/// C = A B, with B stored transposed and k a multiple of kGroup. A block makes a 128 x 128 tile
/// and a thread 8 x 8 of it, from one slab of k in shared memory while the next is being fetched.
/// Sides are under 2^31, and held in 32 bits so that two blocks fit a multiprocessor's registers.
template <class Arithmetic, bool TransposedA>
struct IntegerGemm {
  using Element = typename Arithmetic::Element;
  static constexpr unsigned kSlabWords = 2 * kPacketWords;
  static constexpr unsigned kHalf = kGemmTile / 2;
  static constexpr unsigned kSide = 16;  // threads

  /// One more packet a row puts the two halves of the slab on different banks.
  using Slab = Packet[kSlabWords][kGemmTile / kPacketWords + 1];
  struct Shared {
    Slab a[2], b[2];
  };
  struct Sums {
    std::uint32_t at[8][8];
  };

  const Element* a;
  const Element* b;
  Element* c;
  std::uint32_t m, n, k;
  std::uint64_t a_stride, b_stride, c_stride;
  std::uint64_t batch_strides[3];  // the blocks take one product after another

  template <class Block>
  ASSAY_DEVICE void run(const Block& block, Shared& shared) const {
    const auto across = static_cast<unsigned>(divide_up(n, kGemmTile));
    const auto tiles = static_cast<unsigned>(divide_up(m, kGemmTile)) * across;
    const unsigned product = static_cast<unsigned>(block.index()) / tiles;
    const unsigned tile = static_cast<unsigned>(block.index()) % tiles;
    const Element* own_a = a + product * batch_strides[0];
    const Element* own_b = b + product * batch_strides[1];
    const unsigned top = tile / across * kGemmTile;
    const unsigned left = tile % across * kGemmTile;
    const auto slabs = static_cast<unsigned>(divide_up(k, 2 * Arithmetic::kGroup));
    typename Block::template Private<Sums> sums;

    block.each([&](unsigned thread) {
      sums[thread] = {};
      stage(shared.a[0], thread, fetch<TransposedA>(own_a, a_stride, top, m, 0, thread));
      stage(shared.b[0], thread, fetch<false>(own_b, b_stride, left, n, 0, thread));
    });
    for (unsigned slab = 0; slab < slabs; ++slab) {
      block.each([&](unsigned thread) {
        const Packet next_a = fetch<TransposedA>(own_a, a_stride, top, m, slab + 1, thread);
        const Packet next_b = fetch<false>(own_b, b_stride, left, n, slab + 1, thread);
        if (top + line_of(thread / kSide, 0) < m && left + line_of(thread % kSide, 0) < n) {
          multiply(shared.a[slab % 2], shared.b[slab % 2], thread, sums[thread]);
        }
        stage(shared.a[1 - slab % 2], thread, next_a);
        stage(shared.b[1 - slab % 2], thread, next_b);
      });
    }
    block.each([&](unsigned thread) {
      write(c + product * batch_strides[2], sums[thread], top, left, thread);
    });
  }

  /// A thread has four lines in each half of the tile, so that its neighbours' packets adjoin.
  ASSAY_DEVICE static unsigned line_of(unsigned position, unsigned index) {
    return index / kPacketWords * kHalf + position * kPacketWords + index % kPacketWords;
  }

  /// Two threads share a line of the operand. What lies outside it reads as zero.
  template <bool AcrossK>
  ASSAY_DEVICE Packet fetch(const Element* operand, std::uint64_t stride, unsigned first,
                            unsigned lines, unsigned slab, unsigned thread) const {
    const unsigned line = first + thread / 2;
    const unsigned along = (2 * slab + thread % 2) * Arithmetic::kGroup;
    if (line >= lines || along >= k) return {};
    if constexpr (AcrossK) return Arithmetic::gathered(operand + along * stride + line, stride);
    return Arithmetic::words(operand + line * stride + along);
  }

  ASSAY_DEVICE static void stage(Slab& slab, unsigned thread, const Packet& fetched) {
    const unsigned line = thread / 2;
    ASSAY_UNROLL
    for (unsigned at = 0; at < kPacketWords; ++at) {
      slab[thread % 2 * kPacketWords + at][line / kPacketWords].words[line % kPacketWords] =
          fetched.words[at];
    }
  }

  ASSAY_DEVICE static void multiply(const Slab& from_a, const Slab& from_b, unsigned thread,
                                    Sums& sums) {
    const unsigned down = thread / kSide;
    const unsigned across = thread % kSide;
    ASSAY_UNROLL
    for (unsigned word = 0; word < kSlabWords; ++word) {
      const Packet rows[2] = {from_a[word][down], from_a[word][down + kSide]};
      const Packet cols[2] = {from_b[word][across], from_b[word][across + kSide]};
      ASSAY_UNROLL
      for (unsigned i = 0; i < 8; ++i) {
        ASSAY_UNROLL
        for (unsigned j = 0; j < 8; ++j) {
          sums.at[i][j] =
              Arithmetic::step(sums.at[i][j], rows[i / 4].words[i % 4], cols[j / 4].words[j % 4]);
        }
      }
    }
  }

  ASSAY_DEVICE void write(Element* own_c, const Sums& sums, unsigned top, unsigned left,
                          unsigned thread) const {
    ASSAY_UNROLL
    for (unsigned i = 0; i < 8; ++i) {
      const unsigned row = top + line_of(thread / kSide, i);
      ASSAY_UNROLL
      for (unsigned j = 0; j < 8; ++j) {
        const unsigned col = left + line_of(thread % kSide, j);
        if (row < m && col < n) own_c[row * c_stride + col] = Arithmetic::result(sums.at[i][j]);
      }
    }
  }
};

}  // namespace assay::gpu
