#include "diagnose/policy.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/text.hpp"
#include "model/findings.hpp"
#include "model/health.hpp"
#include "model/names.hpp"
#include "model/result.hpp"

namespace assay {
namespace {

Verdict worse_of(Verdict verdict, const Finding& finding) {
  if (severity_rank(finding.severity) <= severity_rank(verdict)) return verdict;
  return *named<Verdict>(name_of(finding.severity));
}

Verdict verdict_from_findings(const Report& report, Verdict least) {
  for (const Finding& finding : report.findings) least = worse_of(least, finding);
  return least == Verdict::kWarn && report.strict ? Verdict::kFail : least;
}

/// Ignoring a finding does not make up for work that was not done.
Verdict best_possible_verdict(const Report& report) {
  const bool has_rate =
      std::ranges::any_of(report.results, [](const Result& each) { return each.rate.has_value(); });
  const bool judged = has_rate || report.analysis || !report.measuring || is_health_only(report);
  if (!judged || (!report.complete && !report.ended)) return Verdict::kError;
  const bool explained = verdict_from_findings(report, Verdict::kPass) == report.verdict;
  return explained ? Verdict::kPass : report.verdict;
}

/// A host leaves the list only if no finding is left that could have put it there.
void update_hosts(Fleet& fleet, const std::vector<Finding>& findings,
                  const std::set<std::string>& changed) {
  std::map<std::string_view, Verdict> worst;
  std::set<std::string_view> suspect;
  for (const Finding& finding : findings) {
    const bool unmeasured =
        finding.code == Code::kHostUnmeasured && finding.severity == Severity::kWarn;
    Verdict& verdict = worst[finding.host];
    verdict =
        worse_of(unmeasured && verdict != Verdict::kFail ? Verdict::kError : verdict, finding);
    if (finding.severity != Severity::kInfo && finding.code != Code::kHostWarned &&
        finding.code != Code::kNoisy)
      suspect.insert(finding.host);
  }
  const std::set<std::string> listed(fleet.bad_hosts.begin(), fleet.bad_hosts.end());
  for (Standing& each : fleet.hosts) {
    if (!changed.contains(each.host)) continue;
    each.verdict = worst[each.host];
    if (each.verdict != Verdict::kFail) continue;
    suspect.insert(each.host);
    if (!listed.contains(each.host)) fleet.bad_hosts.push_back(each.host);
  }
  std::erase_if(fleet.bad_hosts, [&](const std::string& host) {
    return changed.contains(host) && !suspect.contains(host);
  });
}

void move_codes(const std::vector<std::string>& codes, std::vector<std::string>& to,
                std::vector<std::string>& from) {
  for (const std::string& code : codes) {
    std::erase(from, code);
    if (!contains(to, code)) to.push_back(code);
  }
}

}  // namespace

void apply_policy(Report& report) {
  if (report.fail_on.empty() && report.ignore.empty()) return;
  const Verdict best = best_possible_verdict(report);
  const std::set<std::string> fail_on(report.fail_on.begin(), report.fail_on.end());
  const std::set<std::string> ignore(report.ignore.begin(), report.ignore.end());
  std::set<std::string> changed_hosts;
  for (Finding& finding : report.findings) {
    const Severity wanted = fail_on.contains(finding.code)  ? Severity::kFail
                            : ignore.contains(finding.code) ? Severity::kInfo
                                                            : finding.severity;
    if (wanted == finding.severity) continue;
    const Severity original = finding.original_severity.value_or(finding.severity);
    finding.original_severity = original == wanted ? std::nullopt : std::optional(original);
    finding.severity = wanted;
    changed_hosts.insert(finding.host);
  }
  if (changed_hosts.empty()) return;
  std::ranges::stable_sort(report.findings, std::greater(), [](const Finding& each) {
    return std::max(severity_rank(each.severity), severity_rank(Severity::kWarn));
  });
  report.verdict = verdict_from_findings(report, best);
  if (report.analysis && report.analysis->fleet)
    update_hosts(*report.analysis->fleet, report.findings, changed_hosts);
}

Report with_policy(Report report, const Plan& plan) {
  move_codes(plan.fail_on, report.fail_on, report.ignore);
  move_codes(plan.ignore, report.ignore, report.fail_on);
  apply_policy(report);
  return report;
}

}  // namespace assay
