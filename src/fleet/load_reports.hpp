#pragma once

#include <string>
#include <vector>

#include "fleet/node.hpp"

namespace assay {

struct LoadedReports {
  std::vector<Node> nodes;
  std::size_t unreadable = 0;
  std::vector<Finding> findings;  // about files that were left out, or whose date is wrong
};

/// Judges each report against the expectations, if there are any. Throws PlanError if no report
/// could be read.
LoadedReports load_reports(const std::vector<std::string>& paths, Catalog& catalog, double now,
                           const std::vector<Expectation>& expectations = {});

}  // namespace assay
