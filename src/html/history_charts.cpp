#include <fmt/format.h>

#include <algorithm>

#include "core/utc.hpp"
#include "html/chart.hpp"
#include "html/figures.hpp"
#include "report/history_listing.hpp"

namespace assay::html {
namespace {

constexpr std::size_t kMostHistoryCharts = 72;
/// A chart is about this many pixels wide.
constexpr std::size_t kMostHistoryPoints = 400;

/// Of many runs, the slowest and the fastest of each stretch are drawn.
std::vector<Point> thinned(const std::vector<Point>& points) {
  if (points.size() <= kMostHistoryPoints) return points;
  constexpr std::ptrdiff_t kStretches = kMostHistoryPoints / 2;
  std::vector<Point> kept;
  for (std::ptrdiff_t i = 0; i < kStretches; ++i) {
    const auto [least, most] = std::ranges::minmax_element(
        points.begin() + i * std::ssize(points) / kStretches,
        points.begin() + (i + 1) * std::ssize(points) / kStretches, {}, &Point::y);
    kept.insert(kept.end(), {*least, *most});
  }
  return kept;
}

std::string history_chart(const RateSeries& series) {
  if (series.times.size() != series.rates.size() || series.times.empty()) return "";
  const auto first = static_cast<double>(series.times.front());
  const bool in_days = static_cast<double>(series.times.back()) - first >= 2 * kSecondsPerDay;
  const auto x_of = [&](double time) { return (time - first) / (in_days ? kSecondsPerDay : 3600); };
  std::vector<Point> points;
  points.reserve(series.rates.size());
  for (std::size_t i = 0; i < series.rates.size(); ++i)
    points.push_back({x_of(static_cast<double>(series.times[i])), series.rates[i]});
  Chart chart{
      series.title,
      device_heading(series),
      {"", in_days ? "days since " + date_of(utc_text(first)) : "hours since " + utc_text(first)},
      {series.unit, "", Axis::kTight},
      {{"", 0, Line::kJoined, thinned(points)}}};
  for (const Shift& shift : series.shifts) {
    const double from = x_of(utc_seconds(shift.from).value_or(first));
    const double to = x_of(utc_seconds(shift.to).value_or(first));
    const std::string label = fmt::format("{} {} {}", shift_cell(shift).text,
                                          shift.gradual ? "by" : "on", date_of(shift.to));
    chart.lines.push_back(
        {label + (shift.changes.empty() ? "" : "; " + difference_text(shift.changes[0])),
         shift.after < shift.before ? kAlarmShade : kMutedShade,
         Line::kDashed,
         {{from, shift.before}, {to, shift.after}}});
    if (!shift.gradual && &shift == main_shift(series))
      chart.marks.push_back({date_of(shift.to), to});
  }
  return draw_chart(chart);
}

}  // namespace

std::string history_charts(const Report& report) {
  const History* history = history_of(report);
  if (history == nullptr) return "";
  std::vector<const RateSeries*> all;
  for (const auto& device : devices_of(*history)) {
    for (const RateSeries& series : device) all.push_back(&series);
  }
  std::stable_partition(all.begin(), all.end(),
                        [](const RateSeries* each) { return !each->shifts.empty(); });
  const std::size_t shown = std::min(all.size(), kMostHistoryCharts);
  std::string figures;
  for (const RateSeries* series : std::span(all).first(shown)) figures += history_chart(*series);
  if (shown == all.size()) return figures;
  return figures + figure(fmt::format("{} more rates", all.size() - shown),
                          "Use --host NAME for the charts of one host.", "");
}

}  // namespace assay::html
