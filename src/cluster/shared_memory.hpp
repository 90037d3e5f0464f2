#pragma once

#include <optional>
#include <string>

namespace assay::cluster {

/// What is wrong with /dev/shm, if it is too small or too full for MPI. MPI itself does not say so:
/// it aborts the job, or dies of SIGBUS later.
std::optional<std::string> shared_memory_shortage();

}  // namespace assay::cluster
