#include "cli/live_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/format.hpp"
#include "core/text.hpp"
#include "model/names.hpp"
#include "model/result.hpp"

namespace assay::cli {
namespace {

constexpr std::size_t kSparkLength = 12;

/// The scale runs from 80% to 100% of the best rate, so that noise looks flat and a drop shows.
std::string sparkline(const std::deque<double>& rates) {
  constexpr std::array kBars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const double best = *std::max_element(rates.begin(), rates.end());
  std::string line;
  for (const double rate : rates) {
    line += kBars[static_cast<std::size_t>(std::clamp((rate / best - 0.8) * 5 * 8, 0.0, 7.0))];
  }
  return line;
}

/// One interval's figures as text; empty where not known.
struct Figures {
  std::string name, elapsed, iterations, per_second, rate, overall, errors, used, reserved, sensors;
};

Figures figures_of(const Result& result, const Interval& interval) {
  const auto metric = [&](Metric key) { return metric_of(result, key).value_or(0); };
  const std::string dtype = text_in(result.params, "dtype");
  const std::string_view unit = rate_unit(named<Dtype>(dtype).value_or(Dtype::kFp32));
  std::vector<std::string> sensors;
  if (interval.temperature_celsius)
    sensors.push_back(fmt::format("{:.0f} C", *interval.temperature_celsius));
  if (interval.power_watts) sensors.push_back(fmt::format("{:.0f} W", *interval.power_watts));
  if (interval.clock_hertz)
    sensors.push_back(fmt::format("{:.0f} MHz", *interval.clock_hertz / 1e6));
  sensors.insert(sensors.end(), interval.throttle.begin(), interval.throttle.end());
  return {result.device + " " + dtype,
          format_clock(interval.elapsed_seconds),
          metric_text(result, Metric::kIterations),
          fmt::format("{:.2f}", static_cast<double>(interval.iterations) / interval.seconds),
          format_rate(interval.rate, unit),
          format_rate(metric(Metric::kSustainedRate), unit),
          metric_text(result, Metric::kErrors),
          format_bytes(metric(Metric::kMemoryUsedBytes)),
          format_bytes(metric(Metric::kMemoryReservedBytes)),
          join(sensors, " ")};
}

}  // namespace

std::string interval_line(const Result& result, const Interval& interval) {
  const Figures f = figures_of(result, interval);
  return printable(fmt::format(
             "{} {}: {} iterations, {}/s, {} now, {} overall, {} errors, {} used of {} reserved{}",
             f.elapsed, f.name, f.iterations, f.per_second, f.rate, f.overall, f.errors, f.used,
             f.reserved, f.sensors.empty() ? "" : ", " + f.sensors)) +
         "\n";
}

void LiveTable::add(const Result& result, const Interval& interval) {
  const Figures f = figures_of(result, interval);
  Track& track = tracks_[f.name];
  track.device = result.device;
  track.update = ++updates_;
  track.has_errors = metric_of(result, Metric::kErrors) > 0;
  track.rates.push_back(interval.rate);
  if (track.rates.size() > kSparkLength) track.rates.pop_front();
  track.row = {f.name,
               f.elapsed,
               {f.errors, track.has_errors ? Color::kRed : Color::kGreen},
               f.rate,
               f.sensors,
               sparkline(track.rates),
               f.overall,
               f.iterations,
               f.per_second,
               f.used + " / " + f.reserved};
}

std::vector<const LiveTable::Track*> LiveTable::tracks_for(std::size_t most_rows) const {
  const auto weight = [](const Track* each) { return std::pair(each->has_errors, each->update); };
  std::vector<const Track*> shown;
  for (const auto& [name, track] : tracks_) {
    if (tracks_.size() <= most_rows || shown.empty() || shown.back()->device != track.device) {
      shown.push_back(&track);
    } else if (weight(&track) > weight(shown.back())) {
      shown.back() = &track;
    }
  }
  if (shown.size() > most_rows)
    std::stable_partition(shown.begin(), shown.end(), [](auto* each) { return each->has_errors; });
  return shown;
}

std::string LiveTable::text(std::size_t width, std::size_t most_lines, bool color) const {
  if (tracks_.empty() || most_lines < 2) return "";
  std::vector<const Track*> shown = tracks_for(most_lines - 1);
  const std::size_t all = shown.size();
  if (all >= most_lines) shown.resize(most_lines - 2);
  std::vector<Row> rows{{"device", "time", "errors", "now", "sensors", "trend", "overall",
                         "iterations", "per second", "used / reserved"}};
  for (const Track* track : shown) rows.push_back(track->row);
  // Aligned to the right, a column keeps its place even if all of its rows are the same.
  std::string text = table(rows, "lRrRRRRRRR", color, true, width);
  if (shown.size() < all) text += fmt::format("  and {} more devices\n", all - shown.size());
  return text;
}

}  // namespace assay::cli
