// What the rules of `placement` share: a finding with its measured cost and its launch command.
#pragma once

#include <functional>

#include "checks/placement/launch_plan.hpp"
#include "model/findings.hpp"

namespace assay::placement {

using Findings = std::vector<Finding>;
using Ranks = std::vector<const Rank*>;

Ranks ranks_where(const HostLayout& layout, const std::function<bool(const Rank&)>& wanted);
/// "0-3,8".
std::string numbers_of(const Ranks& ranks);
/// "OMP_NUM_THREADS=2 OMP_PLACES=cores".
std::string settings_text(const Texts& variables);

/// Null if the rank has none.
const Result* timed_result(const HostLayout& layout, const Rank& rank);
/// A sentence with a space before it, or nothing if the rank was not measured.
std::string cost_of(const HostLayout& layout, const Rank& rank);

/// `evidence` and `cost` are about the first of the ranks.
Finding finding_on(const HostLayout& layout, Code code, Severity severity, const Ranks& ranks,
                   const std::string& evidence, const std::string& cost, const std::string& advice,
                   LayoutGoal goal);

}  // namespace assay::placement
