// The launch line that seats a host's ranks well.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/format.hpp"
#include "core/text.hpp"
#include "placement/cpus.hpp"
#include "placement/setup.hpp"
#include "placement/share.hpp"
#include "placement/site.hpp"

namespace assay::placement {
namespace {

struct Layout {
  std::size_t hosts, ranks, cores;  // ranks on each host, and cores for each rank
  std::size_t nodes;                // NUMA nodes that the ranks divide among evenly, or 1
  std::vector<CpuList> masks;       // one for each rank, where no launcher's flag can say it
};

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

/// Leaves the layout alone if some GPU's node has too few cores for its ranks.
void seat_by_gpu(const Site& site, CoresByNode nodes, Layout& layout) {
  std::vector<int> homes;
  for (const Rank& rank : site.report.ranks) {
    int& home = homes.emplace_back(node_of(site.host, rank.cpus.at(0)).value_or(0));
    for (const VisibleGpu& gpu : rank.gpus) {
      if (gpu.own && gpu.numa_node) home = *gpu.numa_node;
    }
  }
  std::size_t cores = layout.cores;
  for (const int home : homes) {
    cores = std::min(cores, nodes[home].size() / std::count(homes.begin(), homes.end(), home));
  }
  if (cores == 0) return;
  layout = {layout.hosts, homes.size(), cores, 1};
  for (const int home : homes) layout.masks.push_back(take_cores(nodes[home], cores));
}

Layout layout_for(const Site& site, Aim aim) {
  const std::vector<Rank>& ranks = site.report.ranks;
  const bool alone = site.launch.launcher == Launcher::kNone;
  const bool asked = ranks[0].threads_from && aim != Aim::kFill;
  // Slurm can be asked for more of the node than the job has now.
  CpuList pool = site.pool;
  if (site.launch.launcher == Launcher::kSlurm && aim != Aim::kFill) {
    for (const CpuList& core : site.host.core_cpus) unite(pool, core);
  }
  const std::size_t nodes = std::max<std::size_t>(nodes_of(site.host, pool).size(), 1);
  std::vector<CpuList> all = alone ? cores_of(site.host, pool) : std::vector<CpuList>{};
  if (aim == Aim::kByNode && !all.empty()) all = cores_by_node(site.host, pool).begin()->second;
  const auto most = static_cast<double>(alone ? all.size() : count_cores(site.host, pool));
  const auto cores =
      static_cast<std::size_t>(std::max(1.0, std::min(most, site.host.cpu_quota.value_or(most))));

  Layout layout{(site.launch.ranks + ranks.size() - 1) / ranks.size(), ranks.size(), 1, 1};
  if (!alone && aim == Aim::kByNode) layout.ranks = (layout.ranks + nodes - 1) / nodes * nodes;
  layout.ranks = std::min(layout.ranks, cores);
  if (layout.ranks % nodes == 0) layout.nodes = nodes;
  std::size_t wanted = asked ? ranks[0].threads_asked.value_or(1) : cores;
  if (site.launch.launcher == Launcher::kSlurm && !asked && aim != Aim::kFill) {
    wanted = count_in(ranks[0], "SLURM_CPUS_PER_TASK")
                 .value_or(std::max<std::size_t>(1, site.pool.size() / layout.ranks));
  }
  layout.cores = std::min(wanted, cores / layout.ranks);
  if (aim == Aim::kByGpu) seat_by_gpu(site, cores_by_node(site.host, pool), layout);
  if (alone && layout.masks.empty()) layout.masks = {take_cores(all, layout.cores)};
  return layout;
}

/// `env` after the launcher's flags reaches the ranks on every host, under every launcher.
std::string program_for(const Site& site, const Layout& layout) {
  const Texts& set = site.report.ranks[0].environment;
  std::string line = "env";
  for (const char* name : {"GOMP_CPU_AFFINITY", "KMP_AFFINITY", "OMP_THREAD_LIMIT"}) {
    if (set.contains(name)) line += fmt::format(" -u {}", name);
  }
  for (const char* name : kCountVariables) {
    if (name == kCountVariables[0] || set.contains(name))
      line += fmt::format(" {}={}", name, layout.cores);
  }
  line += " OMP_PROC_BIND=close OMP_PLACES=cores";
  const std::vector<std::string>& words = site.report.command;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i] == "--threads") {
      ++i;
    } else if (!words[i].starts_with("--threads=")) {
      line += " " + shell_word(words[i]);
    }
  }
  return line;
}

std::string by_mask(const Layout& layout, const char* local_rank, const std::string& program) {
  return "sh -c " + shell_word(fmt::format("set -- {}; shift ${}; exec taskset -c $1 {}",
                                           join(texts_of(layout.masks, format_cpus), " "),
                                           local_rank, program));
}

std::string open_mpi_line(const Site& site, const Layout& layout, const std::string& program) {
  const std::string start =
      fmt::format("mpirun{} -np {}", site.launch.root ? " --allow-run-as-root" : "",
                  layout.hosts * layout.ranks);
  if (!layout.masks.empty()) {
    return fmt::format("{} --map-by ppr:{}:node --bind-to none {}", start, layout.ranks,
                       by_mask(layout, "OMPI_COMM_WORLD_LOCAL_RANK", program));
  }
  return fmt::format("{} --map-by ppr:{}:{}:PE={} --bind-to core {}", start,
                     layout.ranks / layout.nodes, layout.nodes > 1 ? "numa" : "node", layout.cores,
                     program);
}

std::string mpich_line(const Layout& layout, const std::string& program) {
  const std::string start =
      fmt::format("mpiexec.hydra -n {} -ppn {}", layout.hosts * layout.ranks, layout.ranks);
  if (!layout.masks.empty())
    return start + " -bind-to none " + by_mask(layout, "MPI_LOCALRANKID", program);
  return fmt::format("{} -bind-to core:{} {}", start, layout.cores, program);
}

std::string slurm_line(const Site& site, const Layout& layout, Aim aim,
                       const std::string& program) {
  // srun refuses --hint together with --cpu-bind, and the hint binds too.
  return fmt::format("srun --nodes={} --ntasks-per-node={} --cpus-per-task={} {}{}{} {}",
                     layout.hosts, layout.ranks, layout.cores,
                     site.host.cpus > site.host.cores ? "--hint=nomultithread" : "--cpu-bind=cores",
                     layout.nodes > 1 ? " --distribution=block:block" : "",
                     aim == Aim::kByGpu ? " --gpu-bind=closest" : "", program);
}

}  // namespace

std::string cure(const Site& site, Aim aim) {
  Layout layout = layout_for(site, aim);
  const Launcher launcher = site.launch.launcher;
  // Hydra fills cores in order, so ranks that take less than their part could straddle two nodes.
  if (launcher == Launcher::kMpich && layout.nodes > 1 && layout.masks.empty()) {
    for (auto& [node, cores] : cores_by_node(site.host, site.pool)) {
      for (std::size_t i = 0; i < layout.ranks / layout.nodes; ++i)
        layout.masks.push_back(take_cores(cores, layout.cores));
    }
    if (contains(layout.masks, CpuList{})) layout.masks.clear();
  }
  const std::string program = program_for(site, layout);
  if (launcher == Launcher::kOpenMpi) return open_mpi_line(site, layout, program);
  if (launcher == Launcher::kMpich) return mpich_line(layout, program);
  if (launcher == Launcher::kSlurm) return slurm_line(site, layout, aim, program);
  return fmt::format("taskset -c {} {}", format_cpus(layout.masks[0]), program);
}

}  // namespace assay::placement
