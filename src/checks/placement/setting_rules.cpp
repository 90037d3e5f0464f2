#include "checks/placement/setting_rules.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "core/format.hpp"
#include "placement/setup.hpp"

namespace assay::placement {
namespace {

std::set<std::uint32_t> counts_asked(const Rank& rank) {
  std::set<std::uint32_t> counts;
  for (const char* name : kCountVariables) {
    if (const auto count = count_in(rank, name)) counts.insert(*count);
  }
  return counts;
}

}  // namespace

bool any_thread_worked(const HostLayout& layout) {
  return std::ranges::any_of(
      layout.report.ranks, [](const Rank& rank) { return !rank.program || !rank.threads.empty(); });
}

bool has_missing_ranks(const HostLayout& layout) {
  return std::cmp_greater(layout.launch.local_ranks.value_or(0), layout.report.ranks.size());
}

void check_coverage(const HostLayout& layout, Findings& findings) {
  const auto add = [&](const std::string& evidence, const char* remedy) {
    findings.push_back({name_of(Code::kNotJudged), Severity::kWarn, layout.host.name, std::nullopt,
                        evidence, remedy});
  };
  if (has_missing_ranks(layout)) {
    add(fmt::format("Only {} of the {} ranks on this host were watched.",
                    layout.report.ranks.size(), *layout.launch.local_ranks),
        "Start every rank with `assay placement --`, and all of a host's ranks in one container.");
  }
  if (!any_thread_worked(layout)) {
    add("The command did too little work on this host to show where its threads run.",
        "Give it more work. If it starts the ranks with srun or on other hosts, put `assay "
        "placement --` between the launcher and the program.");
  }
}

void check_counts(const HostLayout& layout, Findings& findings) {
  const Ranks ranks = ranks_where(layout, [](auto& rank) { return counts_asked(rank).size() > 1; });
  if (ranks.empty()) return;
  const Rank& rank = *ranks[0];
  // The system's BLAS says nothing about which variable the user's own library reads.
  const bool is_users = rank.program || layout.report.placement->named_blas;
  const bool harmless = (is_users && rank.threads_asked >= *counts_asked(rank).rbegin()) ||
                        (rank.program && !rank.program->threaded);
  findings.push_back(finding_on(
      layout, Code::kThreadCountConflict, harmless ? Severity::kInfo : Severity::kWarn, ranks,
      fmt::format("The thread counts of rank {} disagree: {}. A BLAS that reads its own variable "
                  "prefers it to OpenMP's, as NumPy's OpenBLAS and MKL do.{}",
                  rank.rank, settings_text(counts_in(rank.environment)),
                  rank.threads_from ? " Here the count came from " + *rank.threads_from + "." : ""),
      cost_of(layout, rank), "Unset the variable that is left over, or give all the same count.",
      LayoutGoal::kLargest));
}

}  // namespace assay::placement
