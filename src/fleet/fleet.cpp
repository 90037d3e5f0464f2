#include <fmt/format.h>

#include <algorithm>
#include <assay/assay.hpp>
#include <assay/stored.hpp>
#include <utility>

#include "core/text.hpp"
#include "core/utc.hpp"
#include "fleet/analysis.hpp"
#include "fleet/load_reports.hpp"
#include "fleet/merge.hpp"
#include "fleet/peer_key.hpp"
#include "model/findings.hpp"
#include "model/parts.hpp"
#include "report/summary.hpp"

namespace assay {
namespace {

bool is_down(const Node& node) { return node.verdict >= Verdict::kFail; }

void record(Standing& standing, const Finding& finding) {
  const Verdict before =
      std::exchange(standing.verdict, raise_verdict(standing.verdict, finding.severity));
  std::vector<std::string>& codes = standing.findings;
  if (!contains(codes, finding.code))
    codes.insert(standing.verdict != before ? codes.begin() : codes.end(), finding.code);
}

/// The evidence has no numbers, so that hosts with the same warning are shown together.
void add_warnings(FleetAnalysis& analysis, const Node& node) {
  std::set<std::string> codes;
  for (const Finding& own : node.findings) {
    if (!codes.insert(own.code).second) continue;
    if (own.code == Code::kUnverified || own.code == Code::kFailedEarlier ||
        (own.code == Code::kSlowNode && !is_down(node))) {
      analysis.add(&node, own);
    } else if (!is_down(node)) {
      analysis.add(&node, {name_of(Code::kHostWarned), Severity::kWarn, node.name, std::nullopt,
                           fmt::format("Its own report has the warning {}.", own.code),
                           "Read the host's own report with `assay report FILE`."});
    }
  }
  append(analysis.findings, node.job_findings);
  if (node.complete || is_down(node)) return;
  analysis.add(&node, {name_of(Code::kHostWarned), Severity::kWarn, node.name, std::nullopt,
                       "Its own report is incomplete: the run was stopped, or is still running.",
                       "Let the run finish, and check again."});
}

/// Failed hosts, then unmeasured ones, those with slow links, outliers from the slowest on, and
/// those that lack hardware.
void analyse(FleetAnalysis& analysis) {
  std::vector<std::string>& bad = analysis.fleet.bad_hosts;
  for (const Verdict verdict : {Verdict::kFail, Verdict::kError}) {
    for (const Node& node : analysis.nodes) {
      if (node.verdict != verdict) continue;
      bad.push_back(node.name);
      if (!analysis.one_job) analysis.add(&node, down_finding(node));
    }
  }
  for (const Node& node : analysis.nodes) {
    if (std::ranges::any_of(node.findings, is_blame)) bad.push_back(node.name);
  }
  // An outlier's cause may be its drift, but it is listed first.
  std::vector<Finding> down = std::exchange(analysis.findings, {});
  find_drift(analysis);
  const std::vector<Finding> drift = std::exchange(analysis.findings, std::move(down));
  find_outliers(analysis);
  append(analysis.findings, drift);
  append(bad, analysis.lacking);
  std::set<std::string> listed;
  std::erase_if(bad, [&](const std::string& host) { return !listed.insert(host).second; });
  for (const Node& node : analysis.nodes) {
    if (!analysis.one_job) add_warnings(analysis, node);
  }
}

void set_labels(FleetAnalysis& analysis, const std::string& key) {
  std::set<std::string> keys;
  for (const Node& node : analysis.nodes) {
    for (const auto& [each, value] : node.labels) keys.insert(each);
    const auto found = node.labels.find(key);
    analysis.standing_of(&node).label =
        found == node.labels.end() ? "no label " + key : key + "=" + found->second;
  }
  if (keys.contains(key) || analysis.nodes.empty()) return;
  throw PlanError(fmt::format(
      "--group-by: no report has the label '{}'. {}", key,
      keys.empty() ? "Add it with --label when you measure."
                   : "The labels are " + abbreviate_list({keys.begin(), keys.end()}) + "."));
}

/// A host that the user requires is unmeasured without a current report. Any other may be retired.
void judge_presence(FleetAnalysis& analysis, const FleetOptions& options) {
  const std::set<std::string> required(options.hosts.begin(), options.hosts.end());
  std::vector<std::string>& bad = analysis.fleet.bad_hosts;
  std::set<std::string> known(bad.begin(), bad.end());
  for (const Node& node : analysis.nodes) {
    const Standing& standing = analysis.standing_of(&node);
    if (!standing.stale) continue;
    const bool is_required = required.contains(node.name);
    analysis.add(&node, {name_of(Code::kHostStale),
                         is_required ? Severity::kError : Severity::kWarn, node.name, std::nullopt,
                         standing.age_seconds ? "It has no report from the last " +
                                                    format_age(options.max_age_seconds) + "."
                                              : "Its reports have no date.",
                         "Measure it again, or remove its reports if it is retired. --max-age sets "
                         "the limit."});
    if (is_required && known.insert(node.name).second) bad.push_back(node.name);
  }
  for (const Node& node : analysis.nodes) known.insert(node.name);
  for (const std::string& name : options.hosts) {
    if (!known.insert(name).second) continue;
    analysis.findings.push_back(
        {name_of(Code::kHostAbsent), Severity::kError, name, std::nullopt,
         "--hosts lists it, but there is no report of it.",
         "Check that it is up, and measure it. The name must be the one in its reports."});
    record(analysis.fleet.hosts.emplace_back(Standing{name}), analysis.findings.back());
    bad.push_back(name);
  }
}

/// A bad file comes after a bad host, and before the long tail of warnings.
void add_file_findings(FleetAnalysis& analysis, const std::vector<Finding>& findings) {
  const auto tail = std::ranges::find_if(analysis.findings, [](const Finding& each) {
    return each.severity == Severity::kWarn && each.code != Code::kHostUnmeasured &&
           each.code != Code::kSlowGroup && each.code != Code::kOutlier;
  });
  analysis.findings.insert(tail, findings.begin(), findings.end());
  std::map<std::string_view, const Finding*> by_host;
  for (const Finding& finding : findings) by_host[finding.host] = &finding;
  for (Standing& standing : analysis.fleet.hosts) {
    if (by_host.contains(standing.host)) record(standing, *by_host[standing.host]);
  }
}

}  // namespace

void FleetAnalysis::add(const Node* node, Finding finding) {
  record(standing_of(node), finding);
  if (!node->id.empty()) finding.evidence += " Its id is " + node->id + ".";
  findings.push_back(std::move(finding));
}

Report fleet(const std::vector<std::string>& paths, const FleetOptions& options) {
  const Ages ages{options.now.value_or(utc_now_seconds()), options.max_age_seconds};
  Catalog catalog;
  LoadedReports loaded = load_reports(
      paths, catalog, ages.now,
      {.fail_on = options.fail_on, .ignore = options.ignore, .expectations = options.expectations});
  Fleet counts{.unreadable = loaded.unreadable,
               .analysed = utc_text(ages.now),
               .max_age_seconds = ages.max_seconds};
  std::vector<Node> nodes;
  for (MachineReports& reports : machines_of(std::move(loaded.nodes), ages, counts.repeated)) {
    auto [node, standing] = merge_reports(std::move(reports), ages, counts);
    standing.verdict = node.verdict;
    nodes.push_back(std::move(node));
    counts.hosts.push_back(std::move(standing));
  }
  FleetAnalysis analysis{catalog, nodes, false, std::move(counts)};
  if (options.group_by) set_labels(analysis, *options.group_by);
  analyse(analysis);
  judge_presence(analysis, options);
  add_file_findings(analysis, loaded.findings);

  Report report;
  report.tool.version = version();
  for (const Node& node : nodes) {
    if (!node.future) report.started = std::max(report.started, node.started);
  }
  report.complete = true;
  report.findings = std::move(analysis.findings);
  report.verdict = update_verdict(Verdict::kPass, report.findings);
  const auto is_measured = [](const Node& each) { return each.verdict != Verdict::kError; };
  if (std::ranges::none_of(nodes, is_measured) && report.verdict != Verdict::kFail)
    report.verdict = Verdict::kError;
  report.analysis = Analysis{.fleet = std::move(analysis.fleet)};
  add_parts(report);
  return report;
}

Report with_fleet(Report report) {
  if (report.hosts.size() < 2 || !report.measuring) return report;
  Catalog catalog;
  const std::vector<Node> nodes = nodes_of(report, catalog);
  FleetAnalysis analysis{catalog, nodes, true, {.reports = 1}};
  for (const Node& node : nodes) {
    Standing& standing = analysis.fleet.hosts.emplace_back(Standing{node.name});
    for (const Finding& own : node.findings) record(standing, own);
  }
  analyse(analysis);
  // The fleet has more peers than one host, so its outlier findings replace the host's own.
  std::set<std::pair<std::string, std::optional<std::string>>> outliers;
  for (const Finding& finding : analysis.findings) {
    if (finding.code == Code::kOutlier) outliers.emplace(finding.host, finding.device);
  }
  std::erase_if(report.findings, [&](const Finding& own) {
    return own.code == Code::kOutlier && outliers.contains({own.host, own.device});
  });
  report.findings.insert(report.findings.end(), analysis.findings.begin(), analysis.findings.end());
  report.verdict = update_verdict(report.verdict, report.findings);
  if (report.strict && report.verdict == Verdict::kWarn) report.verdict = Verdict::kFail;
  report.analysis = Analysis{.fleet = std::move(analysis.fleet)};
  add_parts(report);
  return report;
}

}  // namespace assay
