#include "sweeper.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

namespace assay::cpu::stream {
namespace {

/// Enough work to hide the cost of closing a chunk's sum.
constexpr std::uint64_t kLeastChunk = 1024;
/// Unused sums between two threads' sums, so that no cache line holds both.
constexpr std::uint64_t kSumsGap = 16;

std::uint64_t divide_up(std::uint64_t count, std::uint64_t unit) {
  return (count + unit - 1) / unit;
}

bool has_sum(const Stages& stages) {
  const Pass last = stages.back().pass;
  return last == Pass::kSum || last == Pass::kFused || last == Pass::kReduce;
}

}  // namespace

std::uint64_t streams_of(const Stages& stages) {
  std::uint64_t streams = 0;
  for (const Stage& stage : stages) {
    const std::initializer_list<const float*> operands{stage.a, stage.b, stage.c, stage.d, stage.e};
    streams += operands.size() - std::count(operands.begin(), operands.end(), nullptr);
  }
  return streams;
}

Sweeper::Sweeper(const Team& team, const std::vector<Isa>& isas, std::uint64_t n, float scalar)
    : team_(team),
      path_(widest_path(isas)),
      n_(n),
      chunk_(std::max(kLeastChunk, divide_up(n, kMostChunks * kStepFloats) * kStepFloats)),
      scalar_(scalar),
      sums_(divide_up(n, chunk_) + kSumsGap * team.size()) {}

Share Sweeper::part_of(int thread, const Stages& stages, std::uint64_t limit) const {
  const std::uint64_t unit = has_sum(stages) ? chunk_ : kStepFloats;
  const Share units = equal_share(divide_up(n_, unit), thread, team_.size());
  const std::uint64_t begin = std::min(n_, units.begin * unit);
  return {begin, begin + std::min(std::min(n_, units.end * unit) - begin, limit)};
}

std::uint64_t Sweeper::covered(const Stages& stages, std::uint64_t limit) const {
  std::uint64_t floats = 0;
  for (int thread = 0; thread < team_.size(); ++thread) {
    const Share part = part_of(thread, stages, limit);
    floats += part.end - part.begin;
  }
  return floats;
}

SweepResult Sweeper::run(const Stages& stages, Variant variant, std::uint64_t iterations,
                         std::uint64_t limit) {
  std::atomic<std::uint32_t> checksum = 0;
  // No thread reads what another wrote, so neither stages nor iterations need a barrier.
  team_.run([&](int thread) {
    const Share part = part_of(thread, stages, limit);
    if (part.begin == part.end) return;
    const auto own = [&](auto* vector) {
      return vector != nullptr ? vector + part.begin : nullptr;
    };
    const auto sweep = [&](const Stage& stage, std::uint64_t times) {
      return path_.kernels(stage.pass, variant)(
          {own(stage.a), own(stage.b), own(stage.c), own(stage.d), own(stage.e), scalar_,
           part.end - part.begin, chunk_, &sums_[part.begin / chunk_ + kSumsGap * thread]},
          times);
    };
    if (stages.size() == 1) {
      checksum += sweep(stages.front(), iterations);
      return;
    }
    for (std::uint64_t iteration = 0; iteration < iterations; ++iteration) {
      for (const Stage& stage : stages) sweep(stage, 1);
    }
  });
  SweepResult result{0, checksum};
  if (has_sum(stages)) {
    for (double& sum : sums_) result.sum += std::exchange(sum, 0);
  }
  return result;
}

}  // namespace assay::cpu::stream
