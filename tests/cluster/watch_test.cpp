// `assay placement -- COMMAND`.
#include <gmock/gmock.h>

#include <assay/assay.hpp>
#include <csignal>

#include "core/text.hpp"
#include "diagnose/diagnose.hpp"
#include "host/topology.hpp"
#include "simulation/job.hpp"
#include "support/process.hpp"
#include "watch/sampler.hpp"

namespace assay::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

const std::string kWatch = "assay placement --json r.json -- ";
const std::string kSpin = "$TESTING/spin cpu 0.25";

/// The command writes r.json.
Measured watched(const std::string& command) {
  Process job("export ASAN_OPTIONS=detect_leaks=0 OMPI_MCA_btl=self,vader; unset ${!OMP_@}; " +
              command);
  const Finished finished = job.wait();
  const std::string json = job.folder().read("r.json");
  if (json.empty()) throw std::runtime_error(command + " gave no report: " + finished.err);
  return {finished, report_from(json)};
}

char state_of(pid_t pid) {
  const std::string stat = read_text(fmt::format("/proc/{}/stat", pid));
  return stat.empty() ? 'X' : stat.at(stat.rfind(") ") + 2);
}

/// Waits until the program has made the file `ready`, and assay has started its witness.
void await_start(const Process& job) {
  ASSERT_TRUE(eventually([&] {
    return exists(job.folder().path() / "ready") &&
           std::ranges::any_of(job.descendants(), [](pid_t pid) {
             return read_text(fmt::format("/proc/{}/comm", pid)) == "cat\n";
           });
  }));
}

TEST(Watch, InputOutputAndExitCodePassThrough) {
  const Measured run = watched("echo in | " + kWatch +
                               "sh -c 'cat; echo \"$1\" >&2; echo 5 >&5; exit 7' sh --help 5>&1");
  EXPECT_EQ(run.code, 7);
  EXPECT_EQ(run.out, "in\n5\n");
  EXPECT_TRUE(run.err.starts_with("--help\n")) << run.err;
  EXPECT_THAT(run.err, HasSubstr("Verdict: "));
  EXPECT_EQ(run.report.ranks.at(0).program->exit_code, 7);
  const Measured killed = watched("exec " + kWatch + "sh -c 'kill -USR2 $$'");
  EXPECT_EQ(killed.code, -SIGUSR2);
  EXPECT_EQ(killed.report.ranks.at(0).program->signal, SIGUSR2);
}

TEST(Watch, TheProgramStartsAsItWouldWithoutAssay) {
  for (const char* probe :
       {"grep -E 'Sig(Blk|Ign)|Cpus_allowed:' /proc/self/status", "ls /proc/self/fd", "env -u _"}) {
    const Finished run = shell(fmt::format(
        "trap '' HUP; export OMP_NUM_THREADS=3; {0} >alone; {1}{0} >watched; diff alone watched",
        probe, kWatch));
    EXPECT_EQ(run.code, 0) << run.out;
  }
}

TEST(Watch, EachSignalReachesTheProgramOnce) {
  Process job(
      "exec " + kWatch +
      "bash -c 'trap \"echo all >>log\" USR1; trap \"echo one >>log\" USR2; "
      "trap \"exit 9\" TERM; mkfifo idle; : >ready; while :; do read -t 0.01 <>idle; done'");
  await_start(job);
  std::string expected;
  const auto expect_line = [&](const char* line) {
    expected += line;
    EXPECT_TRUE(eventually([&] { return job.folder().read("log").size() >= expected.size(); }));
  };
  kill(-job.pid(), SIGUSR1);
  expect_line("all\n");
  kill(job.pid(), SIGUSR2);
  expect_line("one\n");
  kill(job.pid(), SIGUSR1);
  expect_line("all\n");
  kill(job.pid(), SIGTERM);
  EXPECT_EQ(job.wait().code, 9);
  EXPECT_EQ(job.folder().read("log"), expected);
}

TEST(Watch, ItStopsWithTheProgramAndTheProgramDiesWithIt) {
  Process job("exec " + kWatch + "sh -c 'echo $$ >pid; mv pid ready; exec sleep 200'");
  await_start(job);
  const pid_t program = std::stoi(job.folder().read("ready"));
  kill(job.pid(), SIGTSTP);
  EXPECT_TRUE(eventually([&] { return state_of(job.pid()) == 'T' && state_of(program) == 'T'; }));
  kill(job.pid(), SIGCONT);
  EXPECT_TRUE(eventually([&] { return state_of(program) == 'S'; }));
  kill(job.pid(), SIGKILL);
  EXPECT_TRUE(eventually([&] { return job.descendants().empty(); }));
}

