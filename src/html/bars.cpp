#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "core/format.hpp"
#include "html/chart.hpp"
#include "html/figures.hpp"
#include "model/names.hpp"
#include "model/result.hpp"
#include "model/workloads.hpp"
#include "report/model_listing.hpp"
#include "report/summary.hpp"

namespace assay::html {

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

namespace {

constexpr std::size_t kMostBars = 40, kMostFoldedBars = 500;

/// The bars after the first `open` ones are folded away.
template <class Item, class Draw>
std::string bar_list(const std::vector<Item>& items, std::size_t open, const Draw& draw,
                     const char* css_class = "bars") {
  const auto list = [&](std::size_t from, std::size_t to) {
    std::string bars;
    for (std::size_t i = from; i < std::min(to, items.size()); ++i) bars += draw(items[i]);
    return fmt::format(R"(<div class="{}">{}</div>)", css_class, bars);
  };
  if (items.size() <= open) return list(0, open);
  const std::size_t rest = items.size() - open;
  return fmt::format(
      "{}<details><summary>{} more{}</summary>{}</details>", list(0, open), rest,
      rest > kMostFoldedBars ? fmt::format(", of which {} are drawn", kMostFoldedBars) : "",
      list(open, open + kMostFoldedBars));
}

std::string bar_label(const Report& report, const Result& result) {
  const std::string place = report.devices.size() > 1 ? place_of(report, result) + " " : "";
  return place + title_of(result) + (result.params.contains("dtype") ? ", " + result.engine : "");
}

}  // namespace

std::string place_of(const Report& report, const Result& result) {
  return (report.hosts.size() > 1 ? result.host + " " : "") +
         (report.ranks.size() > 1 ? fmt::format("rank {} ", result.rank) : "") + result.device;
}

std::string ceiling_bars(const Report& report) {
  // A sweep of square products or of memory shows its last size, and folds the others away.
  std::vector<const Result*> shown;
  std::vector<const Result*> folded;
  std::map<std::string, std::size_t> places;
  for (const Result& result : report.results) {
    if (!share_of_ceiling(result)) continue;
    std::string key = place_of(report, result) + result.check + result.engine;
    for (const char* name : {"op", "dtype", "mode", "host_memory"})
      key += text_in(result.params, name);
    if (!is_plain_square(result)) key += title_of(result);
    const auto [place, added] = places.try_emplace(key, shown.size());
    if (!added) folded.push_back(shown[place->second]);
    (added ? shown.emplace_back() : shown[place->second]) = &result;
  }
  if (shown.empty() || comparison_of(report) != nullptr) return "";
  const bool too_many = shown.size() > kMostBars;
  if (too_many) {
    std::stable_sort(shown.begin(), shown.end(), [](const Result* a, const Result* b) {
      return share_of_ceiling(*a) < share_of_ceiling(*b);
    });
  }
  const std::size_t open = std::min(shown.size(), kMostBars);
  shown.insert(shown.end(), folded.begin(), folded.end());
  const auto draw = [&](const Result* result) {
    const double share = *share_of_ceiling(*result);
    return bar(bar_label(report, *result), 0, share, name_of(result->status),
               format_rate(result->rate->value, result->rate->unit) + " · " +
                   format_percent(share) + (is_memory_bound(*result) ? " · memory-bound" : ""),
               result->expected ? std::optional(result->expected->value / result->ceiling->value)
                                : std::nullopt);
  };
  return figure(
      "Share of the ceiling",
      too_many ? "the lowest first"
               : "a full bar is the hardware's limit, and a line marks the lowest rate that passes",
      bar_list(shown, open, draw), true);
}

std::string rate_bars(const Report& report, const std::string& title,
                      const std::vector<const Result*>& results) {
  double highest = 0;
  for (const Result* result : results) highest = std::max(highest, result->rate->value);
  if (highest <= 0) return "";
  const auto draw = [&](const Result* result) {
    return bar(bar_label(report, *result), 0, result->rate->value / highest, "info",
               format_rate(result->rate->value, result->rate->unit));
  };
  return figure(title, "rate by shape", bar_list(results, kMostBars, draw), true);
}

std::string model_bars(const Report& report) {
  if (!report.model) return "";
  constexpr std::size_t kMostDevices = 8;
  const std::span devices(report.model->devices);
  std::string figures;
  for (const ModelDevice& device : devices.first(std::min(devices.size(), kMostDevices))) {
    for (const Phase phase : all_of<Phase>()) {
      std::string bars;
      for (const ProductTime& time : device.products) {
        if (time.phase != phase) continue;
        bars += bar(time.name, 0, time.share, "info",
                    format_seconds(time.seconds) + " · " + format_percent(time.share));
      }
      const auto rate = phase == Phase::kPrefill ? device.prefill_tokens_per_second
                                                 : device.decode_tokens_per_second;
      if (!rate) continue;
      figures += figure(
          fmt::format("At most {} tokens a second in {}", format_tokens(*rate), name_of(phase)),
          assay::place_of(report, device) + "; each product's time in one step",
          R"(<div class="bars">)" + bars + "</div>", false);
    }
  }
  return figures;
}

std::string change_bars(const Report& report) {
  const Comparison* comparison = comparison_of(report);
  if (comparison == nullptr) return "";
  std::vector<Change> changes = comparison->changes;
  std::erase_if(changes, [](const Change& each) { return !each.ratio; });
  if (changes.empty()) return "";
  std::stable_sort(changes.begin(), changes.end(),
                   [](const Change& a, const Change& b) { return a.ratio < b.ratio; });
  const auto draw = [](const Change& change) {
    const char* css_class = change.trend == Trend::kSlower    ? "fail"
                            : change.trend == Trend::kFaster  ? "pass"
                            : change.trend == Trend::kUnclear ? "warn"
                                                              : "info";
    return bar(change.device + " " + change.title, 0.5, *change.ratio - 0.5, css_class,
               fmt::format("{:+.1f}%", 100 * (*change.ratio - 1)));
  };
  return figure("New rate compared with old", "from -50% to +50%, worst first",
                bar_list(changes, kMostBars, draw, "bars centred"), true);
}

}  // namespace assay::html
