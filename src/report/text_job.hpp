#pragma once

#include <assay/report.hpp>
#include <string>
#include <vector>

#include "model/check.hpp"

namespace assay {

bool has_cluster_view(const Report& report);

/// Hosts, ranks and results. Identical hosts are grouped, so that any job fits a screen or two.
std::string cluster_text(const Report& report, bool color);

/// For the verdict of a `placement` that timed no product: what it judged.
std::vector<std::string> placement_summary(const Report& report);

/// The findings to print. In a job of several ranks, more than a few of one code become one.
std::vector<Finding> group_findings(const Report& report);

/// "n[01-03,07],login"; of a long list, the start.
std::string host_list(const std::vector<std::string>& names);

std::string hosts_text(const Report& report, bool color);
/// One row for each kind of work, however many devices did it.
std::string summary_table(const ResultList& results, bool color);

}  // namespace assay
