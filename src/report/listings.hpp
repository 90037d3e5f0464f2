// The tables that text, Markdown and HTML share.
#pragma once

#include <assay/report.hpp>
#include <string>
#include <vector>

#include "model/check.hpp"
#include "report/table.hpp"

namespace assay {

struct Listing {
  std::string heading;
  std::string alignment;  // an 'l' or an 'r' for each column
  std::vector<Row> rows;  // the first names the columns

  [[nodiscard]] bool empty() const { return rows.size() < 2; }
};

/// Without its empty columns, and with at most this many rows and one that counts the rest.
Listing trim_listing(Listing listing, std::size_t most);

/// `order` sorts it.
Cell figure_cell(const std::string& text, double order, Color color = Color::kNone);
Cell rate_cell(std::optional<double> rate, const std::string& unit);
Cell share_cell(std::optional<double> share, int decimals = 0);
Cell count_cell(std::size_t count, Color color = Color::kNone);
Cell verdict_cell(Verdict verdict);
/// With the start of its id, where machines share a name.
std::string machine_name(const std::string& name, const std::optional<std::string>& id);
/// Such as "CUDA driver: 12.4 -> 12.8".
std::string difference_text(const Difference& each);

Cell outcome_of(const Result& result);
Cell time_cell(const Result& result);
Cell expected_cell(const Result& result);
/// A latency is shown as a time.
std::string rate_text(const Result& result);

Listing results_listing(const Report& report);
/// The check's own columns, for those of one device's results that are its own.
Listing metrics_listing(const Check& check, const ResultList& results);
Listing skipped_listing(const Report& report);
/// What a vendor asks for: each host's system, libraries and devices.
Listing machines_listing(const Report& report);

/// Every host, the worst first.
Listing standings_listing(const Fleet& fleet);
Listing groups_listing(const Fleet& fleet);
/// Every slow result, the slowest first.
Listing outliers_listing(const Fleet& fleet);
Listing changes_listing(const Comparison& comparison);
Listing environment_listing(const Comparison& comparison);

/// All that apply to the report, in the order in which they are read.
std::vector<Listing> listings_of(const Report& report, std::size_t most_rows);

}  // namespace assay
