// The patterns of a memory test, and the CPU's loops for them.
#include <bit>
#include <set>

#include "../opencl/against_sdk/pattern_rule.hpp"
#include "cpu/isa.hpp"
#include "fixtures.hpp"

namespace assay::cpu {
namespace {

std::uint32_t word_at(assay_pattern_kind kind, std::uint64_t position, std::uint64_t seed = 0) {
  return sdk::memory_word(kind, {.kind = kind, .seed = seed}, position);
}

TEST(MemoryPatterns, APairOfWordsHoldsItsOwnAddressAlsoPast80GB) {
  for (const std::uint64_t address : {0ULL, 4096ULL, 1ULL << 32, 85'000'000'008ULL}) {
    const std::uint64_t high = word_at(ASSAY_PATTERN_ADDRESS, address / 4 + 1);
    EXPECT_EQ(high << 32 | word_at(ASSAY_PATTERN_ADDRESS, address / 4), address);
  }
}

TEST(MemoryPatterns, TheWalkingBitVisitsEveryLineOfAWideBusIn4KiB) {
  std::set<std::uint64_t> lines;
  for (std::uint64_t position = 0; position < 1024; ++position) {
    const std::uint32_t word = word_at(ASSAY_PATTERN_WALKING_BIT, position, 5);
    ASSERT_EQ(std::popcount(word), 1);
    lines.insert(position % 32 * 32 + std::countr_zero(word));
  }
  EXPECT_EQ(lines.size(), 1024U);
}

TEST(MemoryPatterns, RandomWordsDifferIn12To20BitsAcrossEveryAddressLine) {
  constexpr int kWords = 4096;
  for (int line = 0; line < 40; ++line) {
    int differing = 0;
    for (std::uint64_t position = 0; position < kWords; ++position) {
      differing += std::popcount(word_at(ASSAY_PATTERN_HASH, position) ^
                                 word_at(ASSAY_PATTERN_HASH, position ^ 1ULL << line));
    }
    EXPECT_NEAR(differing, 16 * kWords, 4 * kWords) << line;
  }
}

TEST(MemoryPatterns, AreVerifiedAndInvertedOnEveryInstructionPath) {
  for (const Isa isa : usable_isas(nullptr)) {
    const std::string name(name_of(isa));
    SCOPED_TRACE(name);
    test::expect_memory_patterns(*open_cpu(3, name.c_str()));
  }
  test::expect_matrix_patterns(*open_cpu(3));
}

}  // namespace
}  // namespace assay::cpu
