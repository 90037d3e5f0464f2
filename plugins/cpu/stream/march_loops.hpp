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
    std::uint64_t done = own.done;
    if constexpr (Action == MarchAction::kWrite) {
      for (; done < own.count; ++done) store(own, step_at(own, done));
    } else if constexpr (Action == MarchAction::kVerify) {
      while (done < own.count && holds(own, step_at(own, done))) ++done;
    } else {
      std::uint64_t stored = done;
      for (; done < own.count && holds(own, step_at(own, done)); ++done) {
        if (done - stored == kLag) store(own, step_at(own, stored++));
      }
      for (; stored < done; ++stored) store(own, step_at(own, stored));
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
  /// The steps by which inverting follows verifying: 2 KiB, about as far as a CPU reads ahead by
  /// itself. A non-temporal store to a line that has only just arrived is a quarter slower.
  static constexpr std::uint64_t kLag = 8;
  /// The order does not matter where nothing is written, and four streams read faster than one.
  static constexpr std::uint64_t kStreams = Action == MarchAction::kVerify ? 4 : 1;
  static constexpr std::int64_t kPrefetchBytes = 2048 / kStreams;

  ASSAY_INLINE static std::uint64_t step_at(const MarchSlice& slice, std::uint64_t index) {
    const std::uint64_t length = slice.count / kStreams;
    if (index < length * kStreams) index = index % kStreams * length + index / kStreams;
    return slice.first + index * slice.direction;
  }

  ASSAY_INLINE static void expect(const MarchSlice& slice, std::uint64_t step, Words* expected) {
    const std::uint64_t position = slice.pattern.origin + step * kStepFloats;
    Words low{};
    ASSAY_UNROLLED
    for (std::uint32_t lane = 0; lane < kWidth; ++lane) low[lane] = lane;
    low += static_cast<std::uint32_t>(position);
    ASSAY_UNROLLED
    for (std::uint32_t part = 0; part < kVectors; ++part, low += kWidth) {
      expected[part] =
          sdk::memory_words(Kind, slice.pattern, static_cast<std::uint32_t>(position >> 32), low);
    }
  }

  ASSAY_INLINE static void prefetch(const MarchSlice& slice, std::uint64_t step) {
    // As a number, because the address may lie outside the vector.
    const std::uintptr_t ahead =
        reinterpret_cast<std::uintptr_t>(slice.words + step * kStepFloats) +
        slice.direction * kPrefetchBytes;
    ASSAY_UNROLLED
    for (std::uint32_t word = 0; word < kStepFloats; word += kLineWords) {
      __builtin_prefetch(reinterpret_cast<const void*>(ahead + word * sizeof *slice.words));
    }
  }

  /// The differences come from the very loads that were compared: a second read may be right.
  ASSAY_INLINE static bool holds(const MarchSlice& slice, std::uint64_t step) {
    const auto* words = reinterpret_cast<const volatile Words*>(slice.words + step * kStepFloats);
    // A single stream with nothing to compute runs far enough ahead, and is slowed by this.
    if constexpr (Kind != ASSAY_PATTERN_CONSTANT || kStreams > 1) prefetch(slice, step);
    Words wrong[kVectors];
    expect(slice, step, wrong);
    Words any{};
    ASSAY_UNROLLED
    for (std::uint32_t part = 0; part < kVectors; ++part) {
      wrong[part] ^= words[part];
      any |= wrong[part];
    }
    if (__builtin_expect(Path::is_zero(any), 1)) return true;
    ASSAY_UNROLLED
    for (std::uint32_t part = 0; part < kVectors; ++part) {
      reinterpret_cast<Words*>(slice.wrong->differences)[part] = wrong[part];
    }
    slice.wrong->step = step;
    return false;
  }

  ASSAY_INLINE static void store(const MarchSlice& slice, std::uint64_t step) {
    Words expected[kVectors];
    expect(slice, step, expected);
    ASSAY_UNROLLED
    for (std::uint32_t word = 0; word < kStepFloats; word += kLineWords) {
      Floats line[kParts];
      ASSAY_UNROLLED
      for (std::uint32_t part = 0; part < kParts; ++part) {
        const Words value = expected[word / kWidth + part];
        line[part] = reinterpret_cast<Floats>(Action == MarchAction::kWrite ? value : ~value);
      }
      Path::stream(reinterpret_cast<float*>(slice.words + step * kStepFloats + word), line);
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
