#include "rotation.hpp"

#include <algorithm>
#include <cmath>

namespace assay::gpu {
namespace {

/// The work waits for the first of these, so that the other stream's blocks start before it, and
/// those stay for the second.
constexpr std::uint32_t kHeadStartCycles = 20'000, kOccupiedCycles = 50'000;
/// A move costs about 30 microseconds, so shorter work is not moved in every turn.
constexpr double kSecondsPerMove = 5e-3;
/// A prime, so that every count of busy units comes up, and the next is far from the last.
constexpr std::uint64_t kStep = 1009;

}  // namespace

void Rotation::before(std::uint64_t turn, double seconds) const {
  const auto period =
      static_cast<std::uint64_t>(std::ceil(kSecondsPerMove / std::max(seconds, 1e-6)));
  if (turn == 0 || units_ < 2 || (turn - 1) % period != 0) return;
  const std::uint64_t move = (turn - 1) / period;
  stream_.record(ready_);
  beside_.start_after(ready_);
  beside_.launch(Occupy{kOccupiedCycles}, 1 + (units_ / 3 + move * kStep) % (units_ - 1));
  stream_.launch(Occupy{kHeadStartCycles}, 1);
}

}  // namespace assay::gpu
