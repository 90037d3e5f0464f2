// All random data in a run is derived from its seed.
#pragma once

#include <assay/sdk/pattern.hpp>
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

/// The same values, several times faster if they are read along a row.
class SeededReader {
 public:
  explicit SeededReader(const Seeded& seeded) : seeded_(&seeded) {}

  std::uint64_t bits(std::uint64_t row, std::uint64_t col) {
    const std::uint64_t group = col / sdk::kDrawWidth;
    if (row != row_ || group != group_) words_ = sdk::draw(seeded_->pattern, row, group);
    row_ = row;
    group_ = group;
    return sdk::pattern_bits(seeded_->pattern, seeded_->matrix, row, col,
                             words_.v[col % sdk::kDrawWidth]);
  }
  double value(std::uint64_t row, std::uint64_t col) {
    return sdk::decode(seeded_->matrix.format, bits(row, col));
  }

 private:
  const Seeded* seeded_;
  std::uint64_t row_ = UINT64_MAX, group_ = 0;
  sdk::Draw words_{};
};

}  // namespace assay
