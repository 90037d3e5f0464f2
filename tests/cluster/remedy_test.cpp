// Every printed launch command must clear its finding. Real launchers show that on this machine;
// here a model of each follows the command on larger ones.
#include <gmock/gmock.h>

#include <random>
#include <regex>

#include "core/format.hpp"
#include "core/text.hpp"
#include "diagnose/diagnose.hpp"
#include "model/names.hpp"
#include "placement/share.hpp"
#include "simulation/job.hpp"
#include "support/process.hpp"

namespace assay::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

/// How a job on one host is started.
struct Start {
  Launcher launcher;
  std::vector<CpuList> masks;
  Texts variables;
};

/// `machine` is one rank's report, with the host and the GPUs.
Report outcome_of(const Report& machine, const Start& start) {
  std::vector<Report> own(start.masks.size(), machine);
  std::vector<const Report*> reports;
  for (std::size_t i = 0; i < own.size(); ++i) {
    own[i].ranks = {{.rank = static_cast<int>(i),
                     .host = "n1",
                     .cpus = start.masks[i],
                     .gpus = machine.ranks[0].gpus}};
    placement::describe_threading(own[i].ranks[0], {}, start.variables);
    reports.push_back(&own[i]);
  }
  const std::vector<Share> shares = partition_hosts(reports);
  Report job = machine;
  job.launch = Launch{start.launcher, static_cast<int>(own.size())};
  job.placement->affinity_only = true;
  job.measuring = false;
  job.ranks.clear();
  for (std::size_t i = 0; i < own.size(); ++i) {
    Rank& rank = job.ranks.emplace_back(own[i].ranks[0]);
    for (VisibleGpu& gpu : rank.gpus) gpu.own = contains(shares[i].gpus, gpu.identity);
    const std::vector<CpuList> cores = placement::cores_of(job.hosts[0], rank.cpus);
    const auto bind = start.variables.find("OMP_PROC_BIND");
    for (std::size_t thread = 0; thread < placement::threads_to_start(rank); ++thread) {
      rank.threads.push_back({bind == start.variables.end() ? rank.cpus
                              : bind->second == "master"    ? cores[0]
                                                            : cores[thread % cores.size()]});
    }
  }
  return diagnose(job);
}

std::string matched(const std::string& text, const char* pattern) {
  static std::map<std::string, std::regex> compiled;
  std::smatch match;
  return std::regex_search(text, match, compiled.try_emplace(pattern, pattern).first->second)
             ? match.str(1)
             : "";
}

/// The masks of a command that lists them.
std::vector<CpuList> masks_listed_in(const std::string& command) {
  std::vector<CpuList> masks;
  for (const char* pattern : {"set -- ([^;]*);", "^taskset -c (\\S+)"}) {
    for (const std::string& list : split(matched(command, pattern), ' '))
      masks.push_back(cpus_in(list));
  }
  for (const std::string& digits : split(matched(command, "DOMAIN='\\[(.*)\\]'"), ',')) {
    CpuList& mask = masks.emplace_back();
    for (int cpu = 0; cpu < 64; ++cpu) {
      if ((std::stoull(digits, nullptr, 16) >> cpu & 1) != 0) mask.push_back(cpu);
    }
  }
  return masks;
}

/// Launchers give each rank the next cores, of the host or of one NUMA node.
std::vector<CpuList> masks_by_options(const Host& host, const std::string& command) {
  std::size_t cores = std::stoul(matched(command, "(?:PE=|core:|DOMAIN=|--cpus-per-task=)(\\d+)"));
  if (command.starts_with("I_MPI")) cores /= host.cpus / host.cores;
  const std::size_t ranks = std::stoul(matched(command, "(?:ppr:|-ppn |per-node=)(\\d+)"));
  std::vector<CpuList> areas{host.usable_cpus};
  if (command.find(":numa:") != std::string::npos) {
    areas.clear();
    for (const NumaNode& node : host.numa_nodes) {
      if (placement::overlap(node.cpus, host.usable_cpus))
        areas.push_back(placement::common(node.cpus, host.usable_cpus));
    }
  }
  std::vector<CpuList> masks;
  for (const CpuList& area : areas) {
    const std::vector<CpuList> free = placement::cores_of(host, area);
    for (std::size_t i = 0; i < ranks * cores; ++i) {
      if (i % cores == 0) masks.emplace_back();
      const bool one_each = command.find("nomultithread") != std::string::npos;
      placement::unite(masks.back(), one_each ? CpuList{free.at(i)[0]} : free.at(i));
    }
  }
  return masks;
}

Start following(const Host& host, Start start, const std::string& command) {
  start.masks = masks_listed_in(command);
  if (start.masks.empty()) start.masks = masks_by_options(host, command);
  const std::vector<std::string> words = split(matched(command, " env (.*) assay"), ' ');
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i] == "-u") {
      start.variables.erase(words.at(++i));
    } else {
      start.variables[split(words[i], '=').at(0)] = split(words[i], '=').at(1);
    }
  }
  if (start.launcher == Launcher::kSlurm)
    start.variables["SLURM_CPUS_PER_TASK"] = matched(command, "--cpus-per-task=(\\d+)");
  return start;
}

