#include "placement/share.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "core/text.hpp"
#include "placement/cpus.hpp"
#include "placement/host_names.hpp"

namespace assay {
namespace {

struct LocalRank {
  const Rank* rank;
  Share* share;
};

using LocalRanks = std::vector<LocalRank>;

/// Gives each rank adjacent whole cores, or hardware threads if there are too few cores. With too
/// few of those, ranks share them.
void split_mask(const Host& host, const LocalRanks& locals) {
  std::vector<CpuList> pieces = placement::cores_of(host, locals[0].rank->cpus);
  if (pieces.size() < locals.size()) {
    std::vector<CpuList> singles;
    for (const CpuList& core : pieces) {
      for (const int cpu : core) singles.push_back({cpu});
    }
    pieces = singles;
  }
  for (std::size_t i = 0; i < locals.size() && !pieces.empty(); ++i) {
    const std::size_t first = i * pieces.size() / locals.size();
    const std::size_t end = std::max(first + 1, (i + 1) * pieces.size() / locals.size());
    for (std::size_t at = first; at < end; ++at)
      placement::unite(locals[i].share->cpus, pieces[at]);
  }
}

void partition_cpus(const Host& host, const LocalRanks& locals) {
  std::map<CpuList, LocalRanks> by_mask;
  for (const LocalRank& local : locals) {
    // Only `placement` records a binding. It reports a shared mask, and does not correct it.
    if (!local.rank->binding) by_mask[local.rank->cpus].push_back(local);
  }
  for (const auto& [mask, sharers] : by_mask) {
    if (sharers.size() > 1) split_mask(host, sharers);
  }
}

/// Each GPU goes to one rank that sees it: evenly, and within that to a rank on its NUMA node.
void partition_gpus(const Host& host, const LocalRanks& locals) {
  struct Claim {
    LocalRank local;
    bool far;
  };
  std::vector<std::string> order;
  std::map<std::string, std::vector<Claim>> claims;
  for (const LocalRank& local : locals) {
    if (local.rank->gpus.empty()) continue;
    const CpuList& part = local.share->cpus;
    const std::vector<int> nodes = nodes_of(host, part.empty() ? local.rank->cpus : part);
    for (const VisibleGpu& gpu : local.rank->gpus) {
      if (!claims.contains(gpu.identity)) order.push_back(gpu.identity);
      claims[gpu.identity].push_back({local, gpu.numa_node && !contains(nodes, *gpu.numa_node)});
    }
  }
  const std::size_t fair = (order.size() + locals.size() - 1) / locals.size();
  const auto cost = [&](const Claim& claim) {
    const std::size_t held = claim.local.share->gpus.size();
    return std::tuple(held >= fair, claim.far, held);
  };
  for (const std::string& identity : order) {
    const std::vector<Claim>& candidates = claims[identity];
    std::min_element(candidates.begin(), candidates.end(), [&](const Claim& a, const Claim& b) {
      return cost(a) < cost(b);
    })->local.share->gpus.push_back(identity);
  }
}

}  // namespace

std::optional<int> node_of(const Host& host, int cpu) {
  for (const NumaNode& node : host.numa_nodes) {
    if (placement::holds(node.cpus, cpu)) return node.id;
  }
  return std::nullopt;
}

std::vector<int> nodes_of(const Host& host, const CpuList& cpus) {
  std::vector<int> nodes;
  CpuList left = cpus;
  // A CPU counts for the first node that has it: memory without CPUs of its own comes later.
  for (const NumaNode& node : host.numa_nodes) {
    CpuList rest;
    rest.reserve(left.size());
    std::set_difference(left.begin(), left.end(), node.cpus.begin(), node.cpus.end(),
                        std::back_inserter(rest));
    if (rest.size() < left.size()) nodes.push_back(node.id);
    left = std::move(rest);
  }
  std::sort(nodes.begin(), nodes.end());
  return nodes;
}

std::vector<Share> partition_hosts(const std::vector<const Report*>& reports) {
  std::vector<Share> shares(reports.size());
  std::map<std::string, std::pair<const Report*, LocalRanks>> by_host;
  const std::vector<std::string> names = distinct_host_names(reports);
  for (std::size_t i = 0; i < reports.size(); ++i) {
    const Rank& rank = reports[i]->ranks.at(0);
    shares[i].host_name = names[i];
    auto& locals = by_host.try_emplace(names[i], reports[i], LocalRanks{}).first->second.second;
    shares[i].first_on_host = locals.empty();
    locals.push_back({&rank, &shares[i]});
  }
  bool refused = false;
  for (const auto& [name, layout] : by_host) {
    const auto& [first, locals] = layout;
    const Host& host = first->hosts.at(0);
    partition_cpus(host, locals);
    partition_gpus(host, locals);
    const auto& free = host.free_memory_bytes;
    for (const LocalRank& local : locals) {
      local.share->neighbours = static_cast<std::uint32_t>(locals.size());
      if (free && locals.size() > 1) local.share->memory_bytes = *free / locals.size();
    }
    const auto& plan = first->placement;
    refused |= plan && !plan->affinity_only && free && plan->rank_bytes * locals.size() > *free;
  }
  for (Share& share : shares) share.refused = refused;
  return shares;
}

}  // namespace assay
