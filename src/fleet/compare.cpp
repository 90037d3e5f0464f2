#include <fmt/format.h>

#include <algorithm>
#include <assay/stored.hpp>
#include <cmath>
#include <deque>
#include <set>

#include "core/format.hpp"
#include "core/text.hpp"
#include "fleet/environment.hpp"
#include "fleet/peer_key.hpp"
#include "model/check.hpp"
#include "model/findings.hpp"
#include "model/names.hpp"
#include "model/parts.hpp"
#include "model/result.hpp"
#include "reading/foreign.hpp"

namespace assay {
namespace {

constexpr double kDeviations = 3;
/// With up to this many samples, the fastest one is a fair estimate of what the device can do.
constexpr std::uint64_t kFewSamples = 30;

/// What two results must share to be paired, from the strictest match to the loosest.
enum class Match { kAll, kWork, kPlace };

std::string match_key(const Result& result, Match match, bool by_host) {
  std::string device = result.device;
  // "cuda:0" and "hip:0" are both the first GPU.
  if (match == Match::kPlace) device.erase(0, device.find(':'));
  return fmt::format("{1}{0}{2}{0}{3}{0}{4}", kKeySeparator, by_host ? result.host : "", device,
                     match == Match::kAll ? fmt::format("{} {}", result.rank, result.engine) : "",
                     peer_key(result, match == Match::kAll));
}

/// For each new result, the old one or null.
std::vector<const Result*> partners_of(const Report& older, const Report& newer) {
  const bool by_host = older.hosts.size() > 1 || newer.hosts.size() > 1;
  std::vector<const Result*> partners(newer.results.size());
  std::set<const Result*> taken;
  for (const Match match : {Match::kAll, Match::kWork, Match::kPlace}) {
    std::map<std::string, std::deque<const Result*>> waiting;
    for (const Result& result : older.results) {
      if (!taken.contains(&result)) waiting[match_key(result, match, by_host)].push_back(&result);
    }
    for (std::size_t i = 0; i < partners.size(); ++i) {
      if (partners[i] != nullptr) continue;
      const auto found = waiting.find(match_key(newer.results[i], match, by_host));
      if (found == waiting.end() || found->second.empty()) continue;
      taken.insert(partners[i] = found->second.front());
      found->second.pop_front();
    }
  }
  return partners;
}

/// Whether even the fastest of a few samples stayed under the other result's rate.
bool never_reached(const Result& slower, const Result& faster) {
  const auto& seconds = slower.seconds;
  if (!seconds || seconds->samples > kFewSamples || !(seconds->min > 0)) return true;
  return slower.rate->value * seconds->median / seconds->min < faster.rate->value;
}

Change change_of(const Result* before, const Result* after, double tolerance) {
  const Result& any = after != nullptr ? *after : *before;
  Change change{title_of(any), any.host, any.device};
  change.verified = true;
  for (const auto& [result, rate] :
       {std::pair{before, &change.old_rate}, {after, &change.new_rate}}) {
    if (result == nullptr || !result->rate) continue;
    *rate = result->rate->value;
    change.unit = result->rate->unit;
    change.verified &= result->verified;
  }
  if (!change.old_rate || !change.new_rate) {
    change.trend = change.old_rate ? Trend::kOnlyOld : Trend::kOnlyNew;
    return change;
  }
  const double ratio = *(change.ratio = *change.new_rate / *change.old_rate);
  const double noise = *(change.noise = std::hypot(noise_of(*before), noise_of(*after)));
  if (std::abs(ratio - 1) <= tolerance) return change;
  const bool slower = ratio < 1;
  const bool clear = rate_source_of(any) != RateSource::kErratic &&
                     std::abs(std::log(ratio)) > kDeviations * noise &&
                     (slower ? never_reached(*after, *before) : never_reached(*before, *after));
  change.trend = !clear ? Trend::kUnclear : slower ? Trend::kSlower : Trend::kFaster;
  return change;
}

std::vector<Change> changes_of(const Report& older, const Report& newer,
                               const std::vector<const Result*>& partners, double tolerance) {
  std::vector<Change> changes;
  for (std::size_t i = 0; i < partners.size(); ++i) {
    changes.push_back(change_of(partners[i], &newer.results[i], tolerance));
    changes.back().result = i;
  }
  const std::set<const Result*> taken(partners.begin(), partners.end());
  for (const Result& result : older.results) {
    if (!taken.contains(&result)) changes.push_back(change_of(&result, nullptr, tolerance));
  }
  std::erase_if(changes, [](const Change& each) { return !each.old_rate && !each.new_rate; });
  return changes;
}

std::string figures_of(const std::vector<const Change*>& changes) {
  const Change& first = *changes[0];
  std::string title = first.title;
  if (changes.size() > 1) title += fmt::format(" and {} more", changes.size() - 1);
  if (!first.ratio) return title;
  return fmt::format("{}: {} is x{:.2f} of the earlier {}", title,
                     format_rate(*first.new_rate, first.unit), *first.ratio,
                     format_rate(*first.old_rate, first.unit));
}

Finding regression_of(const Report& newer, const Comparison& comparison,
                      const std::vector<const Change*>& changes) {
  const Change& first = *changes[0];
  Finding finding{name_of(Code::kRegression),
                  Severity::kFail,
                  first.host,
                  first.device,
                  fmt::format("{}, beyond the tolerance of {:g}% and the noise of {:.1f}%.",
                              figures_of(changes), 100 * comparison.tolerance, 100 * *first.noise),
                  comparison.environment.empty()
                      ? "The environment did not change. Measure again on an idle host. If it is "
                        "still slow, check the cooling and the power limit."
                      : "Undo the changes in the environment one at a time, and measure again."};
  for (const Finding& own : newer.findings) {
    if (own.host != first.host || own.device.value_or(first.device) != first.device ||
        own.severity == Severity::kInfo || own.code == Code::kUnverified)
      continue;
    finding.evidence += fmt::format(" The new report has {}: {}", own.code, own.evidence);
    finding.remedy = own.remedy;
    finding.command = own.command;
    break;
  }
  return finding;
}

/// One for each device and kind of change, the largest loss first.
std::vector<Finding> findings_of(const Report& newer, const Comparison& comparison) {
  std::vector<const Change*> order;
  for (const Change& change : comparison.changes) {
    const bool in_doubt = change.trend == Trend::kUnclear && change.ratio < 1 &&
                          rate_source_of(newer.results[*change.result]) != RateSource::kErratic;
    if (in_doubt || change.trend == Trend::kSlower || change.trend == Trend::kOnlyOld)
      order.push_back(&change);
  }
  std::stable_sort(order.begin(), order.end(), [](const Change* a, const Change* b) {
    return a->ratio.value_or(1) < b->ratio.value_or(1);
  });
  std::map<std::tuple<Trend, std::string, std::string>, std::vector<const Change*>> by_device;
  for (const Change* each : order)
    by_device[{each->trend, each->host, each->device}].push_back(each);
  std::vector<Finding> findings;
  for (const Change* first : order) {
    const auto& changes = by_device[{first->trend, first->host, first->device}];
    if (changes[0] != first) continue;
    if (first->trend == Trend::kSlower) {
      findings.push_back(regression_of(newer, comparison, changes));
    } else if (first->trend == Trend::kUnclear) {
      findings.push_back({name_of(Code::kNoisy), Severity::kWarn, first->host, first->device,
                          figures_of(changes) + ", but the samples vary too much to be sure.",
                          "Stop other work on the machine, or take more samples with --iters 50."});
    } else {
      findings.push_back({name_of(Code::kMissingResult), Severity::kWarn, first->host,
                          first->device, figures_of(changes) + ": only the old report has a rate.",
                          "Run the old report's command again."});
    }
  }
  return findings;
}

/// Adds the findings that limit how far the comparison can be trusted.
void add_caveats(const Report& older, const Report& newer, const Comparison& comparison,
                 std::vector<Finding>& findings) {
  for (const Finding& own : newer.findings) {
    if (own.severity >= Severity::kFail) findings.push_back(own);
  }
  for (const Report* report : {&older, &newer}) {
    if (is_foreign(*report) && !report->hosts.empty())
      findings.push_back(unverified_finding(*report));
  }
  const auto& changes = comparison.changes;
  if (std::any_of(changes.begin(), changes.end(), [](auto& each) { return each.ratio; })) return;
  findings.push_back({name_of(Code::kNothingToCompare), Severity::kError, "", std::nullopt,
                      "No test has a rate in both reports.",
                      "Compare two runs of the same command. In reports of several hosts, results "
                      "are matched by host name."});
}

std::string hosts_text(const Report& report) {
  return report.hosts.size() == 1 ? report.hosts[0].name : counted(report.hosts.size(), "host");
}

}  // namespace

Report compare(const Report& older, Report newer, double tolerance) {
  const std::vector<const Result*> partners = partners_of(older, newer);
  Comparison comparison{hosts_text(older),
                        older.started,
                        hosts_text(newer),
                        newer.started,
                        tolerance,
                        changes_of(older, newer, partners, tolerance),
                        differences(older, newer, partners)};
  std::vector<Finding> findings = findings_of(newer, comparison);
  add_caveats(older, newer, comparison, findings);
  for (const Change& change : comparison.changes) {
    if (change.trend == Trend::kSlower) newer.results[*change.result].status = Status::kFail;
  }
  // A run that failed because of --strict has only warnings as findings.
  if (newer.verdict == Verdict::kFail &&
      update_verdict(Verdict::kPass, findings) != Verdict::kFail) {
    findings.push_back({name_of(Code::kHostFailed), Severity::kFail, hosts_text(newer),
                        std::nullopt, "The verdict of the new report is fail.",
                        "Read it with `assay report FILE`."});
  }
  newer.verdict = update_verdict(Verdict::kPass, findings);
  newer.findings = std::move(findings);
  newer.strict = false;
  newer.measuring = true;
  newer.analysis = Analysis{.comparison = std::move(comparison)};
  add_parts(newer);
  return newer;
}

}  // namespace assay
