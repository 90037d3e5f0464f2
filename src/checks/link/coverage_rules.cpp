#include <fmt/format.h>

#include <algorithm>

#include "checks/link/adapters.hpp"
#include "checks/link/link.hpp"
#include "checks/link/rules.hpp"
#include "core/text.hpp"
#include "diagnose/rule.hpp"
#include "model/result.hpp"
#include "report/summary.hpp"

namespace assay::network {
namespace {

/// `link` has no one host to put it on.
Finding job_wide(Code code, Severity severity, std::string evidence, std::string remedy) {
  return {.code = name_of(code),
          .severity = severity,
          .evidence = std::move(evidence),
          .remedy = std::move(remedy),
          .part = Part{PartKind::kLink, "all"}};
}

void unknown_port_rates(const Standings& standings, Findings& findings) {
  ResultList unknown;
  for (const auto& [result, standing] : standings) {
    if (standing.no_port_rate) unknown.push_back(result);
  }
  if (unknown.empty()) return;
  findings.push_back(job_wide(
      Code::kNotJudged, Severity::kWarn,
      titles_of(unknown) +
          ": the data arrived intact, but the hosts do not say how fast their ports are. If all "
          "links are equally slow, that goes unnoticed.",
      "Give the rate of a healthy link in a [[link]] entry of an --expect file."));
}

void unused_minimums(const Report& report, Findings& findings) {
  if (!report.complete || std::ranges::none_of(report.results, is_about_link)) return;
  for (const Expectation& entry : report.expectations) {
    if (!entry.links) continue;
    std::vector<std::string> unused;
    for (const Floor& floor : entry.floors) {
      const auto answers = [&](const Result& each) { return is_minimum_for(entry, floor, each); };
      if (std::ranges::none_of(report.results, answers)) unused.push_back(floor.op);
    }
    if (unused.empty()) continue;
    // One file may serve a run of each transport.
    const bool measured = std::ranges::any_of(report.results, [&](const Result& each) {
      return transport_of(each) == entry.links->via.value;
    });
    findings.push_back(job_wide(
        Code::kMissingResult, measured ? Severity::kWarn : Severity::kInfo,
        fmt::format("{} sets minimum rates that were not measured: {}.", entry.source,
                    join(unused)),
        fmt::format("Use --via {} with messages of at least 1 MiB, and check the adapter's name.",
                    name_of(entry.links->via))));
  }
}

void socket_fallback(const Report& report, Findings& findings) {
  const HostsByName hosts(report);
  std::map<Transport, std::vector<std::string>> with_rdma;
  bool nccl_on_sockets = false;
  for (const Result& result : report.results) {
    const auto via = transport_of(result);
    if (!via || result.kernel != (via == Transport::kNccl ? "Socket" : "tcp")) continue;
    nccl_on_sockets |= via == Transport::kNccl;
    if (std::ranges::any_of(hosts.named(result.host).adapters, &Adapter::rdma))
      with_rdma[*via].push_back(result.host);
  }
  for (auto& [via, names] : with_rdma) {
    names.erase(std::unique(names.begin(), names.end()), names.end());
    const bool nccl = via == Transport::kNccl;
    findings.push_back(job_wide(
        Code::kSocketFallback, Severity::kWarn,
        fmt::format("{} used TCP sockets on {}, although an RDMA port is active there.",
                    nccl ? "NCCL" : "libfabric", abbreviate_list(names)),
        std::string("Check that the job can open /dev/infiniband and has libibverbs. ") +
            (nccl ? "Unset NCCL_IB_DISABLE and NCCL_NET, check NCCL_IB_HCA, and on EFA install "
                    "aws-ofi-nccl."
                  : "Unset FI_PROVIDER, and give each port's interface an IP address.")));
  }
  if (!nccl_on_sockets || with_rdma.contains(Transport::kNccl)) return;
  findings.push_back(job_wide(Code::kSocketFallback, Severity::kInfo,
                              "NCCL used TCP sockets, and assay saw no active RDMA port.",
                              "If these hosts have RDMA adapters, run `assay health` on them."));
}

/// libfabric does not list a port that is down, so nothing else would be said about it.
void missing_rails(const Report& report, Findings& findings) {
  const std::vector<Rail> rails = rails_of(report);
  if (report.hosts.size() < 2 || rails.empty()) return;
  bool any_joins = false;
  std::map<std::string, std::vector<std::string>> lacking;
  for (const Rail& rail : rails) {
    if (!rail.joins_hosts) continue;
    any_joins |= rail.ports.size() > 1;
    if (2 * rail.ports.size() < report.hosts.size()) continue;
    for (const Host& host : report.hosts) {
      if (!rail.ports.contains(host.name)) lacking[host.name].push_back(rail.name);
    }
  }
  if (!any_joins) {
    findings.push_back(job_wide(
        Code::kNotMeasured, Severity::kError,
        "No two hosts have adapters with the same name or subnet and different addresses, so "
        "libfabric measured nothing between hosts.",
        "Compare the output of `fi_info` on the hosts."));
    return;
  }
  if (!report.complete) return;
  for (const auto& [host, names] : lacking) {
    findings.push_back(
        {.code = name_of(Code::kPortCount),
         .severity = Severity::kWarn,
         .host = host,
         .evidence = "libfabric has no adapter here to match the other hosts' " + join(names) + ".",
         .remedy = "Run `assay health` on this host, and check that the port is up "
                   "and has an IP address.",
         .part =
             names.size() == 1 ? Part{PartKind::kPort, names[0]} : Part{PartKind::kHost, host}});
  }
}

}  // namespace

void report_coverage(const Report& report, const Standings& standings, Findings& findings) {
  socket_fallback(report, findings);
  missing_rails(report, findings);
  unknown_port_rates(standings, findings);
  unused_minimums(report, findings);
}

}  // namespace assay::network