std::pair<Report, Start> random_job(std::mt19937& random, const std::vector<Report>& machines) {
  const auto below = [&](std::size_t count) { return random() % count; };
  Report machine = machines[below(machines.size())];
  Host& host = machine.hosts[0];
  Start start{all_of<Launcher>()[below(all_of<Launcher>().size())]};
  const bool slurm = start.launcher == Launcher::kSlurm;
  // A cpuset that leaves the NUMA nodes unequal.
  if (!slurm && below(4) == 0) host.usable_cpus.resize(host.cpus - 1 - below(3));
  if (below(5) == 0) host.cpu_quota = 0.5 * static_cast<double>(1 + below(12));
  // The model has no --gpu-bind.
  if (!slurm && below(3) == 0) {
    for (const NumaNode& node : host.numa_nodes)
      machine.ranks[0].gpus.push_back({"cuda", std::to_string(node.id), node.id});
  }
  const std::size_t cpus = host.usable_cpus.size();
  const std::size_t width = 1 + below(cpus);
  start.masks.resize(start.launcher == Launcher::kNone ? 1 : 1 + below(below(8) == 0 ? 12 : 4));
  for (CpuList& mask : start.masks) {
    for (std::size_t cpu = below(cpus - width + 1); mask.size() < width; ++cpu)
      mask.push_back(static_cast<int>(cpu));
  }
  for (const char* name : {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "SLURM_CPUS_PER_TASK"}) {
    if (below(3) == 0) start.variables[name] = std::to_string(1 + below(8));
  }
  if (below(3) == 0) start.variables["OMP_PROC_BIND"] = below(2) == 0 ? "master" : "close";
  return {machine, start};
}

TEST(Remedies, EachClearsItsFindingAndSaysIfTheRanksChange) {
  std::vector<Report> machines;
  for (const char* machine : {"pack:2 numa:1 core:4 pu:1", "pack:1 core:4 pu:2",
                              "pack:2 numa:1 core:7 pu:2", "pack:3 numa:1 core:3 pu:1"})
    machines.push_back(rank_on(Topology(machine), {0}));
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same jobs every time
  std::set<std::string> followed;
  for (int trial = 0; trial < 600 && !HasFailure(); ++trial) {
    const auto [machine, start] = random_job(random, machines);
    for (const Finding& each : outcome_of(machine, start).findings) {
      if (!each.command) continue;
      SCOPED_TRACE(fmt::format("job {}: {} {}", trial, each.evidence, each.remedy));
      const Start next = following(machine.hosts[0], start, *each.command);
      EXPECT_THAT(codes(outcome_of(machine, next)), Not(Contains(each.code)));
      const std::string change = fmt::format("changes the number of ranks from {} to {}.",
                                             start.masks.size(), next.masks.size());
      EXPECT_EQ(each.remedy.find(change) != std::string::npos,
                next.masks.size() != start.masks.size());
      followed.insert(each.code);
    }
  }
  EXPECT_THAT(followed, ::testing::UnorderedElementsAre(
                            "threads-exceed-cpus", "ranks-overlap", "threads-share-cpu",
                            "cpu-quota", "smt-siblings", "spans-numa", "gpu-far", "slurm-mismatch",
                            "thread-count-conflict", "idle-cores"));
}

TEST(Remedies, IntelMpiGetsItsOwnVariables) {
  const Start start{Launcher::kIntelMpi, {{0}, {1}}, {{"OMP_NUM_THREADS", "2"}}};
  const auto command_on = [&](const char* machine) {
    const Report report = outcome_of(rank_on(Topology(machine), {0}), start);
    return finding(report, "threads-exceed-cpus").command.value();
  };
  EXPECT_THAT(command_on("pack:1 core:4 pu:2"),
              HasSubstr("I_MPI_PIN=1 I_MPI_PIN_DOMAIN=4:compact mpirun -n 2 -ppn 2 env"));
  EXPECT_THAT(command_on("pack:2 numa:1 core:4 pu:1"), HasSubstr("DOMAIN='[0x3,0x30]' mpirun"));
}

TEST(Remedies, NoCommandIsPrintedThatWouldNotHelp) {
  Report machine = rank_on(Topology("core:2 pu:1"), {0});
  machine.hosts[0].cpu_quota = 0.5;
  Report report = outcome_of(machine, {Launcher::kNone, {{0, 1}}});
  EXPECT_EQ(finding(report, "cpu-quota").command, std::nullopt);
  report = outcome_of(machine, {Launcher::kOpenMpi, {{0}, {0}}});
  report.launch->launcher = Open<Launcher>("flux");
  EXPECT_EQ(finding(diagnose(report), "ranks-overlap").command, std::nullopt);
}

}  // namespace
}  // namespace assay::testing
