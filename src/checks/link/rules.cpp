// The findings of `link` that need no graph, and the order of all.
#include "checks/link/rules.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "checks/link/link.hpp"
#include "core/format.hpp"
#include "diagnose/rule.hpp"
#include "model/result.hpp"

namespace assay {
namespace network {
namespace {

using Troubles = std::vector<TroubledNetwork>;

/// Whether tests of pairs have shown that trouble on the result's transport.
bool is_explained(const Troubles& networks, const Result& result, Trouble trouble) {
  return std::ranges::any_of(networks, [&](const TroubledNetwork& each) {
    const bool same_scope = is_between_ranks(result)
                                ? each.evidence[0]->device == result.device
                                : !each.ends[0].gpu.empty() && each.ends[0].host == result.host;
    return each.trouble == trouble && same_scope;
  });
}

void local_failures(const Report& report, Findings& findings) {
  std::set<std::pair<std::string, std::string>> reported;
  for (const Result& result : report.results) {
    if (!is_local_failure(result) || !reported.emplace(result.host, result.device).second) continue;
    Finding finding{name_of(Code::kNotMeasured),
                    Severity::kError,
                    result.host,
                    std::nullopt,
                    describe_failure({&result}) + ".",
                    "This is not evidence of a hardware fault. Fix the error above and run again."};
    if (result.status == Status::kUnsupported) {
      finding.code = name_of(Code::kUnsupported);
      finding.severity = Severity::kWarn;
    } else if (result.status == Status::kFail) {
      finding.code = name_of(result.cause.value_or(Cause::kWorkerDied));
      finding.severity = Severity::kFail;
      finding.remedy = report.injected
                           ? kInjectedRemedy
                           : "Look in this host's `dmesg`, and run `assay health` on it.";
    }
    findings.push_back(std::move(finding));
  }
}

/// A collective does not say which member is at fault, so it is reported only if no pair does.
void failed_collectives(const Report& report, const Troubles& networks, Findings& findings) {
  std::set<std::pair<std::string, std::string>> reported;
  for (const Result& result : report.results) {
    if (!is_about_link(result) || result.status != Status::kFail || ends_of(report, result))
      continue;
    const bool wrong = result.cause == Cause::kWrongResult;
    if (!wrong && (!is_between_ranks(result) || result.cause != Cause::kWorkerStalled)) continue;
    if (is_explained(networks, result, wrong ? Trouble::kWrongData : Trouble::kNoReply) ||
        !reported.emplace(result.engine, is_between_ranks(result) ? "" : result.host).second)
      continue;
    findings.push_back(link_finding(
        report, result,
        {.code = name_of(wrong ? Code::kWrongResult : Code::kLinkStalled),
         .severity = Severity::kFail,
         .evidence = describe_failure({&result}) + ". No test of a pair showed this.",
         .remedy = report.injected ? kInjectedRemedy
                                   : "Run `assay health` on each host, and repeat the test on "
                                     "each half of the job."}));
  }
}

/// Links that are under their minimum without standing out, as when all are equally slow.
void shortfalls(const Report& report, const Standings& standings, const Troubles& networks,
                Findings& findings) {
  std::map<std::pair<std::string, bool>, ResultList>
      short_links;  // by transport, and if the user's
  for (const auto& [result, standing] : standings) {
    const bool users = standing.entry != nullptr;
    if (!standing.under_minimum || standing.stands_out) continue;
    if (users || ends_of(report, *result) || !is_explained(networks, *result, Trouble::kBandwidth))
      short_links[{is_between_ranks(*result) ? result->device : "GPUs of " + result->host, users}]
          .push_back(result);
  }
  for (const auto& [key, results] : short_links) {
    const Result& first = *results[0];
    std::string evidence = rate_evidence(report, first, standings.at(&first)) + ".";
    if (results.size() > 1) {
      evidence += fmt::format(" {} are under their minimum, with no part standing out.",
                              counted(results.size(), "result"));
    }
    Finding finding = link_finding(
        report, first,
        {.code = name_of(Code::kBelowExpected),
         .severity = key.second ? Severity::kFail : Severity::kWarn,
         .evidence = evidence,
         .remedy =
             report.injected ? kInjectedRemedy
             : !is_between_ranks(first)
                 ? "Check what the GPUs share: the fabric manager, ACS and the IOMMU. `assay "
                   "health` reads these."
                 : "Check what the links share: whether the fastest network is the one in "
                   "use, its MTU and switches, the adapters' PCIe links, and other traffic."});
    if (results.size() > 1 && report.hosts.size() > 1 && is_between_ranks(first))
      finding.host.clear();
    findings.push_back(std::move(finding));
  }
}

}  // namespace

Finding link_finding(const Report& report, const Result& result, Finding finding) {
  const auto ends = ends_of(report, result);
  const bool one_host =
      ends ? ends->first.host == ends->second.host
           : report.hosts.size() == 1 ||
                 (!is_between_ranks(result) && number_in(result.params, "hosts").value_or(1) == 1);
  if (one_host) finding.host = result.host;
  finding.part = link_part(report, result);
  return finding;
}

std::string rate_evidence(const Report& report, const Result& result, const Standing& standing) {
  const double rate = result.rate->value;
  const auto bus_rate = metric_of(result, Metric::kBusRate);
  const auto shown = [&](double value) {
    return format_rate(value * bus_rate.value_or(rate) / rate, "B/s");
  };
  std::string text = fmt::format("{} runs at {}{}", link_text(report, result),
                                 bus_rate ? "a bus rate of " : "", shown(rate));
  if (standing.stands_out)
    text += fmt::format(", x{:.2f} of the typical {}", rate / standing.typical,
                        shown(standing.typical));
  if (standing.under_minimum) {
    const double minimum = result.expected->value;
    text +=
        standing.entry != nullptr
            ? fmt::format(", under the minimum of {} in {}", shown(minimum), standing.entry->source)
            : fmt::format(", where its links carry {} and at least {} is expected",
                          shown(result.ceiling->value), shown(minimum));
  }
  const auto measurements = metric_of(result, Metric::kMeasurements);
  return measurements ? fmt::format("{}, in the best of {} measurements", text, *measurements)
                      : text;
}

}  // namespace network

std::vector<Finding> link_findings(Report& report) {
  using namespace network;
  const Standings standings = judge_links(report);
  const Troubles networks = troubles_of(report, standings);
  std::vector<Finding> findings;
  local_failures(report, findings);
  report_troubles(report, standings, networks, findings);
  failed_collectives(report, networks, findings);
  shortfalls(report, standings, networks, findings);
  report_coverage(report, standings, findings);
  for (Result& result : report.results) {
    if (!is_about_link(result) || !result.verified || !result.rate) continue;
    const bool slow = result.expected && result.rate->value < result.expected->value;
    result.status = slow ? Status::kWarn : Status::kPass;
  }
  return findings;
}

}  // namespace assay
