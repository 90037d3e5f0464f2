// Rates under what was expected.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/format.hpp"
#include "core/text.hpp"
#include "diagnose/factors.hpp"
#include "diagnose/floors.hpp"
#include "diagnose/peers.hpp"
#include "diagnose/repeat.hpp"
#include "diagnose/replay.hpp"
#include "diagnose/rule.hpp"
#include "diagnose/specification.hpp"
#include "model/check.hpp"
#include "model/findings.hpp"
#include "model/result.hpp"
#include "model/workloads.hpp"

namespace assay {
namespace {

/// Of the least that a healthy device reaches, or of the baseline.
constexpr double kLargeShortfall = 0.5;

/// With `--engine all`, a slow library is no evidence against a device that is fast with another.
bool has_faster_engine(const Subject& subject, const Result& result) {
  return result.rate && result.engine != "native" &&
         std::any_of(subject.results.begin(), subject.results.end(), [&](const Result* each) {
           return each->engine != result.engine && each->rate &&
                  each->rate->value > result.rate->value && is_same_work(*each, result);
         });
}

std::optional<Reference> reference_for(const Subject& subject, const Result& result) {
  const std::vector<Expectation> none;
  return reference_of(has_faster_engine(subject, result) ? none : subject.report.expectations,
                      subject.device, result, subject.report.ranks.size());
}

Note shortfall_note(const Subject& subject, const Result& result, const Reference& reference) {
  const ExpectedSource source = reference.expected.source;
  const bool by_device = source == ExpectedSource::kDevice;
  // A CPU's ceiling is measured, and its causes multiply up to that. A GPU's is never reached.
  const bool by_ceiling = by_device && !subject.device.gpu;
  std::vector<Factor> factors = factors_of(subject, result, !by_device);
  const auto policy = reference.specified ? clock_factor(subject, result) : std::nullopt;
  if (policy) factors.push_back(*policy);
  const double rate = judged_rate(subject.device, result, reference);
  const double measure = reference.specified ? *metric_of(result, Metric::kSpecifiedRate)
                         : by_ceiling        ? result.ceiling->value
                                             : reference.rate;
  const std::string against = source == ExpectedSource::kUser ? "the minimum in " + reference.file
                              : !by_device                    ? "the rate in " + reference.file
                              : reference.specified           ? specified_rate_text(result)
                              : subject.device.threads
                                  ? "the ceiling for " + counted(*subject.device.threads, "thread")
                                  : "the minimum for a healthy device of this kind";
  // With a cause outside the hardware, or seen only once, a shortfall is no evidence against it.
  // assay cannot see a memory policy or another job that keeps the channels from their peak.
  const bool repeated = has_metric(result, Metric::kMeasurements);
  const bool by_channels = reference.specified && !has_metric(result, Metric::kCores);
  const double least = by_channels ? kStreamFloor * result.ceiling->value : reference.rate;
  const bool hard =
      source == ExpectedSource::kUser || (is_confirmed(subject.device, result) && factors.empty() &&
                                          result.rate->value < kLargeShortfall * least);
  if (reference.specified && !policy) append(factors, core_factors(subject, result));
  return {source == ExpectedSource::kBaseline ? Code::kRegression : Code::kBelowExpected,
          hard ? Severity::kFail : Severity::kWarn,
          fmt::format("{} {} {} is {} of {} ({}){}: {}.", title_of(result),
                      rate == result.rate->value ? "at" : "at a sustained",
                      format_rate(rate, result.rate->unit), format_percent(rate / measure), against,
                      format_rate(measure, result.rate->unit),
                      repeated ? ", in the better of two measurements" : "",
                      describe_factors(factors, rate / measure)),
          fmt::format("{} Measure again:",
                      subject.report.injected ? kInjectedRemedy
                      : !factors.empty()      ? "Fix those causes first."
                      : subject.device.gpu
                          ? "Look for locked clocks, and compare with an identical card."
                          : "Look for other load on these cores and on their memory."),
          {&result},
          replay_command(subject, result)};
}

}  // namespace

void below_expected(const Subject& subject, Notes& notes) {
  std::map<ExpectedSource, Note> by_source;
  for (const Result* result : subject.results) {
    const auto reference = reference_for(subject, *result);
    if (!reference || judged_rate(subject.device, *result, *reference) >= reference->expected.value)
      continue;
    Note note = shortfall_note(subject, *result, *reference);
    const auto [kept, is_first] = by_source.try_emplace(reference->expected.source, note);
    if (is_first) continue;
    if (note.severity > kept->second.severity) std::swap(note, kept->second);
    kept->second.about.insert(kept->second.about.end(), note.about.begin(), note.about.end());
  }
  for (auto& [source, note] : by_source) {
    if (note.about.size() > 1) {
      note.evidence +=
          " Also too slow: " + titles_of({note.about.begin() + 1, note.about.end()}) + ".";
    }
    notes.push_back(note);
  }
}

void not_judged(const Subject& subject, Notes& notes) {
  if (!subject.device.gpu || !subject.report.complete) return;
  const auto large = results_where(
      subject, [&](const Result& result) { return fills_device(subject.device, result); });
  // Peers do not count, since all of them could be slow. A stream with a ceiling was only too
  // short.
  const bool any_reference = std::any_of(large.begin(), large.end(), [&](const Result* each) {
    return reference_for(subject, *each).has_value() ||
           (!each->params.contains("dtype") && each->ceiling);
  });
  if (large.empty() || any_reference) return;
  notes.push_back({Code::kNotJudged, Severity::kWarn,
                   titles_of(large) +
                       ": the answers are correct, but assay does not know what rates "
                       "this GPU should reach.",
                   large[0]->engine == "torch" && subject.device.engines.size() > 1
                       ? "Use --engine all, which judges the GPU with assay's own engines too."
                       : "Provide the rates of a healthy GPU with --expect or --baseline."});
}

void set_expected(const Subject& subject, Result& result) {
  if (is_about_link(result)) return;  // its own rules have judged it
  result.expected.reset();
  result.not_judged.reset();
  if (!result.rate) return;
  if (!subject.report.placement) {
    if (const auto reference = reference_for(subject, result))
      result.expected = reference->expected;
    const auto peers = expected_by_peers(subject, result);
    if (peers && (!result.expected || (result.expected->source == ExpectedSource::kDevice &&
                                       peers->value > result.expected->value)))
      result.expected = peers;
  }
  if (!result.expected) result.not_judged = why_not_judged(subject.report, subject.device, result);
}

}  // namespace assay
