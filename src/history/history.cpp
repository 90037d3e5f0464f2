#include <fmt/format.h>

#include <algorithm>
#include <assay/assay.hpp>
#include <assay/stored.hpp>

#include "core/text.hpp"
#include "core/utc.hpp"
#include "fleet/load_reports.hpp"
#include "fleet/peer_key.hpp"
#include "history/rules.hpp"
#include "model/findings.hpp"
#include "model/parts.hpp"
#include "report/summary.hpp"

namespace assay {
namespace {

std::set<std::string> hosts_to_show(const std::vector<Node>& nodes, const HistoryOptions& options) {
  std::set<std::string> known;
  for (const Node& node : nodes) known.insert(node.name);
  for (const std::string& name : options.hosts) {
    if (known.contains(name)) continue;
    throw PlanError(
        fmt::format("--host: there is no report of '{}'{}. The hosts are {}.", name,
                    options.since_seconds ? " in that time" : "",
                    known.empty() ? "none" : abbreviate_list({known.begin(), known.end()})));
  }
  return options.hosts.empty() ? known : std::set(options.hosts.begin(), options.hosts.end());
}

/// Returns how many were left out.
std::size_t keep_recent(std::vector<Node>& nodes, double now, double seconds) {
  const std::size_t earlier =
      std::erase_if(nodes, [&](const Node& each) { return each.time < now - seconds; });
  if (nodes.empty() && earlier > 0) {
    throw PlanError(fmt::format("--since: every report is more than {} old.", format_age(seconds)));
  }
  return earlier;
}

/// As in a fleet, a failure stands until it is cleared.
void add_host(HistoryAnalysis& analysis, const MachineReports& reports) {
  HostRecord& host = analysis.history.hosts.emplace_back(HostRecord{reports[0].name});
  if (!reports[0].id.empty()) host.id = reports[0].id;
  const std::vector<Failure> failures = failures_of(reports);
  const Node* down = reports[0].verdict == Verdict::kError ? reports.data() : nullptr;
  for (std::size_t i = reports.size(); i-- > 0;) {
    const Node& node = reports[i];
    ++host.runs;
    host.failed_runs += node.verdict == Verdict::kFail ? 1 : 0;
    if (failures[i] == Failure::kStands && node.verdict == Verdict::kFail) down = &node;
    if (i == 0 || failures[i] == Failure::kStands) append(analysis.findings, node.job_findings);
    if (!node.time || node.future) continue;
    if (host.first.empty()) host.first = node.started;
    host.last = node.started;
  }
  analysis.history.reports += host.runs;
  if (down != nullptr) analysis.findings.push_back(down_finding(*down));
  if (!host.first.empty()) return;
  analysis.findings.push_back({name_of(Code::kTooFewRuns), Severity::kWarn, host.host, std::nullopt,
                               "None of its reports has a date in the past.", "Measure it again."});
}

void set_host_verdicts(HistoryAnalysis& analysis) {
  std::map<std::string_view, Verdict> verdicts;
  for (const Finding& finding : analysis.findings)
    verdicts[finding.host] = raise_verdict(verdicts[finding.host], finding.severity);
  for (HostRecord& host : analysis.history.hosts) host.verdict = verdicts[host.host];
}

}  // namespace

Report history(const std::vector<std::string>& paths, const HistoryOptions& options) {
  const Ages ages{options.now.value_or(utc_now_seconds()), kDefaultMaxAgeSeconds};
  Catalog catalog;
  LoadedReports loaded = load_reports(paths, catalog, ages.now,
                                      {.fail_on = options.fail_on, .ignore = options.ignore});
  const std::size_t earlier =
      options.since_seconds ? keep_recent(loaded.nodes, ages.now, *options.since_seconds) : 0;
  std::set<std::string> hosts = hosts_to_show(loaded.nodes, options);
  std::uint64_t copies = 0;
  const std::vector<MachineReports> machines = machines_of(std::move(loaded.nodes), ages, copies);
  const Timeline timeline(machines);

  HistoryAnalysis analysis{catalog, timeline, std::move(hosts), {.earlier = earlier}};
  for (const MachineReports& reports : machines) {
    if (analysis.hosts.contains(reports[0].name)) add_host(analysis, reports);
  }
  follow_faults(analysis);
  follow_rates(analysis);
  append(analysis.findings, timeline.moves(analysis.hosts));
  for (const Finding& finding : loaded.findings) {
    if (finding.host.empty() || analysis.hosts.contains(finding.host))
      analysis.findings.push_back(finding);
  }
  set_host_verdicts(analysis);

  Report report;
  report.tool.version = version();
  for (const HostRecord& host : analysis.history.hosts)
    report.started = std::max(report.started, host.last);
  report.complete = true;
  report.findings = std::move(analysis.findings);
  report.verdict =
      update_verdict(analysis.hosts.empty() ? Verdict::kError : Verdict::kPass, report.findings);
  report.analysis = Analysis{.history = std::move(analysis.history)};
  add_parts(report);
  return report;
}

}  // namespace assay
