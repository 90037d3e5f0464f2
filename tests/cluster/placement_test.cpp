// Placement on machines larger than the one at hand.
#include <gmock/gmock.h>

#include "core/text.hpp"
#include "diagnose/diagnose.hpp"
#include "host/topology.hpp"
#include "model/result.hpp"
#include "placement/threads.hpp"
#include "report/text_job.hpp"
#include "simulation/job.hpp"
#include "support/process.hpp"

namespace assay::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

constexpr const char* kTwoSockets = "pack:2 numa:1 core:4 pu:1";
/// As Linux numbers them: CPU n and n + 4 are one core.
constexpr const char* kWithSmt = "pack:1 core:4 pu:2(indexes=0,4,1,5,2,6,3,7)";

Report job_on(const char* machine, Launcher launcher, const std::vector<CpuList>& masks,
              const Texts& variables = {}, const std::function<void(Report&)>& change = {}) {
  const Topology topology(machine);
  return simulate_job(static_cast<int>(masks.size()), launcher, [&](int rank) {
    Report report = rank_on(topology, masks[rank], variables);
    if (change) change(report);
    return report;
  });
}

void add_eight_gpus(Report& report) {
  for (int i = 0; i < 8; ++i)
    report.ranks[0].gpus.push_back(
        {fmt::format("cuda:{}", i), fmt::format("GPU-{}", i), 1 - i / 4});
}

TEST(Placement, ARankForEachSocketHasNoFinding) {
  EXPECT_THAT(codes(job_on(kTwoSockets, Launcher::kOpenMpi, {{0, 1, 2, 3}, {4, 5, 6, 7}}, {},
                           add_eight_gpus)),
              IsEmpty());
}

TEST(Placement, EachLauncherGetsItsOwnFlags) {
  const std::map<Launcher, std::string> lines{
      {Launcher::kOpenMpi,
       "mpirun -np 2 --map-by ppr:1:numa:PE=4 --bind-to core env OMP_NUM_THREADS=4"},
      {Launcher::kMpich, "mpiexec.hydra -n 2 -ppn 2 -bind-to none sh -c 'set -- 0-3 4-7;"},
      {Launcher::kSlurm, "srun --nodes=1 --ntasks-per-node=2 --cpus-per-task=4 --cpu-bind=cores"}};
  for (const auto& [launcher, line] : lines) {
    const Report report = job_on(kTwoSockets, launcher, {{0}, {1}}, {{"OMP_NUM_THREADS", "48"}});
    EXPECT_THAT(finding(report, "threads-exceed-cpus").remedy, HasSubstr("Run: " + line));
    EXPECT_THAT(finding(report, "threads-exceed-cpus").evidence, HasSubstr("(x0.02)"));
  }
}

TEST(Placement, ARankAcrossSocketsIsAWarningOnlyWhereItCanBeAvoided) {
  const Report two = job_on(kTwoSockets, Launcher::kOpenMpi, {{0, 1, 4, 5}, {2, 3, 6, 7}});
  EXPECT_EQ(finding(two, "spans-numa").severity, Severity::kWarn);
  const Report one = job_on(kTwoSockets, Launcher::kNone, {{0, 1, 2, 3, 4, 5, 6, 7}});
  EXPECT_EQ(one.verdict, Verdict::kPass);
  EXPECT_THAT(finding(one, "spans-numa").remedy, HasSubstr("taskset -c 0-3 env OMP_NUM_THREADS=4"));
}

TEST(Placement, SiblingsAreNotCores) {
  const Report report = job_on(kWithSmt, Launcher::kSlurm, {{0, 1, 4, 5}},
                               {{"SLURM_CPUS_PER_TASK", "4"}, {"SLURM_CPUS_ON_NODE", "4"}});
  EXPECT_THAT(codes(report), ElementsAre("smt-siblings"));
  EXPECT_THAT(report.findings[0].remedy, HasSubstr("--cpus-per-task=4 --hint=nomultithread"));
  EXPECT_THAT(codes(job_on(kWithSmt, Launcher::kSlurm, {{0, 1, 4, 5}, {2, 3, 6, 7}})), IsEmpty());
}

TEST(Placement, ASharedMaskIsSplitByWholeCoresDespiteGapsInTheNumbers) {
  const CpuList all{0, 2, 8, 10, 16, 18, 24, 26};
  const char* machine = "pack:1 core:4 pu:2(indexes=0,16,2,18,8,24,10,26)";
  const Report report =
      job_on(machine, Launcher::kMpich, {all, all}, {},
             [](Report& as_other_command) { as_other_command.ranks[0].binding.reset(); });
  EXPECT_THAT(report.ranks[0].share, ElementsAre(0, 2, 16, 18));
  EXPECT_THAT(report.ranks[1].share, ElementsAre(8, 10, 24, 26));
  const Report placed = job_on(machine, Launcher::kMpich, {all, all});
  EXPECT_THAT(placed.ranks[1].share, IsEmpty()) << "`placement` shows the launch as it is";
  EXPECT_EQ(finding(placed, "ranks-overlap").severity, Severity::kWarn);
}

TEST(Placement, GpusGoEvenlyToTheRanksBesideThem) {
  const Report report =
      job_on(kTwoSockets, Launcher::kOpenMpi, {{0, 1}, {2, 3}, {4, 5}, {6, 7}}, {}, add_eight_gpus);
  std::set<std::string> dealt;
  for (const Rank& rank : report.ranks) {
    EXPECT_EQ(std::count_if(rank.gpus.begin(), rank.gpus.end(), [](auto& gpu) { return gpu.own; }),
              2);
    for (const VisibleGpu& gpu : rank.gpus) {
      if (!gpu.own) continue;
      EXPECT_EQ(gpu.numa_node, rank.rank / 2);
      dealt.insert(gpu.id);
    }
  }
  EXPECT_EQ(dealt.size(), 8U);
}

