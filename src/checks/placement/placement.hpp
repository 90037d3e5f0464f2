#pragma once

#include "measure/context.hpp"
#include "placement/host_layout.hpp"

namespace assay {

Cases cases_of(CheckContext& context, const PlacementTask& task);

}  // namespace assay

namespace assay::placement {

/// The placement findings of a report of one host.
std::vector<Finding> findings_of(const Report& report);

}  // namespace assay::placement
