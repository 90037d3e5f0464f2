#include "run/schedule.hpp"

#include <algorithm>

#include "checks/memory/memory.hpp"

namespace assay {
namespace {

constexpr std::size_t kMostPairsInCheck = kMostNodesInFullMatrix * kMostNodesInFullMatrix;

std::vector<NodePair> node_pairs(const Host& host, const Rank& rank) {
  std::vector<NodePair> pairs;
  for (const NumaNode& from : host.numa_nodes) {
    const auto cpus = rank.numa.find(std::to_string(from.id));
    for (const NumaNode& to : host.numa_nodes) {
      if (cpus != rank.numa.end() && to.memory_bytes > 0)
        pairs.push_back({from.id, to.id, cpus->second});
    }
  }
  return pairs;
}

/// Each node's own memory, and from the first node every distance. If these are still too many,
/// they are thinned evenly.
std::vector<NodePair> some_of(std::vector<NodePair> pairs) {
  if (pairs.size() <= kMostPairsInCheck) return pairs;
  const int first = pairs[0].cpu_node;
  std::erase_if(pairs, [&](const NodePair& each) {
    return each.cpu_node != first && each.cpu_node != each.memory_node;
  });
  std::vector<NodePair> kept(std::min(pairs.size(), kMostPairsInCheck));
  for (std::size_t i = 0; i < kept.size(); ++i) kept[i] = pairs[i * pairs.size() / kept.size()];
  return kept;
}

void add_node_pairs(std::vector<Wave>& waves, Assignment common, const Rank& rank) {
  std::vector<NodePair> pairs = node_pairs(common.host, rank);
  if (task_in<CheckTask>(common.plan) != nullptr) pairs = some_of(pairs);
  // A container may forbid binding memory, which costs the NUMA matrix and no more.
  common.essential = common.plan.tasks.empty();
  common.plan.tasks = {NumaTask{}};
  for (const NodePair& pair : pairs) {
    Assignment assignment = common;
    assignment.nodes = pair;
    assignment.threads = std::min(common.threads, static_cast<std::uint32_t>(pair.cpus.size()));
    // Its CPUs reach only their share of the caches.
    const std::size_t all = std::max(rank.cpus.size(), pair.cpus.size());
    for (Cache& cache : assignment.host.caches)
      cache.count = static_cast<std::uint32_t>((cache.count * pair.cpus.size() + all - 1) / all);
    waves.push_back({assignment});
  }
}

}  // namespace

std::vector<Wave> schedule(const Assignment& common, const std::vector<Target>& targets,
                           const Rank& rank) {
  const bool burns = has_job(common.plan, JobKind::kSustained);
  std::vector<Wave> waves(1);
  for (const Target& target : targets) {
    Assignment assignment = common;
    assignment.target = target;
    std::erase_if(assignment.plan.tasks,
                  [](auto& task) { return std::holds_alternative<NumaTask>(task); });
    if (!assignment.plan.tasks.empty()) {
      (burns || target.device.gpu ? waves.front() : waves.emplace_back()).push_back(assignment);
    }
    if (target.device.backend == "cpu" && wants_numa(common.plan, common.host)) {
      add_node_pairs(waves, assignment, rank);
    }
  }
  Wave& together = waves.front();
  const auto on_host = [](const Assignment& each) {
    return each.target.has(ASSAY_DEVICE_HOST_MEMORY);
  };
  const auto host_devices =
      static_cast<std::uint32_t>(std::count_if(together.begin(), together.end(), on_host));
  for (Assignment& each : together) {
    each.memory_users = on_host(each) ? host_devices : static_cast<std::uint32_t>(together.size());
  }
  std::erase_if(waves, [](const Wave& wave) { return wave.empty(); });
  return waves;
}

}  // namespace assay
