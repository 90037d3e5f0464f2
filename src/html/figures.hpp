// The page's charts. Each function returns nothing if the report has no data for it.
#pragma once

#include <assay/report.hpp>
#include <optional>
#include <string>
#include <vector>

namespace assay::html {

std::string ceiling_bars(const Report& report);
std::string model_bars(const Report& report);
std::string change_bars(const Report& report);
std::string side_by_side_bars(const Report& report);
/// A bar for each of these rates, which have one unit.
std::string rate_bars(const Report& report, const std::string& title,
                      const std::vector<const Result*>& results);

std::string size_charts(const Report& report);
std::string memory_charts(const Report& report);
std::string rooflines(const Report& report);
std::string burn_charts(const Report& report);

std::string placement_maps(const Report& report);
std::string link_matrices(const Report& report);

std::string distributions(const Report& report);
std::string history_charts(const Report& report);

/// One row of a `bars` grid. `from`, `to` and `mark` are shares of the track.
std::string bar(const std::string& label, double from, double to, const std::string& css_class,
                const std::string& value, std::optional<double> mark = {});

/// The device's id, after its host and rank where the report has several.
std::string place_of(const Report& report, const Result& result);

}  // namespace assay::html
