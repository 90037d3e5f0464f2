#include <fmt/format.h>

#include <algorithm>
#include <assay/stored.hpp>
#include <map>
#include <tuple>

#include "core/format.hpp"
#include "core/text.hpp"
#include "fleet/environment.hpp"
#include "fleet/facts.hpp"
#include "fleet/peer_key.hpp"
#include "fleet/rate_changes.hpp"
#include "fleet/same_hardware.hpp"
#include "model/check.hpp"
#include "model/findings.hpp"
#include "model/names.hpp"
#include "model/parts.hpp"
#include "model/result.hpp"
#include "reading/foreign.hpp"

namespace assay {
namespace {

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
  const auto lost_huge_pages = [&](const Difference& each) {
    return each.what == kHugePages && each.old_value == kGranted && first.device == "cpu" &&
           each.host.value_or(first.host) == first.host;
  };
  if (std::ranges::any_of(comparison.environment, lost_huge_pages)) {
    finding.evidence += " The old run was granted huge pages, and the new one was not.";
    finding.remedy =
        "Set transparent huge pages to `madvise` or `always`. If they are on, the memory is "
        "fragmented, or the job has turned them off. To see the setting, run:";
    return with_command(finding, "cat /sys/kernel/mm/transparent_hugepage/enabled");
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
                          figures_of(changes) + ", but that is within the noise between runs.",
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
      findings.push_back(unverified_finding(*report, report->hosts[0]));
  }
  const auto& changes = comparison.changes;
  const auto is_judged = [&](const Change& each) {
    return each.ratio && rate_source_of(newer.results[*each.result]) != RateSource::kErratic;
  };
  if (std::ranges::any_of(changes, is_judged)) return;
  if (std::ranges::any_of(changes, [](const Change& each) { return each.ratio.has_value(); })) {
    findings.push_back({name_of(Code::kNothingToCompare), Severity::kWarn, "", std::nullopt,
                        "The rates that both reports have vary too much between runs to be judged.",
                        "Compare two runs of `assay check`."});
    return;
  }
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
  if (!is_same_hardware(older, newer)) return side_by_side({older, std::move(newer)});
  const std::vector<const Result*> partners = partners_of(older, newer);
  // The default sizes follow the number of threads.
  const bool none_paired = std::ranges::count(partners, nullptr) == std::ssize(partners);
  if (none_paired && has_unlike_cpu_shares(older, newer))
    return side_by_side({older, std::move(newer)});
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
