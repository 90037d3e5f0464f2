// The rules of `link`, in the order in which they run.
#pragma once

#include <vector>

#include "checks/link/troubles.hpp"

namespace assay::network {

using Findings = std::vector<Finding>;

/// blame_rules.cpp: the part that bad links have in common, or else the links.
void report_troubles(const Report& report, const Standings& standings,
                     const std::vector<TroubledNetwork>& networks, Findings& findings);

/// coverage_rules.cpp: what was not measured or not judged, and sockets in place of RDMA.
void report_coverage(const Report& report, const Standings& standings, Findings& findings);

/// A finding about a link or a collective. It has a host only if all ends are on that host.
Finding link_finding(const Report& report, const Result& result, Finding finding);

/// Such as "link ping-pong 4 MiB between a and b runs at 2 GB/s, x0.2 of the typical 10 GB/s".
std::string rate_evidence(const Report& report, const Result& result, const Standing& standing);

}  // namespace assay::network
