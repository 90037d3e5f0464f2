#include "fleet/merge.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/format.hpp"
#include "core/text.hpp"
#include "fleet/peer_key.hpp"
#include "model/findings.hpp"

namespace assay {
namespace {

/// Takes a machine's reports from the newest on.
class ReportMerger {
 public:
  explicit ReportMerger(const Node& newest) : newest_(newest), node_(newest) {
    for (const Sample& sample : newest.samples) done_.emplace(sample.work, sample.device);
    if (newest.complete) complete_.push_back(&newest);
  }

  /// Whether an older report says anything that the newer ones do not.
  [[nodiscard]] bool is_news(const Node& older) const {
    if (older.only_health) return !node_.read_health;
    if (newest_.complete && !older.command.empty() && older.command == newest_.command &&
        older.started < newest_.started)
      return false;
    const bool adds_work = std::ranges::any_of(older.samples, [&](const Sample& each) {
      return !done_.contains({each.work, each.device});
    });
    if (!adds_work && std::ranges::includes(node_.link_tests, older.link_tests))
      return node_.samples.empty() && node_.link_tests.empty() && !node_.measuring;
    // A run that did not finish has been made good by one of any size or length.
    return (older.complete && older.verdict != Verdict::kError) ||
           std::ranges::none_of(complete_, [&](auto* each) { return is_same_kind(*each, older); });
  }

  void add(const Node& older) {
    for (const Sample& sample : older.samples) {
      if (!done_.contains({sample.work, sample.device})) node_.samples.push_back(sample);
    }
    for (const Sample& sample : older.samples) done_.emplace(sample.work, sample.device);
    append(node_.findings, older.findings);
    append(node_.job_findings, older.job_findings);
    node_.measuring |= older.measuring;
    node_.complete &= older.complete;
    node_.read_health |= older.read_health;
    node_.link_tests.insert(older.link_tests.begin(), older.link_tests.end());
    node_.labels.insert(older.labels.begin(), older.labels.end());
    node_.facts.insert(older.facts.begin(), older.facts.end());
    if (older.complete) complete_.push_back(&older);
  }

  Node take() { return std::move(node_); }

 private:
  const Node& newest_;
  Node node_;
  std::set<std::pair<const Work*, const std::string*>> done_;
  std::vector<const Node*> complete_;
};

void say_why_it_stands(Node& failed) {
  const std::string why =
      fmt::format(" This is from {}, of {}, and no later clean run of that kind was as thorough.",
                  failed.file, failed.started.empty() ? "an unknown date" : failed.started);
  for (Finding& finding : failed.findings) {
    if (is_blame(finding)) finding.evidence += why;
  }
}

/// Wrong results can be intermittent, so a failure that was cleared is still mentioned.
Finding cleared_note(const Node& latest, std::size_t count) {
  return with_command(
      {name_of(Code::kFailedEarlier), Severity::kInfo, latest.name, std::nullopt,
       fmt::format("Its report from {}{} failed, but a later run, at least as thorough, did not.",
                   latest.started, count > 1 ? fmt::format(" and {} more", count - 1) : ""),
       "Unless it was repaired in between, test for an intermittent fault:"},
      "assay burn --duration 1h");
}

}  // namespace

MergedMachine merge_reports(MachineReports reports, const Ages& ages, Fleet& counts) {
  const std::vector<Failure> failures = failures_of(reports);
  // A description of the machine does not renew its verdict.
  const auto measured = std::ranges::find_if(reports, &Node::measuring);
  const Node& dated = measured == reports.end() ? reports[0] : *measured;
  Standing standing{
      .host = dated.name, .age_seconds = ages.of(dated), .stale = ages.is_stale(dated)};
  if (!dated.id.empty()) standing.id = dated.id;

  ReportMerger merger(reports[0]);
  std::vector<const Node*> cleared;
  for (std::size_t i = 0; i < reports.size(); ++i) {
    Node& report = reports[i];
    if (failures[i] == Failure::kCleared) cleared.push_back(&report);
    const bool counts_in = i == 0 || failures[i] == Failure::kStands ||
                           (failures[i] == Failure::kNone &&
                            (standing.stale || !ages.is_stale(report)) && merger.is_news(report));
    ++(counts_in ? counts.reports : counts.superseded);
    if (!counts_in) continue;
    standing.reports.push_back({report.file, report.started, report.verdict, ages.of(report)});
    if (i == 0) continue;
    if (failures[i] == Failure::kStands) say_why_it_stands(report);
    merger.add(report);
  }
  Node node = merger.take();
  node.verdict = update_verdict(Verdict::kPass, node.findings);
  if (!cleared.empty() && node.verdict != Verdict::kFail)
    node.findings.push_back(cleared_note(*cleared[0], cleared.size()));
  return {std::move(node), std::move(standing)};
}

}  // namespace assay
