#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <tuple>

#include "core/format.hpp"
#include "core/text.hpp"
#include "core/utc.hpp"
#include "history/rules.hpp"
#include "history/shifts.hpp"
#include "model/findings.hpp"
#include "report/history_listing.hpp"

namespace assay {
namespace {

/// Noise can put a step this many runs from its true place.
constexpr std::size_t kRunsOfDoubt = 2;

struct RatePoint {
  const Node* node;
  const Sample* sample;
};

using RatePoints = std::vector<RatePoint>;

struct DeviceRates {
  std::map<const Work*, RatePoints> by_work;
  RatePoint newest{};
  bool is_shown = false;
};

std::map<TrackedPart, DeviceRates> rates_by_device(const HistoryAnalysis& analysis) {
  std::map<TrackedPart, DeviceRates> devices;
  for (const PastRun& run : analysis.timeline.runs()) {
    const bool is_shown = analysis.hosts.contains(run.node->name);
    DeviceRates* device = nullptr;
    for (const Sample& sample : run.node->samples) {
      if (sample.rate == 0) continue;
      if (device == nullptr || device->newest.sample->device != sample.device ||
          device->newest.sample->rank != sample.rank) {
        const GpuIdentity* gpu = gpu_in(*run.node, *sample.device, sample.rank);
        device = &devices[analysis.timeline.part_of(run, gpu, *sample.slot)];
      }
      device->newest = {run.node, &sample};
      device->is_shown |= is_shown;
      // Ranks that share a device each have a rate. The lowest counts.
      RatePoints& points = device->by_work[sample.work];
      if (points.empty() || points.back().node != run.node) points.push_back(device->newest);
      if (sample.rate < points.back().sample->rate) points.back() = device->newest;
    }
  }
  std::erase_if(devices, [](const auto& each) { return !each.second.is_shown; });
  return devices;
}

Facts facts_at(const RatePoint& point) {
  Facts facts = point.node->facts;
  facts["host"] = {point.node->name};
  if (point.sample->slot != point.sample->device)
    facts["PCI address"] = {*point.sample->slot, 0, true};
  if (!point.sample->kernel->empty()) facts["library's kernel"] = {*point.sample->kernel, 0, true};
  for (const auto& [key, value] : point.node->labels) facts["label " + key] = {value};
  return facts;
}

/// Leaves out what differs from run to run anyway, such as a label with the job's number.
std::vector<Difference> changes_at(const RatePoints& points, const FoundShift& shift) {
  const auto between = [&](std::size_t from, std::size_t to) {
    return differences_in(facts_at(points[from]), facts_at(points[to]));
  };
  const std::size_t first = shift.from - std::min(shift.from, kRunsOfDoubt);
  const std::size_t last = std::min(shift.to + kRunsOfDoubt, points.size() - 1);
  const std::vector<Difference> early = between(first, shift.from);
  const std::vector<Difference> late = between(shift.to, last);
  const auto always_differs = [&](const Difference& change) {
    const auto is_same = [&](const Difference& each) { return each.what == change.what; };
    return std::ranges::any_of(early, is_same) && std::ranges::any_of(late, is_same);
  };
  for (std::vector<Difference> changes : {between(shift.from, shift.to), between(first, last)}) {
    std::erase_if(changes, always_differs);
    if (!changes.empty()) return changes;
  }
  return {};
}

RateSeries series_of(const Work& work, const RatePoints& points, const RatePoint& newest) {
  RateSeries series{newest.node->name, *newest.sample->device, work.group.device_name};
  if (const GpuIdentity* gpu = gpu_in(*newest.node, series.device, newest.sample->rank)) {
    if (!gpu->serial->empty()) series.serial = *gpu->serial;
    if (!gpu->uuid->empty()) series.uuid = *gpu->uuid;
  }
  series.title = work.group.title;
  series.unit = work.group.unit;
  series.judged = work.comparable && points.size() >= kLeastRuns;
  for (const auto& [node, sample] : points) {
    series.times.push_back(static_cast<std::int64_t>(*node->time));
    series.rates.push_back(sample->rate);
  }
  return series;
}

SeriesFit add_shifts(RateSeries& series, const RatePoints& points, std::size_t series_count) {
  std::vector<RunRate> runs;
  runs.reserve(points.size());
  for (const auto& [node, sample] : points) runs.push_back({sample->rate, sample->noise});
  SeriesFit fit = find_shifts(runs, series_count);
  series.noise = fit.noise;
  for (const FoundShift& each : fit.shifts) {
    series.shifts.push_back({each.gradual, points[each.from].node->started,
                             points[each.to].node->started, each.before, each.after, each.lasting,
                             changes_at(points, each)});
  }
  return fit;
}

std::string changes_text(const Shift& shift) {
  const auto text = [](const Difference& each) {
    return fmt::format("{} from {} to {}", each.what, each.old_value.value_or("none"),
                       each.new_value.value_or("none"));
  };
  if (shift.changes.empty()) return "Nothing that assay records changed at that time.";
  return "Changed at that time: " + join(texts_of(shift.changes, text), "; ") + ".";
}

Finding fall_finding(const RateSeries& series, const Shift& shift, std::size_t others) {
  const std::string dates = date_of(shift.from) == date_of(shift.to)
                                ? shift.from + " and " + shift.to
                                : date_of(shift.from) + " and " + date_of(shift.to);
  Finding finding{
      shift.gradual ? name_of(Code::kRateDecline) : name_of(Code::kRateStep),
      Severity::kWarn,
      series.host,
      series.device,
      fmt::format("{} fell {} by {}, from {} to {}, between {}.{} {}", series.title,
                  shift.gradual ? "gradually" : "in one step",
                  format_percent(1 - shift.after / shift.before),
                  format_rate(shift.before, series.unit), format_rate(shift.after, series.unit),
                  dates, others > 0 ? " So did " + counted(others, "other rate") + "." : "",
                  changes_text(shift)),
      shift.gradual           ? "Check the cooling: dust, fans and thermal paste get worse slowly."
      : shift.changes.empty() ? "Look in the host's maintenance log for that day, and check its "
                                "power limit and cooling."
                              : "Undo those changes one at a time, and measure again."};
  finding.part = Part{PartKind::kDevice, series.device, std::nullopt, series.serial};
  return finding;
}

/// A device's deepest step and deepest decline, each with the share of the rate that is left.
void add_falls(std::span<const RateSeries> all, std::multimap<double, Finding>& falls) {
  for (const bool gradual : {false, true}) {
    std::set<const RateSeries*> fallen;
    std::tuple<double, const RateSeries*, const Shift*> deepest{1, nullptr, nullptr};
    for (const RateSeries& series : all) {
      for (const Shift& shift : series.shifts) {
        const double share = shift.after / shift.before;
        if (shift.gradual != gradual || !shift.lasting || share >= 1) continue;
        fallen.insert(&series);
        if (share < std::get<0>(deepest)) deepest = {share, &series, &shift};
      }
    }
    const auto [share, series, shift] = deepest;
    if (series != nullptr) falls.emplace(share, fall_finding(*series, *shift, fallen.size() - 1));
  }
}

/// Why a series without a shift may still have one.
std::optional<Finding> doubt_about(const RateSeries& series, const SeriesFit& fit) {
  Finding finding{name_of(Code::kNoisy), Severity::kWarn, series.host, series.device};
  if (fit.sudden_share) {
    finding.evidence = fmt::format(
        "{}: the last run reached {} of the rate before. It takes three runs to tell a step from "
        "noise.",
        series.title, format_percent(*fit.sudden_share));
  } else if (fit.noise > kNoisyHistory) {
    finding.evidence =
        fmt::format("{} varies by {} between runs, which could hide a step or a decline.",
                    series.title, format_percent(fit.noise));
  } else {
    return std::nullopt;
  }
  finding.remedy = "Measure again while nothing else runs on the host.";
  return finding;
}

void report_too_few_runs(HistoryAnalysis& analysis) {
  std::map<std::string_view, bool> judged;
  for (const RateSeries& series : analysis.history.series) judged[series.host] |= series.judged;
  for (const auto& [host, any] : judged) {
    if (any) continue;
    analysis.findings.push_back(
        {name_of(Code::kTooFewRuns), Severity::kWarn, std::string(host), std::nullopt,
         fmt::format("Its rates were not judged: that takes {} runs of the same test.", kLeastRuns),
         "Add more reports of the same command, or compare two with `assay compare OLD NEW`."});
  }
}

}  // namespace

void follow_rates(HistoryAnalysis& analysis) {
  const std::map<TrackedPart, DeviceRates> devices = rates_by_device(analysis);
  std::vector<const DeviceRates*> order;
  std::map<std::string_view, std::size_t> series_counts;
  for (const auto& [part, device] : devices) {
    order.push_back(&device);
    series_counts[device.newest.node->name] += device.by_work.size();
  }
  std::ranges::stable_sort(order, {}, [](const DeviceRates* each) {
    return std::tie(each->newest.node->name, *each->newest.sample->device);
  });
  std::map<const Work*, std::size_t> places;
  for (const auto& [key, work] : analysis.catalog.works()) places.emplace(&work, places.size());

  std::vector<RateSeries>& all = analysis.history.series;
  std::multimap<double, Finding> falls;
  std::vector<Finding> doubts;
  for (const DeviceRates* device : order) {
    std::map<std::size_t, const Work*> works;
    for (const auto& [work, points] : device->by_work) works[places[work]] = work;
    std::optional<Finding> doubt;
    for (const auto& [place, work] : works) {
      const RatePoints& points = device->by_work.at(work);
      RateSeries& series = all.emplace_back(series_of(*work, points, device->newest));
      if (!series.judged) continue;
      const SeriesFit fit = add_shifts(series, points, series_counts[device->newest.node->name]);
      // Small work is unsteady on any machine.
      if (work->fills_device && !doubt) doubt = doubt_about(series, fit);
    }
    if (doubt) doubts.push_back(*doubt);
    add_falls(std::span(all).last(works.size()), falls);
  }
  for (auto& [share, finding] : falls) analysis.findings.push_back(std::move(finding));
  append(analysis.findings, doubts);
  report_too_few_runs(analysis);
}

}  // namespace assay
