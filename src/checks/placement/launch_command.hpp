#pragma once

#include <string>

#include "checks/placement/launch_plan.hpp"

namespace assay::placement {

/// The report's command again, with the options that make its launcher follow the plan. Empty for
/// a launcher that this release does not know.
std::string launch_command(const HostLayout& layout, const LaunchPlan& plan, LayoutGoal goal);

}  // namespace assay::placement
