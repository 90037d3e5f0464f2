// Sorting a report's results into charts and lines.
#pragma once

#include <assay/report.hpp>
#include <functional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "html/chart.hpp"
#include "model/check.hpp"

namespace assay::html {

using Groups = std::vector<std::pair<std::string, ResultList>>;

/// In the order of their first results. An empty key leaves a result out.
Groups group_results(const ResultList& results,
                     const std::function<std::string(const Result&)>& key_of);
Groups by_device(const Report& report, const ResultList& results);
Groups by_type(const ResultList& results);
ResultList results_with_rate(const Report& report, const std::set<Plot>& plots);

/// 0 if the result has no such number.
double param(const Result& result, const char* name);
/// Whether some line has two sizes to join.
bool is_sweep(const Chart& chart);
/// The highest ceiling at each size.
Line ceiling_line(const ResultList& results, const std::function<double(const Result&)>& size_of);

}  // namespace assay::html
