#include "report/listings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "core/format.hpp"
#include "core/text.hpp"
#include "core/utc.hpp"
#include "model/check.hpp"
#include "model/names.hpp"
#include "model/result.hpp"
#include "report/health_listing.hpp"
#include "report/history_listing.hpp"
#include "report/model_listing.hpp"
#include "report/side_by_side_listing.hpp"
#include "report/summary.hpp"
#include "report/text_parts.hpp"

namespace assay {
namespace {

Cell trend_cell(const Change& change) {
  constexpr std::array<std::pair<const char*, Color>, 6> kTrends{{{"same", Color::kDim},
                                                                  {"faster", Color::kGreen},
                                                                  {"SLOWER", Color::kRed},
                                                                  {"unclear", Color::kYellow},
                                                                  {"only old", Color::kYellow},
                                                                  {"only new", Color::kDim}}};
  const auto& [text, color] = kTrends[static_cast<std::size_t>(change.trend)];
  return {std::string(text) + (change.verified ? "" : ", unverified"), color};
}

/// The age of each report that counts, newest first.
Cell ages_cell(const Standing& host) {
  constexpr std::size_t kShown = 3;
  const auto text = [](const UsedReport& each) -> std::string {
    return !each.age_seconds       ? "no date"
           : *each.age_seconds < 0 ? "future"
                                   : format_age(*each.age_seconds);
  };
  Cell cell(abbreviate_list(texts_of(host.reports, text), kShown),
            host.stale ? Color::kYellow : Color::kNone);
  cell.order = host.age_seconds;
  return cell;
}

std::string note_on(const Result& result) {
  if (result.reason) return *result.reason;
  std::vector<std::string> notes;
  if (std::string note = note_of(result); !note.empty()) notes.push_back(std::move(note));
  if (const std::string bound = bound_text(result); !bound.empty())
    notes.push_back(bound + "-bound");
  if (result.level.value_or("memory") != "memory") notes.push_back("in " + *result.level);
  if (std::string gap = specification_gap_text(result); !gap.empty())
    notes.push_back(std::move(gap));
  if (result.not_judged) notes.push_back(*result.not_judged);
  if (result.expected && result.expected->source != ExpectedSource::kDevice)
    notes.push_back("expected rate from: " + name_of(result.expected->source));
  return join(notes, "; ");
}

std::string pairs_text(const Texts& texts, const char* between) {
  return join(
      texts_of(texts, [&](const auto& each) { return each.first + between + each.second; }));
}

bool has_row_of_metrics(const Check& check, const Result& result) {
  return !check.columns.empty() && &check_of(result) == &check &&
         has_metric(result, Metric::kIterations);
}

/// For all of a report's devices, so each row says whose it is.
Listing report_metrics_listing(const Check& check, const Report& report) {
  ResultList results;
  for (const Result& result : report.results) {
    if (has_row_of_metrics(check, result)) results.push_back(&result);
  }
  Listing listing = metrics_listing(check, results);
  listing.heading[0] = static_cast<char>(std::toupper(listing.heading[0]));
  listing.alignment.insert(0, "ll");
  listing.rows[0][0] = "work";
  listing.rows[0].insert(listing.rows[0].begin() + 1, {"host", "device"});
  for (std::size_t i = 0; i < results.size(); ++i) {
    Row& row = listing.rows[i + 1];
    row[0] = title_of(*results[i]);
    row.insert(row.begin() + 1,
               {report.hosts.size() > 1 ? results[i]->host : "", results[i]->device});
  }
  return listing;
}

}  // namespace

Cell figure_cell(const std::string& text, double order, Color color) {
  Cell cell(text, color);
  cell.order = order;
  return cell;
}

Cell rate_cell(std::optional<double> rate, const std::string& unit) {
  return rate ? figure_cell(format_rate(*rate, unit), *rate) : "";
}

Cell share_cell(std::optional<double> share, int decimals) {
  return share ? figure_cell(fmt::format("{:.{}f}%", 100 * *share, decimals), *share) : "";
}

Cell count_cell(std::size_t count, Color color) {
  return figure_cell(std::to_string(count), static_cast<double>(count), color);
}

Cell verdict_cell(Verdict verdict) {
  return figure_cell(name_of(verdict), -severity_rank(verdict), color_of(verdict));
}

std::string machine_name(const std::string& name, const std::optional<std::string>& id) {
  constexpr std::size_t kShown = 8;
  return id ? fmt::format("{} ({})", name, id->substr(0, kShown)) : name;
}

std::string difference_text(const Difference& each) {
  return fmt::format("{}{}: {} -> {}", each.what, each.host ? " on " + *each.host : "",
                     each.old_value.value_or("none"), each.new_value.value_or("none"));
}

Listing trim_listing(Listing listing, std::size_t most) {
  std::vector<Row>& rows = listing.rows;
  const std::size_t rest = rows.size() - std::min(rows.size(), most + 1);
  rows.erase(rows.end() - static_cast<std::ptrdiff_t>(rest), rows.end());
  for (std::size_t column = listing.alignment.size(); column-- > 0 && !listing.empty();) {
    if (std::any_of(rows.begin() + 1, rows.end(),
                    [&](Row& row) { return !row[column].text.empty(); }))
      continue;
    listing.alignment.erase(column, 1);
    for (Row& row : rows) row.erase(row.begin() + static_cast<std::ptrdiff_t>(column));
  }
  if (rest > 0) {
    rows.push_back({{fmt::format("{} more in the JSON", rest), Color::kDim}});
    rows.back().resize(listing.alignment.size(), "");
  }
  return listing;
}

Cell outcome_of(const Result& result) {
  if (result.verified) {
    if (result.status == Status::kPass) return {"verified", Color::kGreen};
    return {"verified, " + name_of(result.status),
            result.status == Status::kFail ? Color::kRed : Color::kYellow};
  }
  if (result.status == Status::kUnsupported) return {"unsupported", Color::kDim};
  if (result.rate) return {"unverified", Color::kYellow};
  const std::string cause = result.cause ? name_of(*result.cause) : name_of(result.status);
  if (result.status == Status::kFail) return {"FAIL: " + cause, Color::kRed};
  return {cause, Color::kYellow};
}

Cell time_cell(const Result& result) {
  const auto seconds =
      result.seconds ? result.seconds->median : metric_of(result, Metric::kMeanSeconds);
  return seconds ? figure_cell(format_seconds(*seconds), *seconds) : "";
}

Cell expected_cell(const Result& result) {
  if (!result.expected || !result.rate) return {result.not_judged ? "not judged" : "", Color::kDim};
  return rate_cell(result.expected->value, result.rate->unit);
}

std::string rate_text(const Result& result) {
  if (const auto latency = metric_of(result, Metric::kLatencySeconds); latency && result.rate) {
    return format_seconds(*latency);
  }
  return result.rate ? format_rate(result.rate->value, result.rate->unit) : "";
}

Listing results_listing(const Report& report) {
  Listing listing{"Results",
                  "llrlrrrrrlll",
                  {{"work", "host", "rank", "device", "rate", "expected", "ceiling", "share",
                    "time", "answer", "engine", "note"}}};
  for (const Result& result : report.results) {
    const auto share = share_of_ceiling(result);
    listing.rows.push_back(
        {title_of(result), report.hosts.size() > 1 ? result.host : "",
         report.ranks.size() > 1 ? figure_cell(std::to_string(result.rank), result.rank) : "",
         result.device, result.rate ? figure_cell(rate_text(result), result.rate->value) : "",
         expected_cell(result), share ? rate_cell(result.ceiling->value, result.rate->unit) : "",
         share_cell(share), time_cell(result), outcome_of(result), result.engine, note_on(result)});
  }
  return listing;
}

Listing metrics_listing(const Check& check, const ResultList& results) {
  Listing listing{std::string(check.name), "l" + std::string(check.columns.size(), 'r'), {}};
  Row& head = listing.rows.emplace_back(Row{listing.heading});
  for (const Column& column : check.columns) head.emplace_back(column.heading);
  for (const Result* result : results) {
    if (!has_row_of_metrics(check, *result)) continue;
    // A result that failed has no rate, and so no unit.
    const auto dtype = named<Dtype>(text_in(result->params, "dtype"));
    const std::string_view unit =
        check.kind == CheckKind::kCompute ? rate_unit(dtype.value_or(Dtype::kFp32)) : "B/s";
    Row& row = listing.rows.emplace_back(
        Row{text_in(result->params, std::string(check.expect_key.parameter))});
    for (const Column& column : check.columns) {
      const auto value = metric_of(*result, column.metric);
      row.push_back(value && column.format != nullptr
                        ? figure_cell(column.format(*value, unit), *value)
                        : metric_text(*result, column.metric));
    }
  }
  return listing;
}

Listing skipped_listing(const Report& report) {
  Listing listing{"Skipped", "ll", {{"what", "why"}}};
  for (const Skipped& each : report.skipped) listing.rows.push_back({each.what, each.reason});
  return listing;
}

Listing machines_listing(const Report& report) {
  Listing listing{"Machine", "ll", {{"part", "description"}}};
  const auto add = [&](const std::string& part, const std::string& text) {
    if (!text.empty()) listing.rows.push_back({part, text});
  };
  std::map<std::string_view, std::vector<const Device*>> devices;
  for (const Device& device : report.devices) devices[device.host].push_back(&device);
  for (const Host& host : report.hosts) {
    add("host", host_summary(host));
    add("system", host.system.value_or(""));
    for (const Device* device : devices[host.name])
      add(device->id, device_summary(*device) + (device->uuid ? ", " + *device->uuid : ""));
    add("libraries", pairs_text(host.libraries, " "));
    add("variables", pairs_text(host.environment, "="));
  }
  return listing;
}

Listing standings_listing(const Fleet& fleet) {
  std::map<std::string_view, std::size_t> places;
  for (const std::string& name : fleet.bad_hosts) places.emplace(name, places.size());
  std::multimap<std::tuple<std::size_t, int, double>, const Standing*> order;
  for (const Standing& host : fleet.hosts) {
    const bool bad = host.verdict != Verdict::kPass && places.contains(host.host);
    order.emplace(std::tuple{bad ? places[host.host] : places.size(), -severity_rank(host.verdict),
                             -host.age_seconds.value_or(0)},
                  &host);
  }
  Listing listing{"Hosts",
                  "llllrrll",
                  {{"host", "label", "verdict", "bad", "age", "slowest", "findings", "files"}}};
  for (const auto& [key, host] : order) {
    const auto file = [](const UsedReport& each) { return each.file; };
    listing.rows.push_back({machine_name(host->host, host->id), host->label.value_or(""),
                            verdict_cell(host->verdict),
                            std::get<0>(key) < places.size() ? "yes" : "", ages_cell(*host),
                            share_cell(host->least_share), join(host->findings),
                            abbreviate_list(texts_of(host->reports, file), 3)});
  }
  return listing;
}

Listing groups_listing(const Fleet& fleet) {
  Listing listing{
      "Identical devices, same test",
      "lllrrrrr",
      {{"work", "device", "label", "peers", "median", "spread", "slowest", "outliers"}}};
  for (const PeerGroup& group : fleet.groups) {
    std::size_t rated = 0;
    std::size_t outliers = 0;
    std::optional<double> least;
    bool verified = true;
    for (const Peer& peer : group.peers) {
      if (!peer.rate) continue;
      ++rated;
      outliers += peer.outlier ? 1 : 0;
      verified &= peer.verified;
      if (group.median) least = std::min(least.value_or(1), *peer.rate / *group.median);
    }
    if (rated == 0) continue;
    listing.rows.push_back(
        {group.title + (verified ? "" : " (unverified)"), group.device_name,
         group.label.value_or(""), count_cell(rated), rate_cell(group.median, group.unit),
         share_cell(group.spread, 1), share_cell(least),
         !group.judged ? Cell("not judged", Color::kDim)
                       : count_cell(outliers, outliers > 0 ? Color::kYellow : Color::kNone)});
  }
  return listing;
}

Listing outliers_listing(const Fleet& fleet) {
  Listing listing{"Outliers", "lllrrr", {{"host", "device", "work", "share", "rate", "median"}}};
  for (const PeerGroup& group : fleet.groups) {
    for (const Peer& peer : group.peers) {
      if (!peer.outlier || !peer.rate || !group.median) continue;
      listing.rows.push_back(
          {peer.host, peer.device, group.title, share_cell(*peer.rate / *group.median),
           rate_cell(peer.rate, group.unit), rate_cell(group.median, group.unit)});
    }
  }
  std::stable_sort(listing.rows.begin() + 1, listing.rows.end(),
                   [](const Row& a, const Row& b) { return a[3].order < b[3].order; });
  return listing;
}

Listing changes_listing(const Comparison& comparison) {
  Listing listing{
      "Rates", "lllrrrrl", {{"work", "host", "device", "old", "new", "ratio", "noise", "change"}}};
  const auto& changes = comparison.changes;
  const bool many_hosts = std::any_of(changes.begin(), changes.end(), [&](const Change& each) {
    return each.host != comparison.old_hosts && each.host != comparison.new_hosts;
  });
  for (const Change& change : changes) {
    listing.rows.push_back(
        {change.title, many_hosts ? change.host : "", change.device,
         rate_cell(change.old_rate, change.unit), rate_cell(change.new_rate, change.unit),
         change.ratio ? figure_cell(fmt::format("x{:.2f}", *change.ratio), *change.ratio) : "",
         share_cell(change.noise, 1), trend_cell(change)});
  }
  return listing;
}

Listing environment_listing(const Comparison& comparison) {
  Listing listing{"Changes in the environment", "llll", {{"what", "host", "old", "new"}}};
  for (const Difference& each : comparison.environment) {
    listing.rows.push_back({each.what, each.host.value_or(""), each.old_value.value_or("-"),
                            each.new_value.value_or("-")});
  }
  return listing;
}

std::vector<Listing> listings_of(const Report& report, std::size_t most_rows) {
  std::vector<Listing> listings;
  const auto add = [&](Listing listing) {
    if (!listing.empty()) listings.push_back(trim_listing(std::move(listing), most_rows));
  };
  if (const Fleet* fleet = fleet_of(report)) {
    add(standings_listing(*fleet));
    add(outliers_listing(*fleet));
    add(groups_listing(*fleet));
  }
  if (const History* history = history_of(report)) {
    for (const auto listing :
         {shifts_listing, faults_listing, host_records_listing, series_listing})
      add(listing(*history));
  }
  if (const SideBySide* side = side_by_side_of(report)) {
    for (Listing& listing : side_by_side_listings(*side)) add(std::move(listing));
  }
  if (const Comparison* comparison = comparison_of(report)) {
    add(changes_listing(*comparison));
    add(environment_listing(*comparison));
  } else {
    for (Listing& listing : model_listings(report)) add(std::move(listing));
    for (Listing& listing : phase_listings(report)) add(std::move(listing));
    add(results_listing(report));
    for (const Check& check : all_checks()) add(report_metrics_listing(check, report));
    add(health_listing(report));
    add(skipped_listing(report));
  }
  add(machines_listing(report));
  return listings;
}

}  // namespace assay