TEST(Placement, ARankAwayFromItsGpuIsMovedBesideIt) {
  const Report report = job_on(kTwoSockets, Launcher::kOpenMpi, {{0}, {1}}, {}, add_eight_gpus);
  EXPECT_THAT(codes(report), Not(Contains("gpu-far"))) << "each also has a near one";
  const Report far = job_on(kTwoSockets, Launcher::kOpenMpi, {{0}, {1}}, {}, [](Report& own) {
    own.ranks[0].gpus = {{"cuda:0", "a", 0}, {"cuda:1", "b", 1}};
  });
  EXPECT_EQ(finding(far, "gpu-far").rank, 1);
  EXPECT_THAT(finding(far, "gpu-far").remedy,
              HasSubstr("set -- 0-3 4-7; shift $OMPI_COMM_WORLD_LOCAL_RANK"));
}

TEST(Placement, QuotasOfBothCgroupVersionsAreFound) {
  const Scratch v1;
  v1.write("proc/self/cgroup", "3:cpu,cpuacct:/\n");
  v1.write("proc/self/mountinfo", "1 1 0:1 / /cg rw - cgroup cgroup rw,cpu,cpuacct\n");
  v1.write("cg/cpu.cfs_quota_us", "200000");
  v1.write("cg/cpu.cfs_period_us", "100000");
  const Scratch v2;
  v2.write("proc/self/cgroup", "0::/\n");
  v2.write("proc/self/mountinfo", "1 1 0:1 / /cg rw - cgroup2 cgroup2 rw\n");
  v2.write("cg/cpu.max", "200000 100000");
  for (const Scratch* root : {&v1, &v2}) {
    const Report report =
        job_on("pack:1 core:4 pu:1", Launcher::kNone, {{0, 1, 2, 3}}, {}, [&](Report& own) {
          own.hosts[0].cpu_quota =
              describe_machine(Topology("pu:1"), {0}, root->path(), {}).host.cpu_quota;
        });
    EXPECT_THAT(codes(report), ElementsAre("cpu-quota"));
    EXPECT_THAT(report.findings.at(0).remedy, HasSubstr("docker run --cpus=4"));
    EXPECT_THAT(report.findings.at(0).remedy, HasSubstr("OMP_NUM_THREADS=2"));
  }
}

TEST(Placement, AMaskOtherThanSlurmWasAskedForIsFound) {
  const Texts asked{{"SLURM_CPUS_PER_TASK", "2"}};
  EXPECT_THAT(codes(job_on(kTwoSockets, Launcher::kSlurm, {{0}}, asked)),
              Contains("slurm-mismatch"));
  EXPECT_THAT(codes(job_on(kTwoSockets, Launcher::kSlurm, {{0, 1, 2}}, asked)),
              Contains("slurm-mismatch"));
  EXPECT_THAT(codes(job_on(kTwoSockets, Launcher::kSlurm, {{0, 1}}, asked)),
              Not(Contains("slurm-mismatch")));
}

TEST(Placement, WaitingThatTheLaunchDoesNotExplainIsOtherProcesses) {
  Report report = job_on("pack:1 core:2 pu:1", Launcher::kNone, {{0, 1}});
  report.results[0].metrics["waiting_over_wall"] = 1.0;
  EXPECT_THAT(codes(diagnose(report)), ElementsAre("cpus-busy"));
}

TEST(Placement, ThreadsAndGpusAreReadFromTheKernelsFiles) {
  const Scratch root;
  const std::string fields = join(std::vector<std::string>(35, "0"), " ");
  root.write("proc/self/task/7/stat", "7 (a) b) R " + fields + " 9 0");
  root.write("proc/self/task/7/status", "Cpus_allowed_list:\t2-3,9\n");
  root.write("proc/self/task/7/schedstat", "5 2000000000 1");
  root.write("proc/self/task/8/stat", "8 (assay-aside) S " + fields + " 1 0");
  for (const char* broken : {"", "3-", "x"}) EXPECT_EQ(cpus_in(broken), CpuList{}) << broken;
  const placement::ThreadSnapshots seen = placement::snapshot_threads(root.path());
  ASSERT_EQ(seen.size(), 1U);
  EXPECT_THAT(seen.at(7).allowed, ElementsAre(2, 3, 9));
  EXPECT_EQ(seen.at(7).cpu, 9);
  EXPECT_DOUBLE_EQ(seen.at(7).waiting_seconds, 2);
  root.write("sys/bus/pci/devices/0000:3b:00.0/numa_node", "1\n");
  root.write("sys/bus/pci/devices/0000:3c:00.0/numa_node", "-1\n");
  EXPECT_EQ(placement::visible_gpu({.pci_address = "0000:3B:00.0"}, root.path()).numa_node, 1);
  EXPECT_EQ(placement::visible_gpu({.pci_address = "0000:3c:00.0"}, root.path()).numa_node,
            std::nullopt);
}

TEST(Placement, AThousandRanksFitTwoScreens) {
  const Report report = badly_bound_job(1000, 4);
  EXPECT_EQ(report.findings.size(), 3U * 250) << "too many threads, on siblings, beside idle cores";
  const std::string text = to_text(report);
  EXPECT_THAT(text, HasSubstr("n[00000-00249]"));
  EXPECT_THAT(text, HasSubstr("cores of node 0: 0123...."));
  EXPECT_LT(std::count(text.begin(), text.end(), '\n'), 100);
}

TEST(Placement, HostNamesFold) {
  EXPECT_EQ(host_list({"n03", "n01", "n02", "login", "n07", "gpu5"}), "gpu5,login,n[01-03,07]");
}

}  // namespace
}  // namespace assay::testing
