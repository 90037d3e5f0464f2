// Turns a good host's report into an --expect file.
#pragma once

#include <assay/report.hpp>
#include <string>

namespace assay {

/// A rate under a user's minimum fails, so this is as wide as that of the built-in minimums.
inline constexpr double kDefaultMargin = 0.25;

/// The host's GPU and port counts, and its rates less the margin, which is a share of 1. Throws
/// PlanError unless the report is of one host that passed, or only had warnings.
std::string expect_file_from(const Report& report, double margin);

}  // namespace assay
