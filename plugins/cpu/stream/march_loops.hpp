// The loops of a memory test, over the same Paths as loops.hpp and under the same rules. The SDK's
// `memory_words` is always inlined, so it may be called here.
//
// Every store is non-temporal. That also evicts the line, so the next read comes from memory.
#pragma once

#include <assay/sdk/pattern.hpp>
#include <cstdint>

#include "loops.hpp"

namespace assay::cpu::stream {

template <class Path, MarchAction Action, assay_pattern_kind Kind>
class MarchLoop {
 public:
  static std::uint64_t run(const MarchSlice& slice) {
    const MarchSlice own = slice;  // no store can alias a copy, so it stays in registers
    Words lanes{};
    for (std::uint32_t lane = 0; lane < kWidth; ++lane) lanes[lane] = lane;
    std::uint64_t done = 0;
    for (std::uint64_t step = own.first; done < own.count; ++done, step += own.direction) {
      std::uint32_t* words = own.words + step * kStepFloats;
      const std::uint64_t position = own.pattern.origin + step * kStepFloats;
      Words expected[kVectors];
      ASSAY_UNROLLED
      for (std::uint32_t part = 0; part < kVectors; ++part) {
        expected[part] =
            sdk::memory_words(Kind, own.pattern, static_cast<std::uint32_t>(position >> 32),
                              lanes + (static_cast<std::uint32_t>(position) + part * kWidth));
      }
      if constexpr (Action != MarchAction::kWrite) {
        prefetch(words, own.direction);
        if (!holds(words, expected, own.differences)) break;
      }
      if constexpr (Action != MarchAction::kVerify) store(words, expected);
    }
    Path::drain();
    return done;
  }

 private:
  using Words = typename Path::Words;
  using Floats = typename Path::Floats;

  static constexpr std::uint32_t kWidth = sizeof(Words) / sizeof(std::uint32_t);
  static constexpr std::uint32_t kVectors = kStepFloats / kWidth;
  static constexpr std::uint32_t kLineWords = 16;
  static constexpr std::uint32_t kParts = kLineWords / kWidth;
  static constexpr std::int64_t kPrefetchBytes = 2048;

  ASSAY_INLINE static void prefetch(const std::uint32_t* words, std::int64_t direction) {
    // As a number, because the address may lie outside the vector.
    const std::uintptr_t ahead =
        reinterpret_cast<std::uintptr_t>(words) + direction * kPrefetchBytes;
    ASSAY_UNROLLED
    for (std::uint32_t word = 0; word < kStepFloats; word += kLineWords) {
      __builtin_prefetch(reinterpret_cast<const void*>(ahead + word * sizeof *words));
    }
  }

  /// The differences come from the very loads that were compared: a second read may be right.
  ASSAY_INLINE static bool holds(const std::uint32_t* words, const Words* expected,
                                 std::uint32_t* differences) {
    Words wrong[kVectors];
    Words any{};
    ASSAY_UNROLLED
    for (std::uint32_t part = 0; part < kVectors; ++part) {
      wrong[part] = reinterpret_cast<const volatile Words*>(words)[part] ^ expected[part];
      any |= wrong[part];
    }
    if (__builtin_expect(Path::is_zero(any), 1)) return true;
    ASSAY_UNROLLED
    for (std::uint32_t part = 0; part < kVectors; ++part) {
      reinterpret_cast<Words*>(differences)[part] = wrong[part];
    }
    return false;
  }

  ASSAY_INLINE static void store(std::uint32_t* words, const Words* expected) {
    ASSAY_UNROLLED
    for (std::uint32_t word = 0; word < kStepFloats; word += kLineWords) {
      Floats line[kParts];
      ASSAY_UNROLLED
      for (std::uint32_t part = 0; part < kParts; ++part) {
        const Words value = expected[word / kWidth + part];
        line[part] = reinterpret_cast<Floats>(Action == MarchAction::kWrite ? value : ~value);
      }
      Path::stream(reinterpret_cast<float*>(words + word), line);
    }
  }
};

template <class Path, MarchAction Action>
MarchKernel march_for_pattern(assay_pattern_kind kind) {
  switch (kind) {
    case ASSAY_PATTERN_ADDRESS: return MarchLoop<Path, Action, ASSAY_PATTERN_ADDRESS>::run;
    case ASSAY_PATTERN_WALKING_BIT: return MarchLoop<Path, Action, ASSAY_PATTERN_WALKING_BIT>::run;
    case ASSAY_PATTERN_HASH: return MarchLoop<Path, Action, ASSAY_PATTERN_HASH>::run;
    default: return MarchLoop<Path, Action, ASSAY_PATTERN_CONSTANT>::run;
  }
}

template <class Path>
MarchKernel march_of(MarchAction action, assay_pattern_kind kind) {
  switch (action) {
    case MarchAction::kWrite: return march_for_pattern<Path, MarchAction::kWrite>(kind);
    case MarchAction::kVerify: return march_for_pattern<Path, MarchAction::kVerify>(kind);
    case MarchAction::kVerifyAndInvert: break;
  }
  return march_for_pattern<Path, MarchAction::kVerifyAndInvert>(kind);
}

}  // namespace assay::cpu::stream
