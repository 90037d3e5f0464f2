// The kernels of a memory test: they write and verify its patterns at the speed of memory.
#pragma once

#include <assay/sdk/pattern.hpp>
#include <cstdint>
#include <type_traits>

#include "data.hpp"
#include "sweep.hpp"

namespace assay::gpu {

/// `count` words under a memory pattern whose origin is a multiple of a packet. They are cut into
/// tiles as in a Sweep, and the few after the last tile are done one by one.
struct March {
  std::uint32_t* words;
  std::uint64_t count;
  assay_pattern pattern;

  [[nodiscard]] ASSAY_ANYWHERE std::uint64_t tiles() const { return count / kTileWords; }

  /// Calls `body` with the pattern's kind as a constant, so that no inner loop tests it.
  template <class Body>
  ASSAY_DEVICE void with_kind(const Body& body) const {
    if (pattern.kind == ASSAY_PATTERN_ADDRESS) {
      body(std::integral_constant<assay_pattern_kind, ASSAY_PATTERN_ADDRESS>{});
    } else if (pattern.kind == ASSAY_PATTERN_WALKING_BIT) {
      body(std::integral_constant<assay_pattern_kind, ASSAY_PATTERN_WALKING_BIT>{});
    } else if (pattern.kind == ASSAY_PATTERN_HASH) {
      body(std::integral_constant<assay_pattern_kind, ASSAY_PATTERN_HASH>{});
    } else {
      body(std::integral_constant<assay_pattern_kind, ASSAY_PATTERN_CONSTANT>{});
    }
  }

  /// The index of one of a thread's kDepth packets in a tile.
  ASSAY_DEVICE static std::uint64_t packet_of(std::uint64_t tile, unsigned thread, unsigned step) {
    return tile * kThreads * kDepth + thread + step * kThreads;
  }

  [[nodiscard]] ASSAY_DEVICE Packet* at(std::uint64_t packet) const {
    return reinterpret_cast<Packet*>(words) + packet;
  }

  template <assay_pattern_kind Kind>
  [[nodiscard]] ASSAY_DEVICE Packet expected(std::uint64_t packet) const {
    const std::uint64_t position = (pattern.origin / kPacketWords + packet) * kPacketWords;
    Packet value;
    ASSAY_UNROLL
    for (unsigned word = 0; word < kPacketWords; ++word) {
      value.words[word] =
          sdk::memory_words(Kind, pattern, static_cast<std::uint32_t>(position >> 32),
                            static_cast<std::uint32_t>(position) | word);
    }
    return value;
  }

  /// Calls `body` with the index of each word after the last tile that falls to this thread.
  template <class Block, class Body>
  ASSAY_DEVICE void for_rest(const Block& block, unsigned thread, const Body& body) const {
    const std::uint64_t rest = count % kTileWords;
    for_items(block, thread, rest, [&](std::uint64_t item) { body(count - rest + item); });
  }
};

struct WritePattern {
  using Shared = Nothing;

  March march;

  template <class Block>
  ASSAY_DEVICE void run(const Block& block, Shared& /*shared*/) const {
    block.each([&](unsigned thread) {
      march.with_kind([&](auto kind) { tiles<decltype(kind)::value>(block, thread); });
      march.for_rest(block, thread, [&](std::uint64_t index) {
        march.words[index] = sdk::memory_word(march.pattern.kind, march.pattern, index);
      });
    });
  }

  template <assay_pattern_kind Kind, class Block>
  ASSAY_DEVICE void tiles(const Block& block, unsigned thread) const {
    for (std::uint64_t tile = block.index(); tile < march.tiles(); tile += block.count()) {
      ASSAY_UNROLL
      for (unsigned step = 0; step < kDepth; ++step) {
        const std::uint64_t packet = March::packet_of(tile, thread, step);
        Block::template store<false>(march.at(packet), march.expected<Kind>(packet));
      }
    }
  }
};

/// ASSAY_RULE_PATTERN. A wrong word is reported as it was loaded, since a second read may be right.
struct VerifyPattern {
  using Shared = OutcomeParts;

  March march;
  bool invert, descending;
  assay_outcome* totals;

  template <class Block>
  ASSAY_DEVICE void run(const Block& block, Shared& shared) const {
    block.each([&](unsigned thread) {
      // In shared memory: it is seldom used, and registers limit how many loads are in flight.
      assay_outcome& found = shared.parts[thread];
      found = {};
      march.with_kind([&](auto kind) { tiles<decltype(kind)::value>(block, thread, found); });
      march.for_rest(block, thread, [&](std::uint64_t index) {
        const std::uint32_t actual = march.words[index];
        const std::uint32_t expected = sdk::memory_word(march.pattern.kind, march.pattern, index);
        judge(index, actual, expected, found);
        if (invert && actual == expected) march.words[index] = ~expected;
      });
    });
    store_block_total(block, shared.parts, totals);
  }

  ASSAY_DEVICE static void judge(std::uint64_t index, std::uint32_t actual, std::uint32_t expected,
                                 assay_outcome& found) {
    if (actual == expected || (found.wrong++ != 0 && found.first_wrong < index)) return;
    found.first_wrong = index;
    found.actual_bits = actual;
    found.expected_bits = expected;
  }

  template <assay_pattern_kind Kind, class Block>
  ASSAY_DEVICE void tiles(const Block& block, unsigned thread, assay_outcome& found) const {
    for (std::uint64_t turn = block.index(); turn < march.tiles(); turn += block.count()) {
      const std::uint64_t tile = descending ? march.tiles() - 1 - turn : turn;
      Packet actual[kDepth];
      ASSAY_UNROLL
      for (unsigned step = 0; step < kDepth; ++step) {
        actual[step] = Block::template load<false>(march.at(March::packet_of(tile, thread, step)));
      }
      // One branch for all packets, so that no load can be moved behind the test of another.
      std::uint32_t difference = 0;
      ASSAY_UNROLL
      for (unsigned step = 0; step < kDepth; ++step) {
        const Packet expected = march.expected<Kind>(March::packet_of(tile, thread, step));
        ASSAY_UNROLL
        for (unsigned word = 0; word < kPacketWords; ++word) {
          difference |= actual[step].words[word] ^ expected.words[word];
        }
      }
      if (difference != 0) {
        judge_packets<Kind>(tile, thread, actual, found);
      } else if (invert) {
        store_inverted<Block>(tile, thread, actual);
      }
    }
  }

  template <assay_pattern_kind Kind>
  ASSAY_DEVICE void judge_packets(std::uint64_t tile, unsigned thread, const Packet* actual,
                                  assay_outcome& found) const {
    ASSAY_UNROLL
    for (unsigned step = 0; step < kDepth; ++step) {
      const std::uint64_t packet = March::packet_of(tile, thread, step);
      const Packet expected = march.expected<Kind>(packet);
      ASSAY_UNROLL
      for (unsigned word = 0; word < kPacketWords; ++word) {
        judge(packet * kPacketWords + word, actual[step].words[word], expected.words[word], found);
      }
    }
  }

  template <class Block>
  ASSAY_DEVICE void store_inverted(std::uint64_t tile, unsigned thread, const Packet* right) const {
    ASSAY_UNROLL
    for (unsigned step = 0; step < kDepth; ++step) {
      const std::uint32_t* words = right[step].words;
      Block::template store<false>(march.at(March::packet_of(tile, thread, step)),
                                   {{~words[0], ~words[1], ~words[2], ~words[3]}});
    }
  }
};

}  // namespace assay::gpu
