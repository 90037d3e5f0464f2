#include "html/grouping.hpp"

#include <algorithm>
#include <map>

#include "html/figures.hpp"
#include "model/result.hpp"

namespace assay::html {

Groups group_results(const ResultList& results,
                     const std::function<std::string(const Result&)>& key_of) {
  Groups groups;
  std::map<std::string, std::size_t> places;
  for (const Result* result : results) {
    const std::string key = key_of(*result);
    if (key.empty()) continue;
    const auto [place, added] = places.try_emplace(key, groups.size());
    if (added) groups.emplace_back(key, ResultList{});
    groups[place->second].second.push_back(result);
  }
  return groups;
}

Groups by_device(const Report& report, const ResultList& results) {
  return group_results(results, [&](const Result& each) { return place_of(report, each); });
}

Groups by_type(const ResultList& results) {
  return group_results(results, [](const Result& each) { return text_in(each.params, "dtype"); });
}

ResultList results_with_rate(const Report& report, const std::set<Plot>& plots) {
  ResultList results;
  for (const Result& result : report.results) {
    if (result.rate && plots.contains(check_of(result).plot) && !result.params.contains("cpu_node"))
      results.push_back(&result);
  }
  return results;
}

double param(const Result& result, const char* name) {
  return number_in(result.params, name).value_or(0);
}

bool is_sweep(const Chart& chart) {
  return std::ranges::any_of(chart.lines, [](const Line& line) {
    return line.style == Line::kJoined && std::ranges::any_of(line.points, [&](const Point& each) {
             return each.x != line.points[0].x;
           });
  });
}

Line ceiling_line(const ResultList& results, const std::function<double(const Result&)>& size_of) {
  std::map<double, double> highest;
  for (const Result* each : results) {
    if (!each->ceiling) continue;
    double& value = highest[size_of(*each)];
    value = std::max(value, each->ceiling->value);
  }
  Line line{"ceiling", kMutedShade, Line::kDashed};
  for (const auto& [x, y] : highest) line.points.push_back({x, y});
  return line;
}

}  // namespace assay::html
