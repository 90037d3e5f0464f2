// A site's own severities: --fail-on and --ignore.
#pragma once

#include <assay/report.hpp>

namespace assay {

/// Gives the findings the severities that the report's `fail_on` and `ignore` ask for. If that
/// changes any, the verdict and a fleet's bad hosts follow. Results keep their status.
void apply_policy(Report& report);

/// Adds the plan's lists to the report's, and applies them. For a code in both, the plan's holds.
Report with_policy(Report report, const Plan& plan);

}  // namespace assay
