#include "report/side_by_side_listing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <map>

#include "core/format.hpp"
#include "core/text.hpp"

namespace assay {
namespace {

constexpr auto kRankings = std::to_array<Ranking>({
    {"Best rate of one device", "", [](const BestRate& each) { return std::optional(each.rate); }},
    {"Rate for each watt", "/W", [](const BestRate& each) { return each.per_watt; }},
    {"Rate of all identical devices, divided by the hourly price", "",
     [](const BestRate& each) { return each.per_price; }},
});

Listing compared_machines_listing(const SideBySide& side) {
  Listing listing{"Machines", "llrl", {{"machine", "description", "price", "own verdict"}}};
  for (const ComparedMachine& machine : side.machines) {
    listing.rows.push_back(
        {machine.name, machine.description,
         machine.price ? figure_cell(fmt::format("{:g}", *machine.price), *machine.price) : "",
         verdict_cell(machine.verdict)});
  }
  return listing;
}

Listing compared_devices_listing(const SideBySide& side) {
  Listing listing{"Devices", "ll", {{"device", "model"}}};
  for (const ComparedDevice& device : side.devices) {
    listing.rows.push_back(
        {device.label, (device.count > 1 ? fmt::format("{} x ", device.count) : "") + device.name +
                           (device.threads ? ", " + counted(*device.threads, "thread") : "")});
  }
  return listing;
}

/// A row for each kind of work that has a cell with text, and a column for each device.
Listing work_by_device(const SideBySide& side, const char* heading,
                       const std::function<Cell(const KindOfWork&, const BestRate&)>& cell_of) {
  Listing listing{heading, "l" + std::string(side.devices.size(), 'r'), {Row{Cell("work")}}};
  std::map<std::string_view, std::size_t> columns;
  for (const ComparedDevice& device : side.devices) {
    columns[device.label] = listing.rows[0].size();
    listing.rows[0].emplace_back(device.label);
  }
  for (const KindOfWork& work : side.work) {
    Row row(listing.alignment.size(), "");
    for (const BestRate& rate : work.rates) {
      if (columns.contains(rate.device)) row[columns[rate.device]] = cell_of(work, rate);
    }
    if (std::ranges::all_of(row, [](const Cell& each) { return each.text.empty(); })) continue;
    row[0] = work.title;
    listing.rows.push_back(std::move(row));
  }
  return listing;
}

}  // namespace

const SideBySide* side_by_side_of(const Report& report) {
  return report.analysis && report.analysis->side_by_side ? &*report.analysis->side_by_side
                                                          : nullptr;
}

std::span<const Ranking> rankings() { return kRankings; }

double best_value(const KindOfWork& work, const Ranking& ranking) {
  double best = 0;
  for (const BestRate& rate : work.rates) best = std::max(best, ranking.value(rate).value_or(0));
  return best;
}

std::string ranked_text(const KindOfWork& work, const BestRate& rate, const Ranking& ranking) {
  const double value = *ranking.value(rate);
  const double share = value / best_value(work, ranking);
  return fmt::format("{}{} ({}{})",
                     work.latency ? format_seconds(1 / value) : format_rate(value, work.unit),
                     ranking.unit_suffix,
                     share < 0.0095 ? fmt::format("{:.1g}%", 100 * share) : format_percent(share),
                     rate.verified ? "" : ", unverified");
}

std::vector<Listing> side_by_side_listings(const SideBySide& side) {
  std::vector listings{compared_machines_listing(side), compared_devices_listing(side)};
  for (const Ranking& ranking : kRankings) {
    listings.push_back(
        work_by_device(side, ranking.heading, [&](const KindOfWork& work, const BestRate& rate) {
          const auto value = ranking.value(rate);
          if (!(value > 0.0)) return Cell("");
          return figure_cell(ranked_text(work, rate, ranking), *value,
                             *value == best_value(work, ranking) ? Color::kBold : Color::kNone);
        }));
  }
  listings.push_back(work_by_device(
      side, "Size that gave the best rate",
      [](const KindOfWork& /*work*/, const BestRate& rate) { return Cell(rate.size); }));
  return listings;
}

}  // namespace assay
