#include <fmt/format.h>

#include <algorithm>

#include "core/format.hpp"
#include "html/chart.hpp"
#include "html/figures.hpp"
#include "model/names.hpp"
#include "model/result.hpp"
#include "report/summary.hpp"

namespace assay::html {
namespace {

constexpr std::size_t kMostBars = 40;

}  // namespace

std::string bar(const std::string& label, double from, double to, const std::string& css_class,
                const std::string& value, std::optional<double> mark) {
  const double left = std::clamp(std::min(from, to), 0.0, 1.0);
  const double right = std::clamp(std::max(from, to), 0.0, 1.0);
  return fmt::format(
      R"(<span>{}</span><span class="track"><i class="{}" )"
      R"(style="left:{:.1f}%;width:{:.1f}%"></i>{}</span><span class="r">{}</span>)",
      escape_html(label), css_class, 100 * left, 100 * (right - left),
      mark ? fmt::format(R"(<b style="left:{:.1f}%"></b>)", 100 * std::clamp(*mark, 0.0, 1.0)) : "",
      escape_html(value));
}

std::string place_of(const Report& report, const Result& result) {
  return (report.hosts.size() > 1 ? result.host + " " : "") +
         (report.ranks.size() > 1 ? fmt::format("rank {} ", result.rank) : "") + result.device;
}

std::string ceiling_bars(const Report& report) {
  // For a sweep, only the last size is shown.
  std::vector<const Result*> shown;
  std::map<std::string, std::size_t> places;
  for (const Result& result : report.results) {
    if (!share_of_ceiling(result)) continue;
    std::string key = place_of(report, result) + result.check + result.engine;
    for (const char* name : {"op", "dtype", "mode", "host_memory"})
      key += text_in(result.params, name);
    const auto [place, added] = places.try_emplace(key, shown.size());
    (added ? shown.emplace_back() : shown[place->second]) = &result;
  }
  if (shown.empty() || comparison_of(report) != nullptr) return "";
  const bool too_many = shown.size() > kMostBars;
  if (too_many) {
    std::stable_sort(shown.begin(), shown.end(), [](const Result* a, const Result* b) {
      return share_of_ceiling(*a) < share_of_ceiling(*b);
    });
    shown.resize(kMostBars);
  }
  std::string bars;
  for (const Result* result : shown) {
    const double share = *share_of_ceiling(*result);
    const std::string place = report.devices.size() > 1 ? place_of(report, *result) + " " : "";
    const std::string engine = result->params.contains("dtype") ? ", " + result->engine : "";
    bars += bar(
        fmt::format("{}{}{}", place, title_of(*result), engine), 0, share, name_of(result->status),
        format_rate(result->rate->value, result->rate->unit) + " · " + format_percent(share),
        result->expected ? std::optional(result->expected->value / result->ceiling->value)
                         : std::nullopt);
  }
  return figure(
      "Share of the ceiling",
      too_many ? fmt::format("the lowest {}", kMostBars)
               : "a full bar is the hardware's limit, and a line marks the lowest rate that passes",
      R"(<div class="bars">)" + bars + "</div>", true);
}

std::string change_bars(const Report& report) {
  const Comparison* comparison = comparison_of(report);
  if (comparison == nullptr) return "";
  std::vector<Change> changes = comparison->changes;
  std::erase_if(changes, [](const Change& each) { return !each.ratio; });
  if (changes.empty()) return "";
  std::stable_sort(changes.begin(), changes.end(),
                   [](const Change& a, const Change& b) { return a.ratio < b.ratio; });
  changes.resize(std::min(changes.size(), kMostBars));
  std::string bars;
  for (const Change& change : changes) {
    const char* css_class = change.trend == Trend::kSlower    ? "fail"
                            : change.trend == Trend::kFaster  ? "pass"
                            : change.trend == Trend::kUnclear ? "warn"
                                                              : "info";
    bars += bar(change.device + " " + change.title, 0.5, *change.ratio - 0.5, css_class,
                fmt::format("{:+.1f}%", 100 * (*change.ratio - 1)));
  }
  return figure("New rate compared with old", "from -50% to +50%, worst first",
                R"(<div class="bars centred">)" + bars + "</div>", true);
}

}  // namespace assay::html
