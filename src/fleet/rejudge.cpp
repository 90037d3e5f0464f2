// --expect on a stored report. Only the findings that depend on expectations are made anew, since
// the release that wrote the report may know faults that this one does not.
#include <algorithm>
#include <array>
#include <assay/stored.hpp>

#include "core/text.hpp"
#include "diagnose/diagnose.hpp"
#include "fleet/peer_key.hpp"
#include "model/findings.hpp"
#include "model/result.hpp"
#include "report/summary.hpp"

namespace assay {
namespace {

bool is_about_expectations(const Finding& finding) {
  constexpr std::array kCodes{Code::kBelowExpected, Code::kRegression,    Code::kDeviceCount,
                              Code::kPortCount,     Code::kPortSlow,      Code::kMissingResult,
                              Code::kNotJudged,     Code::kGpuNotCovered, Code::kEntryUnmatched,
                              Code::kSlowNode,      Code::kSlowLink,      Code::kSlowUplink};
  return contains(kCodes, finding.code);
}

Verdict verdict_from_findings(Report& report) {
  const Verdict verdict = update_verdict(Verdict::kPass, report.findings);
  return report.strict && verdict == Verdict::kWarn ? Verdict::kFail : verdict;
}

}  // namespace

Report with_expectations(Report report, const std::vector<Expectation>& expectations) {
  if (comparison_of(report) != nullptr || report.hosts.empty())
    throw PlanError("--expect needs the report of a run, and this one is an analysis of others");
  const Verdict stored = report.verdict;
  const bool is_explained = severity_rank(verdict_from_findings(report)) >= severity_rank(stored);
  std::vector<Finding> findings = std::move(report.findings);
  std::erase_if(findings, is_about_expectations);
  std::erase_if(report.expectations, [](const Expectation& each) { return !each.baseline; });
  append(report.expectations, expectations);
  for (Result& result : report.results) {
    if (result.verified && !result.cause && result.rate && result.expected &&
        result.rate->value < result.expected->value)
      result.status = Status::kPass;
  }
  report = diagnose(std::move(report));
  std::erase_if(report.findings, [](const Finding& each) { return !is_about_expectations(each); });
  report.findings.insert(report.findings.begin(), findings.begin(), findings.end());
  report.verdict = verdict_from_findings(report);
  if (!is_explained && severity_rank(stored) > severity_rank(report.verdict))
    report.verdict = stored;
  if (report.analysis) report.analysis = with_fleet(report).analysis;
  return report;
}

}  // namespace assay
