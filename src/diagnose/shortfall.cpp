// Rates under what was expected, and expectations that nothing answered.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/format.hpp"
#include "core/text.hpp"
#include "core/values.hpp"
#include "diagnose/factors.hpp"
#include "diagnose/floors.hpp"
#include "diagnose/replay.hpp"
#include "diagnose/rule.hpp"

namespace assay {
namespace {

using Yardstick = Shortfall::Yardstick;

/// Of the least that a healthy device reaches, or of the baseline.
constexpr double kLargeShortfall = 0.5;

Note shortfall_note(const Subject& subject, const Result& result, const Shortfall& shortfall) {
  const bool by_ceiling = shortfall.yardstick == Yardstick::kCeiling;
  const std::vector<Factor> factors = factors_of(subject, result, !by_ceiling);
  const double rate = result.rate->value;
  const double measure = by_ceiling ? result.ceiling->value : shortfall.expected_rate;
  const std::string against =
      shortfall.yardstick == Yardstick::kUser ? "the floor in " + shortfall.source
      : !by_ceiling                           ? "the rate in " + shortfall.source
      : subject.device.threads
          ? "what " + counted(*subject.device.threads, "thread") + " can do here"
          : "what this device can do";
  // With a cause outside the hardware, or seen only once, a shortfall is no evidence against it.
  const bool repeated = number_in(result.metrics, "measurements") > 1.0;
  const bool hard =
      shortfall.yardstick == Yardstick::kUser ||
      (repeated && factors.empty() && rate < kLargeShortfall * shortfall.expected_rate);
  return {shortfall.yardstick == Yardstick::kBaseline ? "regression" : "below-expected",
          hard ? Severity::kFail : Severity::kWarn,
          fmt::format("{} at {} is {} of {} ({}){}: {}.", title_of(result),
                      format_rate(rate, result.rate->unit), format_percent(rate / measure), against,
                      format_rate(measure, result.rate->unit),
                      repeated ? ", at best in two measurements" : "",
                      in_words(factors, rate / measure)),
          fmt::format("{} Measure again: {}",
                      subject.report.injected ? kInjectedRemedy
                      : !factors.empty()      ? "Deal with those causes first."
                      : subject.device.gpu
                          ? "Look for locked clocks, and compare with another card of the kind."
                          : "Look for other load on these cores and on their memory.",
                      replay_command(subject, result)),
          {&result}};
}

std::vector<const Device*> devices_for(const Report& report, const Host& host,
                                       const Expectation& expectation) {
  std::vector<const Device*> found;
  for (const Device& device : report.devices) {
    if (device.host == host.name && !device.problem && concerns(expectation, device))
      found.push_back(&device);
  }
  // OpenCL shows the same cards again.
  if (std::any_of(found.begin(), found.end(),
                  [](const Device* each) { return each->backend != "opencl"; })) {
    std::erase_if(found, [](const Device* each) { return each->backend == "opencl"; });
  }
  return found;
}

}  // namespace

void below_expected(const Subject& subject, Notes& notes) {
  std::map<Yardstick, Note> by_yardstick;
  for (const Result* result : subject.results) {
    const auto shortfall = shortfall_of(subject.report.expectations, subject.device, *result);
    if (!shortfall) continue;
    Note note = shortfall_note(subject, *result, *shortfall);
    const auto [kept, is_first] = by_yardstick.try_emplace(shortfall->yardstick, note);
    if (is_first) continue;
    if (note.severity > kept->second.severity) std::swap(note, kept->second);
    kept->second.about.insert(kept->second.about.end(), note.about.begin(), note.about.end());
  }
  for (auto& [yardstick, note] : by_yardstick) {
    if (note.about.size() > 1) {
      note.evidence +=
          " Also short: " + titles_of({note.about.begin() + 1, note.about.end()}) + ".";
    }
    notes.push_back(note);
  }
}

void unchecked_floors(const Subject& subject, Notes& notes) {
  if (!subject.report.complete) return;
  for (const Expectation& expectation : subject.report.expectations) {
    if (!concerns(expectation, subject.device)) continue;
    std::vector<std::string> unchecked;
    for (const Floor& floor : expectation.floors) {
      const auto answers = [&](const Result& each) {
        return covers(floor, each) && (each.rate || each.status == Status::kFail);
      };
      if (results_where(subject, answers).empty())
        unchecked.push_back(floor.check + "." + (floor.dtype.empty() ? floor.op : floor.dtype));
    }
    // A baseline may well hold more than this run; it only has to share something with it.
    if (unchecked.empty() || (expectation.baseline && unchecked.size() < expectation.floors.size()))
      continue;
    notes.push_back({"missing-result", Severity::kWarn,
                     expectation.baseline
                         ? "This run has no work in common with " + expectation.source + "."
                         : fmt::format("{} sets floors that were not measured: {}.",
                                       expectation.source, join(unchecked)),
                     "Use a --level that measures them, and the same options as the baseline."});
  }
}

std::vector<Finding> unmet_counts(const Report& report, const Host& host) {
  std::vector<Finding> findings;
  std::map<bool, bool> any_device;  // for the user's file, and for the baseline
  for (const Expectation& expectation : report.expectations) {
    const std::size_t count = devices_for(report, host, expectation).size();
    any_device[expectation.baseline] |= count > 0 || expectation.count;
    if (!expectation.count || *expectation.count == count ||
        (expectation.baseline && count > *expectation.count))
      continue;
    findings.push_back(
        {"device-count", expectation.baseline ? Severity::kWarn : Severity::kFail, host.name,
         std::nullopt,
         fmt::format("{} has {} of '{}', and this host has {} that can be used.",
                     expectation.source, *expectation.count, expectation.device, count),
         "Compare `assay info` with `lspci`, and look at CUDA_VISIBLE_DEVICES and the job's "
         "request."});
  }
  for (const auto& [baseline, any] : any_device) {
    if (any) continue;
    findings.push_back(
        {"missing-result", Severity::kError, host.name, std::nullopt,
         fmt::format("No device here is named in the {}, so nothing was held against it.",
                     baseline ? "baseline" : "expectations"),
         "Use the names that `assay info` shows."});
  }
  return findings;
}

}  // namespace assay
