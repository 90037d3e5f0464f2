#include <fmt/format.h>

#include <algorithm>
#include <cstddef>

#include "html/chart.hpp"
#include "html/figures.hpp"
#include "html/grouping.hpp"
#include "model/dtype.hpp"
#include "model/names.hpp"
#include "model/result.hpp"

namespace assay::html {
namespace {

constexpr std::size_t kMostPoints = 400;

double working_set(const Result& result) {
  const std::string op = text_in(result.params, "op");
  return param(result, "bytes") * (op == "copy" ? 2 : op == "triad" ? 3 : 1);
}

std::vector<Mark> cache_marks(const Report& report, const Result& result) {
  std::vector<Mark> marks;
  for (const Host& host : report.hosts) {
    if (host.name != result.host || result.device != "cpu") continue;
    for (const Cache& cache : host.caches) {
      const double count =
          std::clamp<double>(param(result, "threads"), 1, std::max(cache.count, 1U));
      marks.push_back({fmt::format("L{}", cache.level), static_cast<double>(cache.bytes) * count});
    }
  }
  for (const Device& device : report.devices) {
    if (marks.empty() && device.host == result.host && device.id == result.device &&
        device.cache_bytes)
      marks.push_back({"cache", static_cast<double>(*device.cache_bytes)});
  }
  return marks;
}

/// Downsamples, keeping the lowest and highest point of each run so that no dip is lost.
std::vector<Point> downsample(const std::vector<Point>& points) {
  if (points.size() <= kMostPoints) return points;
  const auto run = static_cast<std::ptrdiff_t>(2 * points.size() / kMostPoints + 1);
  std::vector<Point> kept;
  for (auto from = points.begin(); from != points.end();) {
    const auto to = from + std::min(run, points.end() - from);
    const auto [low, high] =
        std::minmax_element(from, to, [](const Point& a, const Point& b) { return a.y < b.y; });
    kept.insert(kept.end(), {*low, *high});
    from = to;
  }
  return kept;
}

template <class Figure>
Chart time_line(const Report& report, const ResultList& burns, const std::string& what,
                const Axis& y, const Figure& figure_of) {
  Chart chart{"Burn: " + what, title_of(*burns[0]), {"s", "time"}, y};
  Line errors{"wrong answers", kAlarmShade, Line::kDots};
  for (const Result* burn : burns) {
    std::vector<Point> points;
    for (const Interval& interval : burn->series) {
      const std::optional<double> value = figure_of(interval);
      if (value) points.push_back({interval.elapsed_seconds, *value});
      if (value && interval.errors > 0) errors.points.push_back(points.back());
    }
    chart.lines.push_back({place_of(report, *burn), static_cast<int>(chart.lines.size()),
                           Line::kJoined, downsample(points)});
  }
  errors.points = downsample(errors.points);
  chart.lines.push_back(errors);
  return chart;
}

}  // namespace

std::string memory_charts(const Report& report) {
  std::vector<Chart> charts;
  const auto name = [](const Result& each) {
    const std::string op = text_in(each.params, "op");
    return op == "alloc" ? "" : op + " " + text_in(each.params, "host_memory");
  };
  for (const auto& [place, results] :
       by_device(report, results_with_rate(report, {Plot::kByWorkingSet}))) {
    const Axis x{"B", "working set", Axis::kLog};
    Chart bandwidth{
        "Bandwidth", place + "; vertical lines mark the cache sizes", x, {"B/s", "", Axis::kLog}};
    Chart latency{"Latency", bandwidth.note, x, {"s", "", Axis::kLog}};
    for (const auto& [label, own] : group_results(results, name)) {
      Chart& chart = has_metric(*own[0], Metric::kLatencySeconds) ? latency : bandwidth;
      Line line{label, static_cast<int>(chart.lines.size())};
      for (const Result* each : own) {
        line.points.push_back(
            {working_set(*each),
             metric_of(*each, Metric::kLatencySeconds).value_or(each->rate->value)});
      }
      chart.lines.push_back(line);
      chart.marks = cache_marks(report, *own[0]);
    }
    bandwidth.lines.push_back(ceiling_line(results, working_set));
    for (const Chart* chart : {&bandwidth, &latency}) {
      if (is_sweep(*chart)) charts.push_back(*chart);
    }
  }
  return draw_charts(charts);
}

std::string burn_charts(const Report& report) {
  ResultList burns;
  for (const Result& result : report.results) {
    if (!result.series.empty()) burns.push_back(&result);
  }
  // If there are too many to draw, prefer the failed ones.
  std::stable_partition(burns.begin(), burns.end(),
                        [](const Result* each) { return each->status != Status::kPass; });
  std::string figures;
  for (const auto& [dtype, all] : by_type(burns)) {
    const std::string unit(rate_unit(named<Dtype>(dtype).value_or(Dtype::kFp32)));
    std::vector<Chart> charts;
    // Divided here, so that each chart marks only its own devices' wrong answers.
    for (std::ptrdiff_t first = 0; first < std::ssize(all); first += kShades) {
      const ResultList own(all.begin() + first,
                           all.begin() + std::min(first + kShades, std::ssize(all)));
      const auto add = [&](const char* what, const Axis& y, auto member) {
        charts.push_back(
            time_line(report, own, what, y, [=](const Interval& at) { return at.*member; }));
      };
      add("rate", {unit}, &Interval::rate);
      add("temperature", {"°C", "", Axis::kTight}, &Interval::temperature_celsius);
      add("clock", {"Hz"}, &Interval::clock_hertz);
      add("power", {"W"}, &Interval::power_watts);
    }
    figures += draw_charts(charts);
  }
  return figures;
}

}  // namespace assay::html
