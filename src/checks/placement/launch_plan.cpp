#include "checks/placement/launch_plan.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "placement/cpus.hpp"
#include "placement/setup.hpp"
#include "placement/share.hpp"

namespace assay::placement {
namespace {

using CoresByNode = std::map<int, std::vector<CpuList>>;

CoresByNode cores_by_node(const Host& host, const CpuList& cpus) {
  CoresByNode nodes;
  for (CpuList& core : cores_of(host, cpus)) {
    nodes[node_of(host, core[0]).value_or(0)].push_back(std::move(core));
  }
  return nodes;
}

CpuList take_cores(std::vector<CpuList>& cores, std::size_t count) {
  CpuList cpus;
  for (; count > 0 && !cores.empty(); --count) {
    unite(cpus, cores.front());
    cores.erase(cores.begin());
  }
  return cpus;
}

/// Gives each rank cores of its home node, as many as the most crowded node has for each.
bool place_on(const std::vector<int>& homes, CoresByNode nodes, LaunchPlan& plan) {
  for (const int home : homes)
    plan.cores = std::min(plan.cores, nodes[home].size() / std::ranges::count(homes, home));
  plan.ranks = homes.size();
  for (const int home : homes) plan.masks.push_back(take_cores(nodes[home], plan.cores));
  return plan.cores > 0;
}

std::vector<int> homes_by_gpu(const HostLayout& layout, const CoresByNode& nodes) {
  std::vector<int> homes;
  for (const Rank& rank : layout.report.ranks) {
    int& home = homes.emplace_back(node_of(layout.host, rank.cpus.at(0)).value_or(0));
    for (const VisibleGpu& gpu : rank.gpus) {
      if (gpu.own && gpu.numa_node && nodes.contains(*gpu.numa_node)) home = *gpu.numa_node;
    }
  }
  return homes;
}

/// Each rank in turn goes to the node that then has the most cores for each of its ranks.
std::vector<int> even_homes(const CoresByNode& nodes, std::size_t ranks) {
  std::vector<int> homes;
  const auto room = [&](const auto& node) {
    return static_cast<double>(node.second.size()) /
           static_cast<double>(std::ranges::count(homes, node.first) + 1);
  };
  while (homes.size() < ranks) homes.push_back(std::ranges::max_element(nodes, {}, room)->first);
  std::ranges::sort(homes);
  return homes;
}

/// Slurm gives its tasks one block of cores after another, so only a block that divides a node's
/// cores never lies across two nodes.
std::size_t block_within_node(std::size_t node_cores, std::size_t wanted, std::size_t most) {
  std::size_t block = 1;
  for (std::size_t size = 2; size <= most && block < wanted; ++size) {
    if (node_cores % size == 0) block = size;
  }
  return block;
}

std::size_t threads_wanted(const HostLayout& layout, LayoutGoal goal, std::size_t ranks) {
  const Rank& rank = layout.report.ranks[0];
  if (goal == LayoutGoal::kFill) return SIZE_MAX;
  if (goal == LayoutGoal::kLargest) {
    std::size_t largest = 1;
    for (const char* name : kCountVariables)
      largest = std::max<std::size_t>(largest, count_in(rank, name).value_or(1));
    return largest;
  }
  if (rank.program && rank.program->own_count) return threads_to_start(rank);
  if (rank.threads_from) return std::max(rank.threads_asked.value_or(1), 1U);
  if (layout.launch.launcher != Launcher::kSlurm) return SIZE_MAX;
  return count_in(rank, "SLURM_CPUS_PER_TASK")
      .value_or(std::max<std::size_t>(1, layout.pool.size() / ranks));
}

/// The fewest cores of the pool that surely have this many CPUs.
std::size_t cores_for(const Host& host, const CpuList& pool, std::size_t cpus) {
  const std::size_t least = std::ranges::min(cores_of(host, pool), {}, &CpuList::size).size();
  return (cpus + least - 1) / least;
}

/// Whether the launcher's own options can give the ranks their cores.
bool has_options_for(const HostLayout& layout, const LaunchPlan& plan) {
  switch (layout.launch.launcher) {
    case Launcher::kOpenMpi:
    case Launcher::kSlurm: return true;
    // Hydra fills cores in order, so ranks that take less than their part could straddle two nodes.
    case Launcher::kMpich: return plan.nodes == 1;
    // Intel MPI counts hardware threads.
    case Launcher::kIntelMpi:
      return plan.nodes == 1 && layout.pool.size() == layout.host.cpus &&
             layout.host.cpus % std::max(layout.host.cores, 1U) == 0;
    default: return false;
  }
}

}  // namespace

std::optional<LaunchPlan> plan_launch(const HostLayout& layout, LayoutGoal goal) {
  const Host& host = layout.host;
  const bool alone = layout.launch.launcher == Launcher::kNone;
  const bool slurm = layout.launch.launcher == Launcher::kSlurm;
  // Slurm can be asked for more of the node than the job has now.
  CpuList pool = layout.pool;
  if (slurm && goal != LayoutGoal::kFill) {
    for (const CpuList& core : host.core_cpus) unite(pool, core);
  }
  const CoresByNode nodes = cores_by_node(host, pool);
  if (nodes.empty() || (goal == LayoutGoal::kInQuota && host.cpu_quota < 1.0)) return std::nullopt;
  const std::size_t all = count_cores(host, pool);
  const auto cores = static_cast<std::size_t>(
      std::clamp(host.cpu_quota.value_or(INFINITY), 1.0, static_cast<double>(all)));

  const std::size_t here = layout.launch.local_ranks.value_or(layout.report.ranks.size());
  LaunchPlan plan{(layout.launch.ranks + here - 1) / std::max<std::size_t>(here, 1), here};
  if (!alone && goal == LayoutGoal::kByNode)
    plan.ranks = (plan.ranks + nodes.size() - 1) / nodes.size() * nodes.size();
  // srun sets SLURM_CPUS_PER_TASK anew. Under another launcher it stays, and the ranks must fit it.
  const std::size_t least =
      goal != LayoutGoal::kAsRequested || slurm
          ? 1
          : cores_for(host, pool,
                      count_in(layout.report.ranks[0], "SLURM_CPUS_PER_TASK").value_or(1));
  plan.ranks = std::min({plan.ranks, cores, all / least});
  if (plan.ranks == 0) return std::nullopt;
  plan.threads = std::min(threads_wanted(layout, goal, plan.ranks), cores / plan.ranks);
  plan.cores = std::max(plan.threads, least);
  const std::size_t node_cores = nodes.begin()->second.size();
  const auto is_like_first = [&](const auto& node) { return node.second.size() == node_cores; };
  if (plan.ranks % nodes.size() == 0 && std::ranges::all_of(nodes, is_like_first))
    plan.nodes = nodes.size();

  if (goal == LayoutGoal::kByGpu) {
    if (!place_on(homes_by_gpu(layout, nodes), nodes, plan)) return std::nullopt;
  } else if (goal == LayoutGoal::kByNode && slurm) {
    plan.cores = block_within_node(node_cores, plan.cores, all / plan.ranks);
  } else if (plan.nodes > 1 ? !has_options_for(layout, plan) : goal == LayoutGoal::kByNode) {
    place_on(even_homes(nodes, plan.ranks), nodes, plan);
  } else if (!has_options_for(layout, plan)) {
    std::vector<CpuList> free = cores_of(host, pool);
    while (plan.masks.size() < plan.ranks) plan.masks.push_back(take_cores(free, plan.cores));
  }
  plan.threads = std::min(plan.threads, plan.cores);
  return plan;
}

}  // namespace assay::placement
