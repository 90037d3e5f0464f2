#include "fleet/peer_stats.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <span>

#include "core/statistics.hpp"

namespace assay {
namespace {

constexpr double kLeastDeviations = 3.5;
/// Healthy silicon differs by several per cent, and a few peers say little about how much.
constexpr double kLeastMargin = 0.05, kMarginOfFew = 0.025, kFew = 10;

/// The two halves of a normal distribution are 2.3 of their own deviations apart, and those of a
/// uniform one 2.7. A few readings can be further apart by chance.
constexpr double kGroupDeviations = 3.5, kGroupDeviationsOfFew = 24;
/// A few fast hosts do not make all the others slow.
constexpr std::size_t kFastOneIn = 10;
/// The robust fit already copes with fewer slow readings than this.
constexpr std::size_t kSlowOneIn = 5;

/// In ascending order.
using ReadingSpan = std::span<const Reading>;

double median_of(ReadingSpan readings, double Reading::*figure) {
  std::vector<double> figures;
  figures.reserve(readings.size());
  for (const Reading& each : readings) figures.push_back(each.*figure);
  return median(std::move(figures));
}

PeerStats fit(ReadingSpan readings) {
  const double center = median_of(readings, &Reading::value);
  std::vector<double> distances;
  distances.reserve(readings.size());
  for (const Reading& each : readings) distances.push_back(std::abs(each.value - center));
  // The median distance of a few readings comes out too small.
  const double small_sample = 1 + 2 / static_cast<double>(readings.size());
  return {center, 1.4826 * small_sample * median(std::move(distances)),
          median_of(readings, &Reading::noise)};
}

double least_margin_of(std::size_t peers) {
  return kLeastMargin + kMarginOfFew * std::min(1.0, std::sqrt(kFew / static_cast<double>(peers)));
}

/// Slow peers widen even a robust fit a little, so it is made again without them.
ReadingSpan without_slow(ReadingSpan readings) {
  const PeerStats stats = fit(readings);
  const double floor = stats.center - std::max(kLeastMargin, 3 * stats.deviation);
  return {std::ranges::lower_bound(readings, floor, {}, &Reading::value), readings.end()};
}

/// The size of the slower part, in the split that leaves the least variance within the two parts.
std::size_t best_split(ReadingSpan readings, std::size_t least_slow, std::size_t least_fast) {
  double total = 0;
  for (const Reading& each : readings) total += each.value;
  const auto count = static_cast<double>(readings.size());
  std::pair<double, std::size_t> best{0, least_slow};
  double sum = 0;
  for (std::size_t size = 1; size + least_fast <= readings.size(); ++size) {
    sum += readings[size - 1].value - total / count;
    const double gain = sum * sum / static_cast<double>(size * (readings.size() - size));
    if (size >= least_slow) best = std::max(best, {gain, size});
  }
  return best.second;
}

bool are_apart(ReadingSpan slower, ReadingSpan faster, std::size_t least_fast) {
  const PeerStats low = fit(slower);
  const PeerStats high = fit(faster);
  const std::size_t count = slower.size() + faster.size();
  const double deviation = std::max({std::hypot(low.deviation, high.deviation) / std::sqrt(2.0),
                                     low.typical_noise, high.typical_noise});
  const double deviations = kGroupDeviations + kGroupDeviationsOfFew / static_cast<double>(count);
  if (high.center - low.center < std::max(least_margin_of(count), deviations * deviation))
    return false;
  // The split may have filled up the faster part with slow readings.
  const ReadingSpan fast(
      std::ranges::lower_bound(faster, (low.center + high.center) / 2, {}, &Reading::value),
      faster.end());
  std::set<std::size_t> hosts;
  for (const Reading& each : fast) hosts.insert(each.host);
  return fast.size() >= least_fast && hosts.size() >= kLeastPeers;
}

/// All of the readings if they are one group. Each part may split again, `depth` times in all.
ReadingSpan fastest_group(ReadingSpan readings, std::size_t least_fast, int depth) {
  const std::size_t least_slow = std::max<std::size_t>(2, readings.size() / kSlowOneIn);
  if (depth == 0 || readings.size() < least_slow + least_fast) return readings;
  const std::size_t split = best_split(readings, least_slow, least_fast);
  const ReadingSpan faster = fastest_group(readings.subspan(split), least_fast, depth - 1);
  if (faster.size() < readings.size() - split) return faster;
  const ReadingSpan slower = fastest_group(readings.first(split), kLeastPeers, depth - 1);
  return are_apart(slower, faster, least_fast) ? faster : readings;
}

}  // namespace

double PeerStats::margin(double deviations, double noise) const {
  const double common = std::max(deviation, typical_noise);
  const double own = std::max(0.0, noise * noise - typical_noise * typical_noise);
  return std::max(least_margin, deviations * std::sqrt(common * common + own));
}

PeerStats peer_stats_of(std::vector<Reading> readings) {
  std::ranges::stable_sort(readings, {}, &Reading::value);
  const ReadingSpan usual = without_slow(readings);
  const ReadingSpan fastest =
      fastest_group(usual, std::max(kLeastPeers, readings.size() / kFastOneIn), 2);
  PeerStats stats = fit(fastest);
  stats.least_margin = least_margin_of(readings.size());
  stats.peers = fastest.size() < usual.size() ? fastest.size() : readings.size();
  return stats;
}

double deviations_for(std::size_t tests, double alarms) {
  double deviations = kLeastDeviations;
  while (static_cast<double>(tests) * std::erfc(deviations / std::sqrt(2.0)) / 2 > alarms)
    deviations += 0.01;
  return deviations;
}

}  // namespace assay
