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

Listing groups_listing(const Fleet& fleet);
/// Every slow result, the slowest first.
Listing outliers_listing(const Fleet& fleet);
Listing changes_listing(const Comparison& comparison);
Listing environment_listing(const Comparison& comparison);

/// All that apply to the report, in the order in which they are read.
std::vector<Listing> listings_of(const Report& report, std::size_t most_rows);

}  // namespace assay