TEST(Watch, BadRequestsAreRefusedBeforeTheProgramRuns) {
  for (const auto& [words, code] : Texts{{"--", "2"},
                                         {"echo", "2"},
                                         {"--threads 2 -- echo ran", "2"},
                                         {"--json absent/r.json -- echo ran", "3"},
                                         {"-- ./absent", "127"},
                                         {"-- /dev/null", "126"}}) {
    const Finished run = shell("assay placement " + words);
    EXPECT_EQ(std::to_string(run.code), code) << words;
    EXPECT_THAT(run.out, IsEmpty());
    EXPECT_THAT(run.err, HasSubstr("assay: "));
  }
  EXPECT_THROW(run({.tasks = {PlacementTask{.program = {"true"}}}}), PlanError);
}

TEST(Watch, AProgramThatDoesNoWorkIsNoPass) {
  const Measured run = watched(kWatch + "sleep 0.2");
  EXPECT_EQ(run.code, 0);
  EXPECT_EQ(run.report.verdict, Verdict::kWarn);
  EXPECT_THAT(codes(run.report), ElementsAre("not-judged"));
  EXPECT_EQ(shell("assay placement --strict -- true").code, 1);
  EXPECT_EQ(shell("assay placement --fail-on not-judged -- true").code, 1);
  EXPECT_TRUE(run.report.ended);
}

class WatchOnTwoCpus : public ::testing::Test {
 protected:
  void SetUp() override {
    if (Topology().allowed_cpus().size() < 2) GTEST_SKIP() << "this needs two CPUs";
  }
  /// Follows the finding's command, and expects two threads that are well placed.
  static void expect_cleared(const Report& report, const char* code, const std::string& before) {
    const Report after = watched(before + finding(report, code).command.value()).report;
    EXPECT_EQ(after.ranks.size() * after.ranks.at(0).threads.size(), 2U);
    EXPECT_THAT(codes(after), ::testing::Each(::testing::AnyOf("idle-cores", "cpus-busy")))
        << "a larger or a loaded machine";
  }
};

TEST_F(WatchOnTwoCpus, ThreadsOnOneCpuAreFoundBesideSleepingOnes) {
  const std::string variables =
      "export OMP_NUM_THREADS=2 OMP_PROC_BIND=master OMP_PLACES=threads; ";
  const Report report = watched(variables + kWatch + "sh -c \"" + kSpin + " 20; true\"").report;
  ASSERT_EQ(report.ranks.at(0).threads.size(), 2U);
  EXPECT_EQ(report.ranks[0].threads[0].ran, report.ranks[0].threads[1].ran);
  EXPECT_TRUE(report.ranks[0].program->threaded);
  expect_cleared(report, "threads-share-cpu", variables);
}

TEST_F(WatchOnTwoCpus, TheRanksOfAHostWriteOneReport) {
  const std::string variables = "export OMP_NUM_THREADS=1; ";
  const std::string on_one_cpu = fmt::format(" taskset -c {} ", Topology().allowed_cpus()[0]);
  for (const std::string launcher : {"mpirun.openmpi --allow-run-as-root", "mpiexec.hydra"}) {
    const Measured run =
        watched(fmt::format("{}{} -np 2{}{}{}", variables, launcher, on_one_cpu, kWatch, kSpin));
    EXPECT_EQ(run.code, 0);
    EXPECT_EQ(finding(run.report, "ranks-overlap").severity, Severity::kWarn);
    expect_cleared(run.report, "ranks-overlap", variables);
  }
}

TEST_F(WatchOnTwoCpus, TheCommandMayBeTheLauncher) {
  const std::string variables = "export OMP_NUM_THREADS=2; ";
  const Report report =
      watched(variables + kWatch + "mpiexec.hydra -n 2 -bind-to hwthread " + kSpin).report;
  EXPECT_EQ(report.launch->launcher, Launcher::kMpich);
  EXPECT_EQ(report.ranks.size(), 2U);
  EXPECT_THAT(finding(report, "threads-exceed-cpus").command.value(),
              ::testing::ContainsRegex("^mpiexec.hydra -n 2 .* -- [^ ]*/spin cpu 0.25$"));
}

TEST_F(WatchOnTwoCpus, TheProgramCanStartMpi) {
  for (const std::string launcher : {"mpirun.openmpi --allow-run-as-root", "mpiexec.hydra"}) {
    const Measured run =
        watched(fmt::format("{} -np 2 {}assay info --device cpu --json -", launcher, kWatch));
    EXPECT_EQ(run.code, 0) << run.err;
    EXPECT_EQ(report_from(run.out).ranks.size(), 2U);
    EXPECT_EQ(run.report.ranks.size(), 2U);
  }
}

