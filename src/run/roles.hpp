// How a rank's share of its host, and `assay placement`, change a run. Pure functions.
#pragma once

#include "run/communicator.hpp"
#include "run/schedule.hpp"

namespace assay {

/// Records the share in the rank's report, leaves out what other ranks have, and fits the common
/// assignment to it.
void take_share(const Share& share, Report& report, Assignment& common,
                std::vector<Target>& targets);

/// `schedule`, for any task but links. `targets` are this rank's.
std::vector<Wave> waves_for(const Assignment& common, const std::vector<Target>& targets,
                            const Rank& rank);

/// One worker drives all GPUs of a back end. `targets` are all that the host's first rank sees.
std::vector<Wave> link_waves(const Assignment& common, const std::vector<Target>& targets);

/// Adds the products of `--engine all` through PyTorch, for those `engines` whose devices the waves
/// have.
void add_torch_waves(const std::vector<Target>& engines, std::vector<Wave>& waves);

Stage stage_of(const Wave& wave);

}  // namespace assay
