// All random data in a run is derived from its seed.
#pragma once

#include <assay/plugin.h>

#include <cstdint>

namespace assay {

/// Independent sequences under one seed.
enum class Stream : std::uint32_t {
  kA,
  kB,
  kC,
  kExactA,
  kExactB,
  kExactC,
  kWeights,
  kPicks,
  kFaults
};

assay_pattern make_pattern(assay_pattern_kind kind, std::uint64_t seed, Stream stream,
                           std::uint64_t parameter = 0);

std::uint64_t random_word(std::uint64_t seed, Stream stream, std::uint64_t index);

struct Seeded {
  assay_matrix matrix;
  assay_pattern pattern;

  /// Compares every scalar with the pattern, on the device.
  [[nodiscard]] assay_audit audit() const {
    return {.rule = ASSAY_RULE_PATTERN, .subject = matrix, .pattern = pattern};
  }
  /// What a scalar should be, computed on the host.
  [[nodiscard]] std::uint64_t bits(std::uint64_t row, std::uint64_t col) const;
  [[nodiscard]] double value(std::uint64_t row, std::uint64_t col) const;
  /// Modulo 2^64; for patterns of whole numbers.
  [[nodiscard]] std::uint64_t whole(std::uint64_t row, std::uint64_t col) const;
};

}  // namespace assay
