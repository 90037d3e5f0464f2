// From results to findings and a verdict. It reads nothing but the report.
#pragma once

#include <assay/report.hpp>

namespace assay {

/// The report with its findings, worst first, and its verdict. A passing result that a finding
/// is about takes that finding's severity as its status.
Report diagnose(Report report);

/// A run that is still going, or that was killed, gets the finding `not-ended` and cannot pass.
void require_ended(Report& report);

}  // namespace assay
