// Each device's results under its limits: a level roof for each type's compute, and a sloping one
// for the bandwidth of its memory and of each cache that held a product.
#include <algorithm>
#include <functional>
#include <limits>
#include <map>

#include "core/format.hpp"
#include "html/figures.hpp"
#include "html/grouping.hpp"
#include "model/dtype.hpp"
#include "model/names.hpp"
#include "model/result.hpp"
#include "model/workloads.hpp"

namespace assay::html {
namespace {

/// Of a product: its operations for each byte of its operands. A batch does not change it.
double intensity_of(const Result& result) {
  const Dtype dtype = named<Dtype>(text_in(result.params, "dtype")).value_or(Dtype::kFp32);
  const auto side = [&](const char* key) { return count_in(result.params, key).value_or(1); };
  const Shape shape{side("m"), side("n"), side("k")};
  return operations(dtype, shape) / operand_bytes(dtype, shape);
}

Point roofline_point(const Result& result) {
  const std::string label = title_of(result) + ", " + result.engine + ": " +
                            format_rate(result.rate->value, result.rate->unit);
  const auto operations_of = check_of(result).operations;
  if (operations_of == nullptr) return {intensity_of(result), result.rate->value, label};
  const double rate = result.seconds ? operations_of(result) / result.seconds->median : 0;
  return {rate / result.rate->value, rate, label};
}

/// 0 if it is not known.
double compute_limit_of(const Result& result) {
  if (!result.ceiling || check_of(result).operations != nullptr) return 0;
  return result.ceiling->compute_limit.value_or(is_memory_bound(result) ? 0
                                                                        : result.ceiling->value);
}

/// The highest one that was seen at each level, with that level, from the fastest down.
std::map<double, std::string, std::greater<>> bandwidths_of(const ResultList& results) {
  std::map<std::string, double> by_level;
  for (const Result* result : results) {
    const Ceiling ceiling = result->ceiling.value_or(Ceiling{});
    double seen = 0;
    if (ceiling.memory_limit) {
      seen = *ceiling.memory_limit / intensity_of(*result);
    } else if (result->level == "memory" && result->rate->unit == "B/s") {
      seen = std::max(result->rate->value, ceiling.value);
    }
    if (!(seen > 0)) continue;
    double& highest = by_level[result->level.value_or("memory")];
    highest = std::max(highest, seen);
  }
  std::map<double, std::string, std::greater<>> bandwidths;
  for (const auto& [level, bandwidth] : by_level) bandwidths[bandwidth] = level;
  return bandwidths;
}

/// It has no lines if no compute limit is known.
Chart roofline(const std::string& place, const ResultList& results) {
  Chart chart{"Roofline",
              place + "; dashed lines are its limits",
              {"", "operations per byte", Axis::kLog},
              {"op/s", "", Axis::kLog}};
  const auto kind = [](const Result& each) {
    return check_of(each).operations != nullptr ? each.check : text_in(each.params, "dtype");
  };
  std::vector<Line> dots;
  std::vector<double> peaks;
  double left = std::numeric_limits<double>::max();
  double right = 0;
  for (const auto& [label, own] : group_results(results, kind)) {
    Line& line = dots.emplace_back(Line{label, static_cast<int>(dots.size()), Line::kDots});
    double& peak = peaks.emplace_back(0);
    for (const Result* result : own) {
      const Point& point = line.points.emplace_back(roofline_point(*result));
      peak = std::max(peak, compute_limit_of(*result));
      left = std::min(left, point.x / 2);
      right = std::max(right, 2 * point.x);
    }
  }
  const double top = peaks.empty() ? 0 : std::ranges::max(peaks);
  if (top <= 0) return chart;

  // The chart also shows where each sloping roof meets the highest level one.
  const auto bandwidths = bandwidths_of(results);
  for (const auto& [bandwidth, level] : bandwidths) {
    const double ridge = top / bandwidth;
    left = std::min(left, ridge / 4);
    right = std::max(right, 2 * ridge);
    chart.lines.push_back({level + " " + format_rate(bandwidth, "B/s"),
                           kMutedShade,
                           Line::kDashed,
                           {{left, left * bandwidth}, {ridge, top}}});
  }
  for (const Line& line : dots) {
    const double peak = peaks[line.shade];
    const double from = std::max(left, bandwidths.empty() ? 0 : peak / bandwidths.begin()->first);
    if (peak > 0)
      chart.lines.push_back({"", line.shade, Line::kDashed, {{from, peak}, {right, peak}}});
    chart.lines.push_back(line);
  }
  return chart;
}

}  // namespace

std::string rooflines(const Report& report) {
  const ResultList results =
      results_with_rate(report, {Plot::kByMatrixSize, Plot::kByWorkingSet, Plot::kRooflineOnly});
  std::vector<Chart> charts;
  for (const auto& [place, own] : by_device(report, results))
    charts.push_back(roofline(place, own));
  return draw_charts(charts);
}

}  // namespace assay::html
