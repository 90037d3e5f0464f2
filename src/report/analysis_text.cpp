#include "report/analysis_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "core/format.hpp"
#include "core/statistics.hpp"
#include "core/text.hpp"
#include "core/utc.hpp"
#include "report/history_listing.hpp"
#include "report/listings.hpp"
#include "report/side_by_side_listing.hpp"

namespace assay {
namespace {

/// The worst come first, and the HTML page has more.
constexpr std::size_t kMostHostRows = 20, kMostRateRows = 200, kMostDeviceTables = 10;
constexpr std::size_t kSparklineColumns = 16;

std::string first_rows(Listing listing, std::size_t most_rows, bool color) {
  const std::size_t rest = listing.rows.size() - std::min(listing.rows.size(), most_rows + 1);
  listing.rows.erase(listing.rows.end() - static_cast<std::ptrdiff_t>(rest), listing.rows.end());
  listing = trim_listing(std::move(listing), most_rows);
  return table(listing.rows, listing.alignment, color) +
         (rest > 0 ? fmt::format("  and {} more; see --html or --json\n", rest) : "");
}

std::string headed_table(const Listing& listing, std::size_t most_rows, bool color) {
  if (listing.empty()) return "";
  return "\n" + painted(printable(listing.heading), Color::kBold, color) + "\n" +
         first_rows(listing, most_rows, color);
}

/// Empties columns, which are then left out.
Listing without_columns(Listing listing, std::initializer_list<std::string_view> names) {
  for (std::size_t column = 0; column < listing.alignment.size(); ++column) {
    if (!contains(names, listing.rows[0][column].text)) continue;
    for (Row& row : listing.rows) row[column] = "";
  }
  return listing;
}

/// One table for each value of the named columns, which becomes its heading.
std::string tables_by(const Listing& listing, std::initializer_list<std::string_view> names,
                      bool color) {
  std::vector<Listing> tables;
  std::map<std::string, std::size_t> places;
  const std::size_t shown = std::min(listing.rows.size(), kMostRateRows + 1);
  for (std::size_t i = 1; i < shown; ++i) {
    std::vector<std::string> words;
    for (std::size_t column = 0; column < listing.alignment.size(); ++column) {
      const std::string& text = listing.rows[i][column].text;
      if (contains(names, listing.rows[0][column].text) && !text.empty()) words.push_back(text);
    }
    const auto [place, added] = places.try_emplace(join(words), tables.size());
    if (added) tables.push_back({place->first, listing.alignment, {listing.rows[0]}});
    tables[place->second].rows.push_back(listing.rows[i]);
  }
  std::string text;
  for (const Listing& each : tables)
    text += headed_table(without_columns(each, names), kMostRateRows, color);
  if (shown == listing.rows.size()) return text;
  return text + fmt::format("\n{} more are in --html and --json.\n", listing.rows.size() - shown);
}

/// Each bar is the median of some runs. The scale spans at least a fifth, so noise looks small.
std::string sparkline(const std::vector<double>& rates) {
  constexpr std::array kBars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const std::ptrdiff_t columns = std::min<std::ptrdiff_t>(std::ssize(rates), kSparklineColumns);
  std::vector<double> medians;
  for (std::ptrdiff_t i = 0; i < columns; ++i) {
    medians.push_back(median({rates.begin() + i * std::ssize(rates) / columns,
                              rates.begin() + (i + 1) * std::ssize(rates) / columns}));
  }
  const auto [least, most] = std::ranges::minmax(medians);
  const double span = std::max(most - least, 0.2 * most);
  std::string line;
  for (const double each : medians) {
    const double height = 0.5 + (each - (least + most) / 2) / span;
    line +=
        kBars[height > 0 ? std::min(static_cast<std::size_t>(8 * height), kBars.size() - 1) : 0];
  }
  return line;
}

std::string device_text(std::span<const RateSeries> device, bool color) {
  Listing listing{
      device_heading(device[0]), "lrrll", {{"work", "runs", "latest", "over time", "trend"}}};
  std::set<std::string> notes;
  for (const RateSeries& series : device) {
    if (series.rates.empty()) continue;
    listing.rows.push_back({series.title, count_cell(series.rates.size()),
                            rate_cell(series.rates.back(), series.unit), sparkline(series.rates),
                            trend_of_series(series)});
    for (const Shift& shift : series.shifts) {
      for (const Difference& change : shift.changes)
        notes.insert(date_of(shift.to) + ": " + difference_text(change));
    }
  }
  std::string text = headed_table(listing, kMostRateRows, color);
  for (const std::string& note : notes) text += wrapped(note, 2);
  return text;
}

}  // namespace

std::string fleet_text(const Fleet& fleet, bool color) {
  return fmt::format("{} in {}\n", counted(fleet.hosts.size(), "host"),
                     counted(fleet.reports, "report")) +
         headed_table(without_columns(standings_listing(fleet), {"label", "files"}), kMostHostRows,
                      color) +
         tables_by(groups_listing(fleet), {"device", "label"}, color);
}

std::string comparison_text(const Comparison& comparison, bool color) {
  std::string text = wrapped("Old: " + comparison.old_hosts + " at " + comparison.old_started, 0) +
                     wrapped("New: " + comparison.new_hosts + " at " + comparison.new_started, 0) +
                     tables_by(changes_listing(comparison), {"host", "device"}, color);
  if (comparison.environment.empty()) return text + "\nChanges in the environment: none\n";
  text += "\n" + painted("Changes in the environment", Color::kBold, color) + "\n";
  const std::size_t shown = std::min(comparison.environment.size(), kMostRateRows);
  for (const Difference& each : std::span(comparison.environment).first(shown))
    text += wrapped(difference_text(each), 2);
  const std::size_t rest = comparison.environment.size() - shown;
  return text + (rest > 0 ? fmt::format("  and {} more; see --html or --json\n", rest) : "");
}

std::string side_by_side_text(const SideBySide& side, bool color) {
  std::string text;
  for (const Listing& listing : side_by_side_listings(side))
    text += headed_table(listing, kMostRateRows, color);
  return text;
}

std::string history_text(const History& history, bool color) {
  std::string text = fmt::format("{} in {}\n", counted(history.hosts.size(), "host"),
                                 counted(history.reports, "report")) +
                     headed_table(host_records_listing(history), kMostHostRows, color);
  const auto devices = devices_of(history);
  const auto has_changed = [](std::span<const RateSeries> device) {
    return std::ranges::any_of(device, [](const RateSeries& each) { return !each.shifts.empty(); });
  };
  std::size_t shown = devices.size();
  if (history.hosts.size() > 1 && shown > kMostDeviceTables)
    shown = std::min<std::size_t>(std::ranges::count_if(devices, has_changed), kMostDeviceTables);
  for (const auto& device : std::span(devices).first(shown)) text += device_text(device, color);
  if (shown < devices.size()) {
    text += fmt::format("\nNot shown: {}. Use --host NAME, --html or --json.\n",
                        counted(devices.size() - shown, "device"));
  }
  return text + headed_table(without_columns(faults_listing(history), {"first", "serial"}),
                             kMostHostRows, color);
}

}  // namespace assay
