// Rules about the placement of a host's ranks and threads, one for each finding.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "checks/placement/placement.hpp"
#include "checks/placement/remedy.hpp"
#include "checks/placement/setting_rules.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "model/findings.hpp"
#include "model/result.hpp"
#include "placement/cpus.hpp"
#include "placement/host_layout.hpp"
#include "placement/setup.hpp"
#include "placement/share.hpp"

namespace assay::placement {
namespace {

/// Threads per CPU, assuming that each thread spreads evenly over its allowed CPUs.
using Loads = std::map<int, double>;

constexpr double kFullLoad = 1.001;
/// Threads waited for a CPU for this fraction of the time.
constexpr double kBusyWaiting = 0.25;
/// This many of a program's threads, on average, waited for a CPU.
constexpr double kCompetingThreads = 0.2;
/// A single time slice can distort a shorter measurement.
constexpr double kMinReliableSeconds = 0.1;

/// A program's threads need not work at the same moments, so they compete only if they waited.
bool competes(const Rank& rank) {
  return !rank.program ||
         (!rank.threads.empty() && rank.program->waiting_over_wall.value_or(1) > kCompetingThreads);
}

/// A wrapper script may divide a mask that all ranks were started with.
CpuList claimed_by(const Rank& rank) { return rank.program ? reach_of(rank) : rank.cpus; }

void add_load(Loads& loads, const CpuList& cpus, double threads) {
  for (const int cpu : cpus) loads[cpu] += threads / static_cast<double>(cpus.size());
}

CpuList overloaded_cpus(const Loads& loads) {
  CpuList cpus;
  for (const auto& [cpu, load] : loads) {
    if (load > kFullLoad) cpus.push_back(cpu);
  }
  return cpus;
}

Loads loads_of(const Rank& rank) {
  Loads loads;
  for (const Thread& thread : rank.threads) add_load(loads, thread.allowed, 1);
  return loads;
}

std::string docker_advice(const HostLayout& layout, std::size_t cpus) {
  if (!layout.launch.container || layout.pool.size() >= cpus || cpus > layout.host.cpus) return "";
  return fmt::format(" To get more CPUs, start the container with `docker run --cpuset-cpus=0-{}`.",
                     cpus - 1);
}

void check_thread_count(const HostLayout& layout, Findings& findings) {
  const Ranks ranks = ranks_where(
      layout, [](auto& r) { return threads_to_start(r) > r.cpus.size() && competes(r); });
  if (ranks.empty()) return;
  const Rank& rank = *ranks[0];
  findings.push_back(finding_on(
      layout, Code::kThreadsExceedCpus, Severity::kWarn, ranks,
      fmt::format(
          "Rank {} has {} threads ({}) on {} ({}), of the {} in this machine.", rank.rank,
          threads_to_start(rank),
          rank.program && rank.program->own_count ? "its own choice"
                                                  : rank.threads_from.value_or("by default"),
          counted(rank.cpus.size(), "allowed CPU"), format_cpus(rank.cpus), layout.host.cpus),
      cost_of(layout, rank), "Give each thread a core." + docker_advice(layout, layout.threads),
      LayoutGoal::kKeep));
}

void check_overlap(const HostLayout& layout, Findings& findings) {
  std::map<int, int> claims;
  Loads by_mask;
  Loads by_binding;
  for (const Rank& rank : layout.report.ranks) {
    const CpuList cpus = claimed_by(rank);
    for (const int cpu : cpus) ++claims[cpu];
    // Oversubscription within a rank is another finding, so each rank adds at most 1 to a CPU.
    add_load(by_mask, cpus,
             static_cast<double>(std::min<std::size_t>(threads_to_start(rank), cpus.size())));
    for (const auto& [cpu, load] : loads_of(rank)) by_binding[cpu] += std::min(load, 1.0);
  }
  CpuList shared;
  for (const auto& [cpu, count] : claims) {
    if (count > 1) shared.push_back(cpu);
  }
  const Ranks ranks = ranks_where(layout, [&](auto& r) { return overlap(claimed_by(r), shared); });
  if (ranks.empty()) return;
  CpuList crowded = overloaded_cpus(by_mask);
  unite(crowded, overloaded_cpus(by_binding));
  if (std::ranges::none_of(ranks, [](auto* rank) { return competes(*rank); })) crowded.clear();
  findings.push_back(finding_on(
      layout, Code::kRanksOverlap, crowded.empty() ? Severity::kInfo : Severity::kWarn, {ranks[0]},
      fmt::format("Ranks {} may all run on CPU {}, {}.", numbers_of(ranks), format_cpus(shared),
                  crowded.empty() ? "which is enough for their threads, but a program that pins "
                                    "its own threads could put several on one core"
                                  : "and their threads compete for CPU " + format_cpus(crowded)),
      cost_of(layout, *ranks[0]), "Give each rank its own cores.", LayoutGoal::kKeep));
}

void check_binding(const HostLayout& layout, Findings& findings) {
  const Ranks ranks = ranks_where(layout, [](const Rank& rank) {
    return threads_to_start(rank) <= used_by(rank).size() && competes(rank) &&
           !overloaded_cpus(loads_of(rank)).empty();
  });
  if (ranks.empty()) return;
  const Rank& rank = *ranks[0];
  const Texts binding = binding_in(rank.environment);
  findings.push_back(finding_on(
      layout, Code::kThreadsShareCpu, Severity::kWarn, ranks,
      fmt::format("Rank {} may use CPU {}, but {} binds several of its threads to CPU {}.",
                  rank.rank, format_cpus(used_by(rank)),
                  binding.empty() ? "the command" : settings_text(binding),
                  format_cpus(overloaded_cpus(loads_of(rank)))),
      cost_of(layout, rank), "Give each thread a core.", LayoutGoal::kKeep));
}

void check_numa_span(const HostLayout& layout, Findings& findings) {
  const auto nodes = [&](const Rank& rank) { return nodes_of(layout.host, reach_of(rank)); };
  const Ranks ranks = ranks_where(layout, [&](auto& rank) { return nodes(rank).size() > 1; });
  if (ranks.empty()) return;
  // With fewer ranks than nodes, spanning them is the only way to use the machine.
  const bool avoidable = layout.report.ranks.size() >= nodes_of(layout.host, layout.pool).size();
  findings.push_back(finding_on(
      layout, Code::kSpansNuma, avoidable ? Severity::kWarn : Severity::kInfo, ranks,
      fmt::format("The threads of rank {} run on NUMA nodes {}, so some of them use remote memory.",
                  ranks[0]->rank, format_cpus(nodes(*ranks[0]))),
      cost_of(layout, *ranks[0]), "Keep each rank inside one NUMA node.", LayoutGoal::kByNode));
}

bool is_far(const HostLayout& layout, const Rank& rank) {
  const std::vector<int> nodes = nodes_of(layout.host, reach_of(rank));
  const std::vector<int> homes = nodes_of(layout.host, layout.pool);
  bool far = false;
  for (const VisibleGpu& gpu : rank.gpus) {
    if (!gpu.own || !gpu.numa_node) continue;
    if (contains(nodes, *gpu.numa_node)) return false;
    far |= layout.launch.launcher == Launcher::kSlurm || contains(homes, *gpu.numa_node);
  }
  return far;
}

void check_gpu_distance(const HostLayout& layout, Findings& findings) {
  const Ranks ranks = ranks_where(layout, [&](const Rank& rank) { return is_far(layout, rank); });
  if (ranks.empty()) return;
  const Rank& rank = *ranks[0];
  const VisibleGpu& gpu = *std::find_if(rank.gpus.begin(), rank.gpus.end(),
                                        [](auto& each) { return each.own && each.numa_node; });
  double own = 0;
  double best = 0;
  for (const Result& result : layout.report.results) {
    if (!result.rate || text_in(result.params, "op") != "h2d") continue;
    best = std::max(best, result.rate->value);
    if (result.rank == rank.rank && result.device == gpu.id)
      own = std::max(own, result.rate->value);
  }
  findings.push_back(finding_on(
      layout, Code::kGpuFar, Severity::kWarn, ranks,
      fmt::format("Rank {} runs on NUMA node {}, and its GPU {} is on node {}.", rank.rank,
                  format_cpus(nodes_of(layout.host, reach_of(rank))), gpu.id, *gpu.numa_node),
      own == 0 ? ""
               : fmt::format(" Measured: copies to it run at {}, x{:.2f} of the best on this host.",
                             format_rate(own, "B/s"), own / best),
      "Run each rank on the NUMA node of its GPU.", LayoutGoal::kByGpu));
}

void quota(const HostLayout& layout, Findings& findings) {
  const std::size_t running = std::min(layout.threads, layout.reached.size());
  if (!layout.host.cpu_quota || *layout.host.cpu_quota >= static_cast<double>(running)) return;
  const Rank& rank = layout.report.ranks[0];
  // A program that stays well under the quota loses nothing by it.
  double used = 0;
  for (const Rank& each : layout.report.ranks)
    used += each.program ? each.program->cpu_over_wall : 0;
  if (rank.program && used < 0.8 * *layout.host.cpu_quota) return;
  findings.push_back(
      finding_on(layout, Code::kCpuQuota, Severity::kWarn, {&rank},
                 fmt::format("The cgroup's quota is {:g} CPUs, for {}.", *layout.host.cpu_quota,
                             counted(layout.threads, "thread")),
                 cost_of(layout, rank),
                 fmt::format("Raise it with `docker run --cpus={0}` (`limits.cpu: "
                             "{0}` in Kubernetes){1}.",
                             running, *layout.host.cpu_quota < 1 ? "" : ", or start fewer threads"),
                 LayoutGoal::kInQuota));
}

void check_smt(const HostLayout& layout, Findings& findings) {
  const std::size_t running = std::min(layout.threads, layout.reached.size());
  const std::size_t cores = count_cores(layout.host, layout.reached);
  const std::size_t there = layout.launch.launcher == Launcher::kSlurm
                                ? layout.host.cores
                                : count_cores(layout.host, layout.pool);
  if (cores >= running || cores >= there) return;
  const Rank& rank = layout.report.ranks[0];
  findings.push_back(finding_on(
      layout, Code::kSmtSiblings, Severity::kWarn, {&rank},
      fmt::format("CPUs {} are the hardware threads of only {}, for {} threads, and the machine "
                  "has {} cores.",
                  format_cpus(layout.reached), counted(cores, "core"), layout.threads, there),
      cost_of(layout, rank), "Give each thread a physical core, not a hardware thread.",
      LayoutGoal::kKeep));
}

void idle(const HostLayout& layout, Findings& findings) {
  const auto all = static_cast<double>(count_cores(layout.host, layout.pool));
  const auto cores = static_cast<std::size_t>(std::min(all, layout.host.cpu_quota.value_or(all)));
  // A remainder that cannot be divided evenly among the ranks is not a fault.
  if (cores < layout.busy_cores + layout.report.ranks.size() || has_missing_ranks(layout)) return;
  const Rank& rank = layout.report.ranks[0];
  double rate = 0;
  for (const Rank& each : layout.report.ranks) {
    if (const Result* result = timed_result(layout, each)) rate += result->rate->value;
  }
  const auto busy = static_cast<double>(layout.busy_cores);
  // mpirun binds by default. A thread count or mask that the user set is taken as intended.
  const bool unasked = layout.launch.launcher == Launcher::kOpenMpi && !rank.threads_from &&
                       (!rank.program || (rank.program->threaded && !rank.program->own_count));
  findings.push_back(finding_on(
      layout, Code::kIdleCores, unasked ? Severity::kWarn : Severity::kInfo, {&rank},
      fmt::format("The threads on this host use {} of its {} cores.", layout.busy_cores, cores),
      rate == 0 ? ""
                : fmt::format(" Measured: {}. All cores together would reach about {}.",
                              format_rate(rate, "flop/s"),
                              format_rate(rate / busy * static_cast<double>(cores), "flop/s")),
      "Divide all cores among the ranks.", LayoutGoal::kFill));
}

void check_slurm_request(const HostLayout& layout, Findings& findings) {
  const Ranks ranks = ranks_where(layout, [&](const Rank& rank) {
    const auto asked = count_in(rank, "SLURM_CPUS_PER_TASK");
    // Slurm hands out whole cores, and a batch script has all its tasks' CPUs.
    return asked && (rank.cpus.size() < *asked || (layout.launch.launcher == Launcher::kSlurm &&
                                                   count_cores(layout.host, rank.cpus) > *asked));
  });
  if (ranks.empty()) return;
  const Rank& rank = *ranks[0];
  findings.push_back(finding_on(
      layout, Code::kSlurmMismatch, Severity::kWarn, ranks,
      fmt::format("The job requested --cpus-per-task={}, but rank {} may use {} ({}).",
                  *count_in(rank, "SLURM_CPUS_PER_TASK"), rank.rank,
                  counted(rank.cpus.size(), "CPU"), format_cpus(rank.cpus)),
      cost_of(layout, rank),
      "Some versions of srun do not inherit that option from sbatch, and mpirun never does.",
      LayoutGoal::kAsRequested));
}

/// Reported only if no earlier warning explains the waiting.
void busy(const HostLayout& layout, Findings& findings) {
  const bool crowded = std::any_of(findings.begin(), findings.end(), [](const Finding& each) {
    return each.severity == Severity::kWarn;
  });
  const auto waiting = [&](const Rank& rank) {
    if (rank.program) return rank.program->waiting_over_wall.value_or(0) / threads_to_start(rank);
    const Result* result = timed_result(layout, rank);
    if (result == nullptr || metric_of(*result, Metric::kTotalSeconds) < kMinReliableSeconds)
      return 0.0;
    return metric_of(*result, Metric::kWaitingOverWall).value_or(0) / threads_to_start(rank);
  };
  const Ranks ranks = ranks_where(layout, [&](auto& rank) { return waiting(rank) > kBusyWaiting; });
  if (crowded || ranks.empty()) return;
  Finding& finding = findings.emplace_back(
      finding_on(layout, Code::kCpusBusy, Severity::kWarn, ranks,
                 fmt::format("The threads of rank {} waited {} of the time for CPU {}, which other "
                             "processes were using.",
                             ranks[0]->rank, format_percent(waiting(*ranks[0])),
                             format_cpus(reach_of(*ranks[0]))),
                 cost_of(layout, *ranks[0]), "", LayoutGoal::kKeep));
  finding.remedy =
      "Find those processes with `top`, or reserve the whole node with `srun --exclusive`.";
  finding.command.reset();
}

void memory(const HostLayout& layout, Findings& findings) {
  const Placement& plan = *layout.report.placement;
  const std::uint64_t planned = layout.host.planned_bytes.value_or(0);
  const std::uint64_t free = layout.host.free_memory_bytes.value_or(planned);
  if (plan.affinity_only || planned <= free) return;
  // A tenth is left for the libraries, and for what others allocate meanwhile.
  const double scale = std::sqrt(0.9 * static_cast<double>(free) / static_cast<double>(planned));
  findings.push_back(
      {name_of(Code::kNoMemory), Severity::kError, layout.host.name, std::nullopt,
       fmt::format("With {}, this host needs {}, but only {} is free. Nothing was allocated.",
                   counted(layout.report.ranks.size(), "rank"),
                   format_bytes(static_cast<double>(planned)),
                   format_bytes(static_cast<double>(free))),
       fmt::format("Use --n {:.0f} or less, or fewer ranks on each host.",
                   std::floor(scale * static_cast<double>(plan.n)))});
}

}  // namespace

std::vector<Finding> findings_of(const Report& report) {
  Findings findings;
  const auto described = [](const Rank& rank) { return rank.threads_asked && !rank.cpus.empty(); };
  if (!report.placement || report.hosts.empty() || report.ranks.empty() ||
      !std::all_of(report.ranks.begin(), report.ranks.end(), described)) {
    return findings;
  }
  const HostLayout layout(report);
  check_coverage(layout, findings);
  if (!any_thread_worked(layout)) {
    for (const auto rule : {check_overlap, check_slurm_request, check_counts})
      rule(layout, findings);
    return findings;
  }
  // `busy` defers to the rules before it.
  for (const auto rule :
       {check_thread_count, check_overlap, check_binding, quota, busy, check_smt, check_numa_span,
        check_gpu_distance, check_slurm_request, check_counts, idle, memory}) {
    rule(layout, findings);
  }
  return findings;
}

}  // namespace assay::placement
