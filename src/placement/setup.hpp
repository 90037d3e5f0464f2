// What `placement` decides before anything runs.
#pragma once

#include <array>
#include <assay/report.hpp>

#include "host/files.hpp"

namespace assay::placement {

/// In the order in which they decide the thread count, where no library does.
inline constexpr std::array kCountVariables{"OMP_NUM_THREADS", "MKL_NUM_THREADS",
                                            "OPENBLAS_NUM_THREADS", "GOTO_NUM_THREADS",
                                            "BLIS_NUM_THREADS"};
inline constexpr std::array kBindingVariables{"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY",
                                              "KMP_AFFINITY"};

/// The CPU plug-in lists this among its libraries, as "OpenMP", "pthreads", "none" or "unknown".
inline constexpr const char* kBlasThreading = "BLAS threading";

/// The count in one of the rank's recorded variables, if it holds one.
std::optional<std::uint32_t> count_in(const Rank& rank, const std::string& variable);

/// Records the rank's variables, and the thread count and binding that they give the host's BLAS.
/// Without one, they are what OpenMP would give the user's own program.
void describe_threading(Rank& rank, const Plan& plan, const Texts& variables,
                        const Host& host = {});
/// How many of the rank's threads work at once.
std::uint32_t threads_to_start(const Rank& rank);
/// Those of the variables that bind threads, and those that count them.
Texts binding_in(const Texts& variables);
Texts counts_in(const Texts& variables);
/// The variables that give a worker the rank's threads and binding.
Texts worker_variables(const Rank& rank);

Placement memory_plan(const PlacementTask& task, int ranks);

VisibleGpu visible_gpu(const Device& device, const Path& root);

}  // namespace assay::placement
