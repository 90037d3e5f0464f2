// A machine's present state, from all of its reports.
#pragma once

#include "fleet/machines.hpp"

namespace assay {

struct MergedMachine {
  Node node;
  Standing standing;  // with its age and the reports that count
};

/// For the same test the newer result counts, but a failure stays until it is cleared. Reports that
/// add nothing are counted in `counts.superseded`.
MergedMachine merge_reports(MachineReports reports, const Ages& ages, Fleet& counts);

}  // namespace assay
