// A good layout of a host's ranks, whichever launcher is to make it.
#pragma once

#include <optional>

#include "placement/host_layout.hpp"

namespace assay::placement {

enum class LayoutGoal {
  kKeep,         // the requested thread count, as far as it fits
  kLargest,      // likewise, but the largest count that any variable asks for
  kInQuota,      // likewise, and no more threads than the cgroup's quota keeps running
  kAsRequested,  // likewise, on at least Slurm's --cpus-per-task
  kFill,         // all cores
  kByNode,       // each rank inside one NUMA node
  kByGpu         // each rank on its GPU's node
};

struct LaunchPlan {
  std::size_t hosts = 1, ranks = 1;    // ranks on each host
  std::size_t cores = 1, threads = 1;  // for each rank
  std::size_t nodes = 1;               // NUMA nodes that the ranks divide among evenly, or 1
  std::vector<CpuList> masks{};  // one for each rank, if no launcher option can express the layout
};

/// Absent if no launch can reach the goal.
std::optional<LaunchPlan> plan_launch(const HostLayout& layout, LayoutGoal goal);

}  // namespace assay::placement
