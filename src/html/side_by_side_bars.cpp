#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "html/chart.hpp"
#include "html/figures.hpp"
#include "report/side_by_side_listing.hpp"

namespace assay::html {
namespace {

/// Empty if no device has a value.
std::string ranked_bars(const KindOfWork& work, const Ranking& ranking) {
  std::vector<BestRate> rates = work.rates;
  std::erase_if(rates, [&](const BestRate& each) { return !(ranking.value(each) > 0.0); });
  std::stable_sort(rates.begin(), rates.end(), [&](const BestRate& a, const BestRate& b) {
    return ranking.value(a) > ranking.value(b);
  });
  if (rates.empty()) return "";
  std::string bars = fmt::format(R"(<b style="grid-column:1/-1">{}</b>)", escape_html(work.title));
  for (const BestRate& rate : rates) {
    bars += bar(rate.device + (rate.size.empty() ? "" : ", " + rate.size), 0,
                *ranking.value(rate) / *ranking.value(rates[0]), rate.verified ? "info" : "warn",
                ranked_text(work, rate, ranking));
  }
  return bars;
}

}  // namespace

std::string side_by_side_bars(const Report& report) {
  const SideBySide* side = side_by_side_of(report);
  if (side == nullptr) return "";
  std::string figures;
  for (const Ranking& ranking : rankings()) {
    std::string bars;
    for (const KindOfWork& work : side->work) bars += ranked_bars(work, ranking);
    if (bars.empty()) continue;
    figures += figure(ranking.heading, "a full bar is the best in that kind of work",
                      R"(<div class="bars">)" + bars + "</div>", true);
  }
  return figures;
}

}  // namespace assay::html
