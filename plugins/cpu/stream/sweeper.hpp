// Streaming passes on a whole team.
#pragma once

#include <cstdint>
#include <vector>

#include "../isa.hpp"
#include "../team.hpp"
#include "paths.hpp"

namespace assay::cpu::stream {

/// A pass with its operands, named as in Pass.
struct Stage {
  Pass pass;
  const float *a = nullptr, *b = nullptr, *c = nullptr;
  float *d = nullptr, *e = nullptr;
};

using Stages = std::vector<Stage>;

/// Each stage's operands once: 5 for the fused pipeline, and 8 for the staged one.
std::uint64_t streams_of(const Stages& stages);

struct SweepResult {
  double sum = 0;              // over all iterations
  std::uint32_t checksum = 0;  // of the last one
};

/// Gives each thread one fixed part of vectors of `n` floats: the part whose pages it touched
/// first.
class Sweeper {
 public:
  /// The sum is taken in chunks that depend on `n` alone, so no thread count changes its bits.
  static constexpr std::uint64_t kMostChunks = 16384;

  Sweeper(const Team& team, const std::vector<Isa>& isas, std::uint64_t n, float scalar);

  [[nodiscard]] Isa isa() const { return path_.isa; }

  /// A thread does no more than `limit` floats of its part.
  SweepResult run(const Stages& stages, Variant variant, std::uint64_t iterations,
                  std::uint64_t limit = UINT64_MAX);

  /// How many floats of a vector `run` covers with that limit.
  [[nodiscard]] std::uint64_t covered(const Stages& stages, std::uint64_t limit) const;

 private:
  [[nodiscard]] Share part_of(int thread, const Stages& stages, std::uint64_t limit) const;

  const Team& team_;
  InstructionPath path_;
  std::uint64_t n_, chunk_;
  float scalar_;
  std::vector<double> sums_;
};

}  // namespace assay::cpu::stream
