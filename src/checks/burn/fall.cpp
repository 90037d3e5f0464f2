#include "checks/burn/fall.hpp"

#include <algorithm>
#include <numeric>

#include "checks/burn/series.hpp"
#include "core/statistics.hpp"

namespace assay {
namespace {

using Points = std::span<const Interval>;

double seconds_of(Points points) {
  return std::accumulate(points.begin(), points.end(), 0.0,
                         [](double sum, const Interval& each) { return sum + each.seconds; });
}

double median_rate(Points points) {
  std::vector<double> rates;
  for (const Interval& each : points) rates.push_back(each.rate);
  return summarize(rates).median;
}

Interval merged(Points points) {
  return std::accumulate(points.begin() + 1, points.end(), points.front(), merge_intervals);
}

}  // namespace

std::optional<Fall> lasting_fall(Points points, double share, bool has_ended) {
  const double lasting = has_ended ? std::clamp(seconds_of(points) / 4, 2.5, 60.0) : 60;
  std::optional<Fall> worst;
  double most_lost = 0;
  // The best median of the first points. A later median would follow a slow decline down.
  double usual = 0;
  for (std::size_t first = 1; first < points.size(); ++first) {
    const Points before = points.first(first);
    if (seconds_of(before) < lasting) continue;
    usual = std::max(usual, median_rate(before));
    const Points rest = points.subspan(first);
    const auto is_usual = [&](const Interval& each) { return each.rate >= share * usual; };
    const Points low(rest.begin(), std::ranges::find_if(rest, is_usual));
    if (seconds_of(low) < lasting) continue;
    const Interval during = merged(low);
    if (const double lost = (usual - during.rate) * during.seconds; lost > most_lost) {
      most_lost = lost;
      worst = Fall{before.back().elapsed_seconds, merged(before), during};
      worst->before.rate = usual;
    }
    first += low.size();
  }
  return worst;
}

}  // namespace assay
