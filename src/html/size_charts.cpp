// A product's rate by its size. A line joins only shapes that differ in what its axis shows.
#include <array>
#include <set>
#include <utility>

#include "html/figures.hpp"
#include "html/grouping.hpp"
#include "model/result.hpp"

namespace assay::html {
namespace {

struct SizeAxis {
  std::vector<const char*> sides;  // these grow together, and the others stay
  const char* placeholder;         // for them in the chart's title
  const char* title;
};

/// Such as "GEMM fp32 Mx4096x4096 NT". Empty if the product has no place on this axis.
std::string sweep_title(const SizeAxis& axis, const Result& result) {
  Result family{.params = result.params};
  for (const char* side : axis.sides) {
    if (param(result, side) != param(result, axis.sides[0])) return "";
    family.params[side] = axis.placeholder;
  }
  return title_from({"GEMM", text_in(result.params, "dtype"), layout_text(family)});
}

Chart sweep_chart(const Report& report, const SizeAxis& axis, const std::string& title,
                  const ResultList& results) {
  const auto size_of = [&](const Result& each) { return param(each, axis.sides[0]); };
  const auto name = [&](const Result& each) {
    const bool raced = has_metric(each, Metric::kTrialRate, each.engine);
    return place_of(report, each) + " " + (raced ? "fastest engine" : each.engine) +
           (text_in(each.params, "op") == "tensordot" ? " tensordot" : "");
  };
  Chart chart{title, "rate by size", {"size", axis.title, Axis::kLog}, {results[0]->rate->unit}};
  for (const auto& [label, own] : group_results(results, name)) {
    Line line{label, static_cast<int>(chart.lines.size())};
    for (const Result* each : own) line.points.push_back({size_of(*each), each->rate->value});
    chart.lines.push_back(line);
  }
  chart.lines.push_back(ceiling_line(results, size_of));
  return chart;
}

}  // namespace

std::string size_charts(const Report& report) {
  const std::array<SizeAxis, 4> axes{{{{"m", "n", "k"}, "", "matrix size"},
                                      {{"m"}, "M", "M, the rows of A"},
                                      {{"n"}, "N", "N, the columns of B"},
                                      {{"k"}, "K", "K, the length of each sum"}}};
  std::vector<Chart> charts;
  std::string other_shapes;
  for (auto& [dtype, results] : by_type(results_with_rate(report, {Plot::kByMatrixSize}))) {
    if (group_results(results, layout_text).size() < 2) continue;
    std::set<const Result*> in_sweeps;
    for (const SizeAxis& axis : axes) {
      const auto title_on_axis = [&](const Result& each) { return sweep_title(axis, each); };
      for (const auto& [title, own] : group_results(results, title_on_axis)) {
        Chart chart = sweep_chart(report, axis, title, own);
        if (!is_sweep(chart)) continue;
        charts.push_back(std::move(chart));
        in_sweeps.insert(own.begin(), own.end());
      }
    }
    std::erase_if(results, [&](const Result* each) { return in_sweeps.contains(each); });
    other_shapes += rate_bars(report, "GEMM " + dtype, results);
  }
  return draw_charts(charts) + other_shapes;
}

}  // namespace assay::html
