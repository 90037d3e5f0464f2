// This rank's side of the rounds in which links are measured.
#pragma once

#include "cluster/exchange.hpp"

namespace assay::cluster {

/// Does each step that rank 0 gives it. Adds the results to this rank's report, and sends each on.
void measure_rank_links(Exchange& exchange, const Plan& plan, const Share& share, Report& report);

}  // namespace assay::cluster
