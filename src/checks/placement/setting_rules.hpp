// Rules about the user's variables, and about how much of a watched program was seen.
#pragma once

#include "checks/placement/remedy.hpp"

namespace assay::placement {

/// False only for a watched program that did no work to speak of.
bool any_thread_worked(const HostLayout& layout);
/// Whether the launcher started more ranks here than were watched.
bool has_missing_ranks(const HostLayout& layout);

void check_coverage(const HostLayout& layout, Findings& findings);
void check_counts(const HostLayout& layout, Findings& findings);

}  // namespace assay::placement
