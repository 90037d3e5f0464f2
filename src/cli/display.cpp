#include "cli/display.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "cli/outputs.hpp"
#include "core/clock.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "host/machine.hpp"
#include "model/names.hpp"
#include "model/result.hpp"

namespace assay::cli {
namespace {

constexpr std::size_t kSparkLength = 12;
/// Between the lines about one long case, where they cannot be redrawn.
constexpr double kLogSeconds = 5;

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

std::string progress_line(const Progress& progress) {
  std::string line = printable(fmt::format("[{}/{}] {}: {}", progress.done + 1, progress.total,
                                           progress.device, progress.activity));
  if (!progress.stage.empty()) line += ", " + printable(progress.stage);
  if (progress.seconds_left)
    line += fmt::format(", about {} left", format_clock(*progress.seconds_left));
  return line + "\n";
}

}  // namespace

// Open MPI gives its ranks a terminal, wherever its own output goes.
bool is_live(int fd) {
  return isatty(fd) != 0 && variable("TERM") != "dumb" && variable("OMPI_COMM_WORLD_SIZE").empty();
}

bool wants_color(int fd) { return is_live(fd) && variable("NO_COLOR").empty(); }

void Display::progress(const Progress& progress) {
  progress_ = progress;
  if (live_) return redraw();
  const bool is_new =
      std::exchange(announced_[progress.device], progress.done + 1) != progress.done + 1;
  if (is_new || (!progress.stage.empty() && now_seconds() - logged_at_ >= kLogSeconds)) {
    write_all(STDERR_FILENO, progress_line(progress));
    logged_at_ = now_seconds();
  }
}

void Display::interval(const Result& result, const Interval& interval) {
  const Figures f = figures_of(result, interval);
  if (!live_table_) {
    draw("");
    write_all(
        lines_fd_,
        printable(fmt::format(
            "{} {}: {} iterations, {}/s, {} now, {} overall, {} errors, {} used of {} reserved{}",
            f.elapsed, f.name, f.iterations, f.per_second, f.rate, f.overall, f.errors, f.used,
            f.reserved, f.sensors.empty() ? "" : ", " + f.sensors)) +
            "\n");
    return;
  }
  Track& track = tracks_[f.name];
  track.rates.push_back(interval.rate);
  if (track.rates.size() > kSparkLength) track.rates.pop_front();
  track.row = {f.name,
               f.elapsed,
               {f.errors, f.errors == "0" ? Color::kGreen : Color::kRed},
               f.rate,
               sparkline(track.rates),
               f.overall,
               f.sensors,
               f.iterations,
               f.per_second,
               f.used + " / " + f.reserved};
  redraw();
}

void Display::alarm(const Finding& finding) {
  const std::string where = finding.device.value_or(finding.host);
  const std::string what = where.empty() ? finding.code : finding.code + " on " + where;
  draw("");
  write_all(STDERR_FILENO,
            painted(printable("fail: " + what), Color::kRed, wants_color(STDERR_FILENO)) + ": " +
                printable(finding.evidence + " " + finding.remedy) + "\n");
}

void Display::warn(const std::string& message) {
  draw("");
  write_all(STDERR_FILENO, "assay: " + printable(message) + "\n");
}

void Display::redraw() {
  std::vector<Row> rows{{"device", "time", "errors", "now", "trend", "overall", "sensors",
                         "iterations", "per second", "used / reserved"}};
  for (const auto& [name, track] : tracks_) rows.push_back(track.row);
  draw((tracks_.empty() ? "" : table(rows, "lrrrlrlrrr", wants_color(STDERR_FILENO))) +
       (progress_ ? progress_line(*progress_) : ""));
}

void Display::draw(const std::string& text) {
  if (text == drawn_) return;
  const auto lines = std::count(drawn_.begin(), drawn_.end(), '\n');
  // Long lines are cut off, not wrapped, so that the line count stays correct.
  write_all(STDERR_FILENO, fmt::format("\r{}\x1b[J\x1b[?7l{}\x1b[?7h",
                                       lines > 0 ? fmt::format("\x1b[{}A", lines) : "", text));
  drawn_ = text;
}

}  // namespace assay::cli
