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

/// Judges each report by the site's `expectations`, `fail_on` and `ignore`. Throws PlanError if no
/// report could be read.
LoadedReports load_reports(const std::vector<std::string>& paths, Catalog& catalog, double now,
                           const Plan& site);

}  // namespace assay
