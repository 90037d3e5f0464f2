#include "report/history_listing.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/format.hpp"
#include "core/text.hpp"
#include "core/utc.hpp"

namespace assay {
namespace {

bool is_lasting_fall(const Shift& shift) { return shift.lasting && shift.after < shift.before; }

/// Lower is worse: the share of the rate that is left, 1 after any other shift, and 2 with none.
double concern_of(const RateSeries& series) {
  const Shift* shift = main_shift(series);
  return shift == nullptr ? 2 : is_lasting_fall(*shift) ? shift->after / shift->before : 1;
}

}  // namespace

const History* history_of(const Report& report) {
  return report.analysis && report.analysis->history ? &*report.analysis->history : nullptr;
}

std::vector<std::string> history_summary(const History& history) {
  const auto fell = std::ranges::count_if(history.series, [](const RateSeries& each) {
    return std::ranges::any_of(each.shifts, is_lasting_fall);
  });
  std::vector<std::string> notes{
      fmt::format("{} of {} judged", std::ranges::count_if(history.series, &RateSeries::judged),
                  counted(history.series.size(), "rate")),
      fmt::format("{} fell", fell)};
  if (history.earlier > 0) notes.push_back(counted(history.earlier, "older report") + " left out");
  return notes;
}

std::vector<std::span<const RateSeries>> devices_of(const History& history) {
  std::multimap<double, std::span<const RateSeries>> by_concern;
  for (auto first = history.series.begin(); first != history.series.end();) {
    auto end = first;
    double concern = 2;
    for (; end != history.series.end() && device_heading(*end) == device_heading(*first); ++end)
      concern = std::min(concern, concern_of(*end));
    by_concern.emplace(concern, std::span(first, end));
    first = end;
  }
  std::vector<std::span<const RateSeries>> devices;
  devices.reserve(by_concern.size());
  for (const auto& [concern, device] : by_concern) devices.push_back(device);
  return devices;
}

std::string device_heading(const RateSeries& series) {
  return fmt::format("{} {}: {}{}", series.host, series.device, series.device_name,
                     series.serial ? ", serial " + *series.serial
                     : series.uuid ? ", " + *series.uuid
                                   : "");
}

const Shift* main_shift(const RateSeries& series) {
  const Shift* main = nullptr;
  for (const Shift& shift : series.shifts) {
    if (main == nullptr || !is_lasting_fall(*main) ||
        (is_lasting_fall(shift) && shift.after / shift.before < main->after / main->before))
      main = &shift;
  }
  return main;
}

Cell shift_cell(const Shift& shift) {
  const double change = shift.after / shift.before - 1;
  const char* kind = !shift.gradual ? "step" : change < 0 ? "decline" : "rise";
  return figure_cell(fmt::format("{} {:+.0f}%", kind, 100 * change), change,
                     is_lasting_fall(shift) ? Color::kYellow : Color::kNone);
}

Cell trend_of_series(const RateSeries& series) {
  if (const Shift* shift = main_shift(series)) return shift_cell(*shift);
  if (series.noise > kNoisyHistory) return figure_cell("noisy", 0);
  return figure_cell(series.judged ? "steady" : "not judged", 0, Color::kDim);
}

Listing host_records_listing(const History& history) {
  Listing listing{"Hosts", "llrrll", {{"host", "verdict", "runs", "failed", "first", "last"}}};
  for (const HostRecord& host : history.hosts) {
    listing.rows.push_back({machine_name(host.host, host.id), verdict_cell(host.verdict),
                            count_cell(host.runs), count_cell(host.failed_runs),
                            date_of(host.first), date_of(host.last)});
  }
  std::stable_sort(listing.rows.begin() + 1, listing.rows.end(),
                   [](const Row& a, const Row& b) { return a[1].order < b[1].order; });
  return listing;
}

Listing shifts_listing(const History& history) {
  Listing listing{"Steps and declines",
                  "lllllllrrl",
                  {{"host", "device", "work", "change", "lasts", "from", "to", "before", "after",
                    "what changed"}}};
  for (const RateSeries& series : history.series) {
    for (const Shift& shift : series.shifts) {
      listing.rows.push_back({series.host, series.device, series.title, shift_cell(shift),
                              shift.lasting ? "yes" : "no", date_of(shift.from), date_of(shift.to),
                              rate_cell(shift.before, series.unit),
                              rate_cell(shift.after, series.unit),
                              join(texts_of(shift.changes, difference_text), "; ")});
    }
  }
  std::stable_sort(listing.rows.begin() + 1, listing.rows.end(),
                   [](const Row& a, const Row& b) { return a[3].order < b[3].order; });
  return listing;
}

Listing faults_listing(const History& history) {
  Listing listing{"Faults",
                  "lllrrlll",
                  {{"host", "part", "finding", "runs", "returns", "last", "first", "serial"}}};
  for (const FaultRecord& fault : history.faults) {
    listing.rows.push_back({fault.host, fault.part.value_or(""), fault.code, count_cell(fault.runs),
                            count_cell(std::max<std::uint64_t>(fault.episodes, 1) - 1),
                            date_of(fault.last), date_of(fault.first), fault.serial.value_or("")});
  }
  return listing;
}

Listing series_listing(const History& history) {
  Listing listing{
      "Rates", "lllrrrl", {{"host", "device", "work", "runs", "latest", "noise", "trend"}}};
  for (const auto& device : devices_of(history)) {
    for (const RateSeries& series : device) {
      if (series.rates.empty()) continue;
      listing.rows.push_back({series.host, series.device, series.title,
                              count_cell(series.rates.size()),
                              rate_cell(series.rates.back(), series.unit),
                              share_cell(series.noise, 1), trend_of_series(series)});
    }
  }
  return listing;
}

}  // namespace assay
