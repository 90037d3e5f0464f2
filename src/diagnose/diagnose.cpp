#include "diagnose/diagnose.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <assay/assay.hpp>

#include "core/format.hpp"
#include "core/text.hpp"
#include "diagnose/by_host.hpp"
#include "diagnose/floors.hpp"
#include "diagnose/job_findings.hpp"
#include "diagnose/policy.hpp"
#include "diagnose/rule.hpp"
#include "diagnose/specification.hpp"
#include "model/check.hpp"
#include "model/findings.hpp"
#include "model/health.hpp"
#include "model/parts.hpp"
#include "model/result.hpp"

namespace assay {
namespace {

constexpr auto kFailureRules = std::to_array<Rule>(
    {wrong_memory, wrong_result, lost_worker, stopped, device_error, not_measured});

void checks_own_rules(const Subject& subject, Notes& notes) {
  for (const Check& check : all_checks()) {
    if (check.device_rule != nullptr) check.device_rule(subject, notes);
  }
}

/// Causes come before the shortfalls that they explain.
constexpr auto kRateRules = std::to_array<Rule>(
    {too_hot, ecc_errors, throttled, cpu_quota, threads_exceed_cpus, narrow_mask, known_causes,
     cores_below_specification, checks_own_rules, outlier, below_expected, unchecked_floors,
     uncovered_gpu, not_judged, no_sensor, implausible, noisy});

/// A host's first rank measures the links of all its GPUs, those that other ranks have too.
bool concerns_device(const Report& report, const Result& result, const Device& device) {
  const auto is_source = [&](const Device& each) { return is_from(result, each); };
  return is_source(device) ||
         (is_about_link(result) && result.device == device.id &&
          std::none_of(report.devices.begin(), report.devices.end(), is_source));
}

void judge_device(Report& report, const Host& host, const Device& device) {
  Subject subject{report, host, device, {}};
  for (const Result& result : report.results) {
    if (result.host == host.name && concerns_device(report, result, device))
      subject.results.push_back(&result);
  }
  if (subject.results.empty()) return;
  const auto writable = [&](const Result* result) -> Result& {
    return report.results[static_cast<std::size_t>(result - report.results.data())];
  };
  for (const Result* result : subject.results) set_expected(subject, writable(result));
  // Wrong data on a link has two ends, and the rules of `link` decide between them.
  std::erase_if(subject.results, [](const Result* each) {
    return is_about_link(*each) && each->cause == Cause::kWrongResult;
  });
  if (subject.results.empty()) return;
  Notes notes;
  for (const Rule rule : kFailureRules) rule(subject, notes);
  // `placement` has rules of its own about rates, and a link's rate is no device's.
  std::erase_if(subject.results, [](const Result* each) { return is_about_link(*each); });
  if (!report.placement && !subject.results.empty()) {
    for (const Rule rule : kRateRules) rule(subject, notes);
  }
  for (const Note& note : notes) {
    report.findings.push_back(with_command({name_of(note.code), note.severity, host.name, device.id,
                                            note.evidence, note.remedy, device.rank, note.part},
                                           note.command));
    for (const Result* about : note.about) {
      Status& status = writable(about).status;
      if (note.severity == Severity::kFail) status = Status::kFail;
      if (note.severity == Severity::kWarn && status == Status::kPass) status = Status::kWarn;
    }
  }
}

/// Under an address space limit, errors name a library or a thread, and seldom mention memory.
void judge_address_limit(Report& report, const Host& host) {
  if (!host.address_limit_bytes) return;
  const bool troubled =
      std::any_of(report.findings.begin(), report.findings.end(), [&](auto& each) {
        return each.host == host.name &&
               (each.code == Code::kUnavailable || each.code == Code::kNotMeasured);
      });
  if (!troubled) return;
  report.findings.push_back(
      with_command({name_of(Code::kAddressLimit), Severity::kInfo, host.name, std::nullopt,
                    fmt::format("Each process may reserve only {} of memory. Libraries and threads "
                                "that need more may fail to load, abort or hang.",
                                format_bytes(static_cast<double>(*host.address_limit_bytes))),
                    "Remove the limit, and measure again. Run:"},
                   "ulimit -v unlimited -d unlimited"));
}

/// The report holds one host, or only problems.
void judge_host(Report& report) {
  for (const Check& check : all_checks()) {
    if (check.host_rule != nullptr) append(report.findings, check.host_rule(report));
  }
  for (const Problem& problem : report.problems)
    report.findings.push_back(finding_for(report, problem));
  for (const Host& host : report.hosts) {
    for (const Device& device : report.devices) {
      if (device.host == host.name) judge_device(report, host, device);
    }
    judge_address_limit(report, host);
    append(report.findings, unmet_expectations(report, host));
    if (const auto untested = untested_gpus(report, host)) report.findings.push_back(*untested);
  }
  for (Result& result : report.results) {
    if (result.rate && !result.expected && !result.not_judged)
      result.not_judged = why_not_judged(report, {}, result);
  }
}

Verdict verdict_of(const Report& report) {
  Severity worst = Severity::kInfo;
  for (const Finding& finding : report.findings) {
    if (severity_rank(finding.severity) > severity_rank(worst)) worst = finding.severity;
  }
  if (worst == Severity::kFail) return Verdict::kFail;
  const bool measured =
      is_health_only(report) || std::any_of(report.results.begin(), report.results.end(),
                                            [](const Result& each) { return each.verified; });
  if (worst == Severity::kError || (report.measuring && !measured)) return Verdict::kError;
  if (worst == Severity::kInfo) return Verdict::kPass;
  return report.strict ? Verdict::kFail : Verdict::kWarn;
}

}  // namespace

std::string titles_of(const std::vector<const Result*>& results) {
  const std::string first = title_of(*results[0]);
  return results.size() == 1 ? first : fmt::format("{} and {} more", first, results.size() - 1);
}

Report diagnose(Report report) {
  // One rank alone does not know the hosts at the far ends of its links.
  for (Result& result : report.results) {
    if (check_of(result).part != nullptr) result.part.reset();
  }
  add_parts(report);
  report.findings = job_findings(report);
  for (const Check& check : all_checks()) {
    if (check.job_rule != nullptr) append(report.findings, check.job_rule(report));
  }
  for_each_host(report, judge_host);
  add_parts(report);
  apply_policy(report);
  // Failures come first. The rest keep the rules' order, since a note can explain a later warning.
  std::stable_sort(
      report.findings.begin(), report.findings.end(), [](const Finding& a, const Finding& b) {
        return std::max(severity_rank(a.severity), 1) > std::max(severity_rank(b.severity), 1);
      });
  report.verdict = verdict_of(report);
  require_ended(report);
  return report;
}

void require_ended(Report& report) {
  if (report.complete || report.ended) return;
  if (report.verdict != Verdict::kFail) report.verdict = Verdict::kError;
  std::vector<Finding>& findings = report.findings;
  if (std::ranges::any_of(findings, [](auto& each) { return each.code == Code::kNotEnded; }))
    return;
  Finding finding{
      name_of(Code::kNotEnded),
      Severity::kError,
      "",
      std::nullopt,
      "The run has not ended. It is still going, or it was killed, or its host went down.",
      "Wait for it to end. If it is no longer running, look for the cause in the host's "
      "logs, and run it again."};
  if (report.hosts.size() == 1) {
    finding.host = report.hosts[0].name;
    finding.part = Part{PartKind::kHost, finding.host};
  }
  const auto is_milder = [](const Finding& each) { return each.severity < Severity::kFail; };
  findings.insert(std::ranges::find_if(findings, is_milder), std::move(finding));
}

int exit_code(Verdict verdict) {
  return verdict == Verdict::kFail ? 1 : verdict == Verdict::kError ? 3 : 0;
}

}  // namespace assay