/// Starts a task as srun would, in a step of two hosts with two tasks each.
const std::string kTask =
    "export SLURM_JOB_ID=$PWD SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=4 "
    "SLURM_STEP_TASKS_PER_NODE='2(x2)'; task() { SLURM_PROCID=$1 SLURM_NODEID=$(($1 / 2)) "
    "SLURM_LOCALID=$(($1 % 2)) " +
    kWatch + "sh -c \"$2\"; }; ";

TEST(Watch, AFailedRankDoesNotWaitForTheOthersToEnd) {
  const Measured run = watched(kTask +
                               "task 1 ': >ready; exec sleep 200' & "
                               "task 0 'until [ -e ready ]; do sleep 0.1; done; sleep 1; exit 4'");
  EXPECT_EQ(run.code, 4);
  EXPECT_EQ(run.report.ranks.size(), 2U);
  EXPECT_FALSE(run.report.complete);
}

TEST(Watch, AnotherHostHasItsOwnFileAndAMissingRankIsNamed) {
  const Measured run = watched(kTask + "task 2 'exit 1'; mv r.rank2.json r.json");
  EXPECT_THAT(run.report.findings.at(0).evidence, HasSubstr("Only 1 of the 2 ranks"));
  EXPECT_EQ(run.report.skipped.at(0).what, "the ranks on other hosts");
}

/// A rank on two CPUs, whose threads each ran and waited for those shares of a second.
Report seen_as(const std::vector<watch::ThreadWork>& threads, const Texts& started = {},
               const Texts& own = {}) {
  Report report = rank_on(Topology("core:2 pu:1"), {0, 1});
  watch::WatchedRank rank{{}, 1, {0, 1}, started, {"app"}};
  rank.work.add(0.5, {{{{0, 1}, {0}}, {0.5, 0}}}, own);
  rank.work.add(1, watch::working_threads(threads), own);
  rank.work.add(0.1, std::vector(9, watch::ThreadWork{{{0, 1}, {0}}, {0.02, 0.08}}), own);
  report.ranks = {describe_rank(rank, report.hosts[0], 2)};
  report.placement = {.affinity_only = true, .program = {"app"}};
  report.measuring = false;
  return diagnose(report);
}

TEST(Watch, OnlyThreadsThatWantACpuTogetherCompete) {
  const auto each = [](std::size_t count, double running, double waiting) {
    return std::vector(count, watch::ThreadWork{{{0, 1}, {0}}, {running, waiting}});
  };
  EXPECT_THAT(codes(seen_as(each(2, 1, 0))), IsEmpty()) << "despite a serial start and a burst";
  EXPECT_THAT(codes(seen_as(each(4, 0.25, 0.01))), IsEmpty()) << "they take turns, as in Python";
  EXPECT_THAT(codes(seen_as(each(2, 0.5, 0.5))), ElementsAre("cpus-busy"));
  EXPECT_THAT(finding(seen_as(each(4, 0.5, 0.5)), "threads-exceed-cpus").remedy,
              HasSubstr("chooses its own number of threads, so set that to 2"));
  const Texts four{{"OMP_NUM_THREADS", "4"}};
  EXPECT_THAT(finding(seen_as(each(4, 0.5, 0.5), four, four), "threads-exceed-cpus").remedy,
              Not(HasSubstr("its own number")));
  EXPECT_THAT(finding(seen_as(each(4, 0.5, 0.5), {}, four), "threads-exceed-cpus").remedy,
              HasSubstr("its own number"))
      << "a script set the variable";
  const std::vector pinned(2, watch::ThreadWork{{{0}, {0}}, {0.5, 0.5}});
  EXPECT_THAT(finding(seen_as(pinned), "threads-share-cpu").remedy,
              HasSubstr("binds its own threads"));
}

TEST(Watch, ALookThatIsDearIsRare) {
  for (const double cost : {1e-4, 0.05}) {
    double spent = cost;
    for (double now = 0; (now += watch::seconds_to_next_look(now, spent)) < 600;) spent += cost;
    EXPECT_LT(spent / 600, 0.004);
    EXPECT_GT(spent / cost, cost < 0.01 ? 600 : 30) << "looks";
  }
}

TEST(Watch, LibrariesAndGpusAreReadFromTheMappings) {
  watch::WatchedRank rank;
  note_libraries(rank, "1-2 r-xp 0 8:1 7 /usr/lib/libompi.so\n1-2 r-xp 0 8:1 7 /lib/libcuda.so\n");
  EXPECT_FALSE(rank.threaded || rank.uses_gpu);
  note_libraries(
      rank, "1-2 r-xp 0 8:1 7 /numpy/libscipy_openblas64_.so\n1-2 rw-s 0 0:5 9 /dev/nvidia0\n");
  EXPECT_TRUE(rank.threaded && rank.uses_gpu);
}

}  // namespace
}  // namespace assay::testing
