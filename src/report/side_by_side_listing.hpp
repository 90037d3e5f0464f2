// The tables of machines side by side.
#pragma once

#include <assay/report.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "report/listings.hpp"

namespace assay {

/// Null if the report has none.
const SideBySide* side_by_side_of(const Report& report);

/// One way to rank the devices.
struct Ranking {
  const char* heading;
  const char* unit_suffix;
  std::optional<double> (*value)(const BestRate& rate);
};

/// By rate, by rate for each watt, and by rate for the price.
std::span<const Ranking> rankings();
/// Zero if no device has a value.
double best_value(const KindOfWork& work, const Ranking& ranking);
/// Such as "373 GFLOP/s (82%)", with its share of the best. The rate must have a value.
std::string ranked_text(const KindOfWork& work, const BestRate& rate, const Ranking& ranking);

/// The machines, their devices, each ranking and the sizes. Some may be empty.
std::vector<Listing> side_by_side_listings(const SideBySide& side);

}  // namespace assay
