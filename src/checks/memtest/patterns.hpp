// What one pass of the memory test does. docs/memtest.md says which faults each pattern finds.
#pragma once

#include <assay/plugin.h>

#include <array>
#include <span>

namespace assay::checks::memtest {

/// Each goes over all of the memory before the next one starts.
enum class Step {
  kWrite,
  kVerify,
  kInvertUp,    // verify each word and invert it, from the lowest address to the highest
  kInvertDown,  // likewise, from the highest
  kHold         // leave the memory alone
};

/// How many times a step moves each byte.
constexpr int transfers_of(Step step) {
  return step == Step::kHold ? 0 : step == Step::kWrite || step == Step::kVerify ? 1 : 2;
}

struct TestPattern {
  const char* name;
  assay_pattern_kind kind;
  std::span<const Step> steps;
};

/// Every cell holds both a 0 and a 1.
inline constexpr std::array kUpward{Step::kWrite, Step::kInvertUp, Step::kVerify};
inline constexpr std::array kDownward{Step::kWrite, Step::kInvertDown, Step::kVerify};
/// March C-: every cell rises and falls, both before and after each other cell has.
inline constexpr std::array kMarch{Step::kWrite,      Step::kInvertUp,   Step::kInvertUp,
                                   Step::kInvertDown, Step::kInvertDown, Step::kVerify};
inline constexpr std::array kHeld{Step::kWrite, Step::kHold, Step::kInvertUp, Step::kHold,
                                  Step::kVerify};

inline constexpr std::array kPatterns{
    TestPattern{"own-address", ASSAY_PATTERN_ADDRESS, kUpward},
    TestPattern{"moving-inversion", ASSAY_PATTERN_CONSTANT, kMarch},
    TestPattern{"walking-bit", ASSAY_PATTERN_WALKING_BIT, kUpward},
    TestPattern{"random", ASSAY_PATTERN_HASH, kDownward},
    TestPattern{"retention", ASSAY_PATTERN_HASH, kHeld}};

inline constexpr int kTransfersPerPass = [] {
  int transfers = 0;
  for (const TestPattern& pattern : kPatterns) {
    for (const Step step : pattern.steps) transfers += transfers_of(step);
  }
  return transfers;
}();

}  // namespace assay::checks::memtest
