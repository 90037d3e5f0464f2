// Real launchers on loopback.
#include <gmock/gmock.h>

#include <csignal>
#include <regex>

#include "core/text.hpp"
#include "host/installation.hpp"
#include "host/topology.hpp"
#include "model/result.hpp"
#include "support/process.hpp"

namespace assay::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

struct Mpi {
  std::string module, other, launcher, title;
};

/// The libraries leak by design, and a sanitizer would make that the exit code.
const std::string kEnvironment =
    "export ASAN_OPTIONS=detect_leaks=0 OMPI_MCA_btl=self,vader; unset ${!OMP_@}; ";
const std::string kSmallGemm = " gemm --device cpu --engine native --sizes 64 --iters 2";

/// Runs the line that a finding prints. It ends with the `--json -` of the run that gave it.
Report after_remedy(const Report& report, const std::string& code) {
  const std::string& remedy = finding(report, code).remedy;
  const Finished fixed = shell(kEnvironment + remedy.substr(remedy.find("Run: ") + 5));
  EXPECT_EQ(fixed.code, 0) << remedy << fixed.err;
  return report_from(fixed.out);
}

class Launched : public ::testing::TestWithParam<Mpi> {
 protected:
  void SetUp() override {
    ASSERT_TRUE(find_plugins("mpi").contains(GetParam().module))
        << "this MPI is missing; `./dev test` installs it";
    if (Topology().allowed_cpus().size() < 2) GTEST_SKIP() << "this needs two CPUs";
  }
  static std::string line(const std::string& rest, const std::string& variables = "") {
    return kEnvironment + variables + " exec " + GetParam().launcher + " " + rest;
  }
  /// A report in the job's folder, once it satisfies the condition.
  static Report awaited(const Process& job, const std::function<bool(const Report&)>& ready) {
    Report report;
    EXPECT_TRUE(eventually([&] {
      const std::string text = job.folder().read("r.json");
      return !text.empty() && ready(report = report_from(text));
    }));
    return report;
  }
  /// Starts a long `link`, and signals a rank's MPI worker once a case with this title has begun.
  static Measured signal_mpi_worker(int rank, int signal, const std::string& title) {
    Process job(
        line("-np 2 assay link --device cpu --sizes 8 --iters 200 --timeout 3 --verbose "
             "--json r.json 2>log"));
    const auto logged = [&](const std::string& pattern) {
      std::smatch match;
      std::string log;
      EXPECT_TRUE(eventually([&] {
        log = job.folder().read("log");
        return std::regex_search(log, match, std::regex(pattern));
      })) << pattern;
      return match.str(1);
    };
    const std::string pid = logged("([0-9]+)\\].* rank " + std::to_string(rank) + " of 2");
    const int worker = std::stoi(logged(pid + "\\].* MPI worker ([0-9]+) started"));
    logged(pid + "\\].* began " + title);
    kill(worker, signal);
    const int code = job.wait().code;
    return {{code, "", job.folder().read("log")}, report_from(job.folder().read("r.json"))};
  }
  static bool both_have_results(const Report& report) { return report.results.size() >= 2; }
};

TEST_P(Launched, ACorrectLaunchHasNoPlacementFinding) {
  const Measured run = measure(line("-np 2 -bind-to core assay placement --n 96 --dtype c128"));
  EXPECT_EQ(run.code, 0) << run.err;
  for (const std::string& code : codes(run.report)) {
    EXPECT_THAT(code, ::testing::AnyOf("idle-cores", "cpus-busy"))
        << "a larger or a loaded machine";
  }
  EXPECT_THAT(*run.report.launch->mpi, HasSubstr(GetParam().title));
  EXPECT_EQ(run.report.placement->total_bytes, 2U * 3 * 96 * 96 * 16);
  ASSERT_EQ(run.report.results.size(), 4U);
  for (const Result& result : run.report.results) {
    EXPECT_TRUE(result.verified);
    EXPECT_EQ(result.seconds->samples, 4U);
    EXPECT_EQ(text_in(result.metrics, "checksum"),
              text_in(run.report.results[0].metrics, "checksum"));
  }
  EXPECT_EQ(run.report.results[3].rank, 1);
}

TEST_P(Launched, AModelHasAnEstimateForEachRank) {
  const Measured run = measure(line("-np 2 assay model " ASSAY_SOURCE_DIRECTORY
                                    "/tests/models/gpt2.json --device cpu --engine native "
                                    "--context 8 --iters 1 --warmup 0"));
  const std::vector<ModelDevice>& devices = run.report.model.value().devices;
  ASSERT_EQ(devices.size(), 2U) << run.err;
  EXPECT_EQ(devices[1].rank, 1);
  EXPECT_TRUE(devices[1].decode_tokens_per_second);
}

TEST_P(Launched, TheRemedyFixesTooManyThreadsAndIdleCores) {
  const Measured run =
      measure(line("-np 1 -bind-to hwthread assay placement --affinity-only", "OMP_NUM_THREADS=2"));
  EXPECT_EQ(run.report.ranks.at(0).threads.size(), 2U);
  EXPECT_THAT(codes(after_remedy(run.report, "threads-exceed-cpus")),
              Not(Contains("threads-exceed-cpus")));
  EXPECT_THAT(codes(after_remedy(run.report, "idle-cores")), Not(Contains("idle-cores")));
}

TEST_P(Launched, RanksThatShareAMaskAreLeftUnboundAndTheRemedySeparatesThem) {
  const Measured run = measure(line("-np 2 -bind-to none assay placement --affinity-only"));
  EXPECT_EQ(run.report.ranks.at(1).threads.at(0).allowed, run.report.ranks.at(0).cpus);
  EXPECT_EQ(finding(run.report, "ranks-overlap").severity, Severity::kWarn);
  EXPECT_THAT(codes(after_remedy(run.report, "ranks-overlap")), IsEmpty());
}

TEST_P(Launched, TheUsersOwnBindingIsShownAsItIs) {
  const Measured run = measure(line(
      "-np 2 -bind-to none assay placement --affinity-only --threads 1", "OMP_PROC_BIND=true"));
  EXPECT_EQ(run.report.ranks.at(0).binding, "environment");
  EXPECT_EQ(run.report.ranks.at(0).threads.at(0).ran, run.report.ranks.at(1).threads.at(0).ran);
  EXPECT_EQ(finding(run.report, "ranks-overlap").severity, Severity::kWarn);
}

TEST_P(Launched, APlanThatANodeCannotHoldIsRefused) {
  const Measured run = measure(line("-np 2 -bind-to core assay placement --n 500000"));
  EXPECT_EQ(run.code, 3);
  EXPECT_THAT(finding(run.report, "no-memory").evidence, HasSubstr("2 ranks"));
  EXPECT_THAT(run.report.results, IsEmpty());
}

TEST_P(Launched, TheWorstRankDecidesTheExitCode) {
  const Measured run = measure(line("-np 1 assay" + kSmallGemm + " --json - : -np 1 assay" +
                                    kSmallGemm + " --inject bitflip"));
  EXPECT_EQ(run.code, 1);
  EXPECT_TRUE(run.report.results.at(0).verified);
  EXPECT_EQ(finding(run.report, "wrong-result").rank, 1);
}

TEST_P(Launched, DeviceWorkersDoNotInheritTheLaunchersVariables) {
  const Finished run =
      shell(kEnvironment +
            "printf '#!/bin/sh\\nenv >>seen\\nexec \"$@\"\\n' >wrap; chmod +x wrap; "
            "ASSAY_WORKER_WRAPPER=$PWD/wrap " +
            GetParam().launcher + " -np 2 assay pipeline --device cpu --n 1000 >out && cat seen");
  EXPECT_THAT(run.out, HasSubstr("ASSAY_WORKER_WRAPPER="));
  for (const char* name : {"OMPI_COMM_WORLD", "PMIX_", "PMI_"})
    EXPECT_THAT(run.out, Not(HasSubstr(name)));
}

TEST_P(Launched, TheWrongLibraryIsAMismatchAndNoRun) {
  const Measured run = measure(line("-np 2 assay" + kSmallGemm, "ASSAY_MPI=" + GetParam().other));
  EXPECT_EQ(run.code, 3);
  EXPECT_THAT(codes(run.report), ElementsAre("launcher-mismatch"));
  EXPECT_THAT(run.report.results, IsEmpty());
}

TEST_P(Launched, AFileThatCannotBeWrittenEndsAllRanks) {
  const Finished run = shell(line("-np 2 assay burn --device cpu --n 64 --json missing/r.json"));
  EXPECT_EQ(run.code, 3);
  EXPECT_THAT(run.err, HasSubstr("cannot write"));
}

TEST_P(Launched, LinksAreVerifiedAndAFlippedBitFails) {
  const Measured run = measure(line("-np 2 assay link --device cpu --sizes 5,100kB --iters 2"));
  EXPECT_EQ(run.code, 0) << run.err;
  ASSERT_EQ(run.report.results.size(), 4U);
  for (const Result& result : run.report.results) EXPECT_TRUE(result.verified);
  const Measured corrupted =
      measure(line("-np 2 assay link --device cpu --sizes 5 --iters 1 --inject bitflip"));
  EXPECT_EQ(corrupted.code, 1);
  EXPECT_THAT(codes(corrupted.report), ElementsAre("wrong-result"));
}

TEST_P(Launched, ASmallDevShmIsNamedAndFailsNoHost) {
  const std::string small = "unshare -Urm bash -c 'mount -t tmpfs -o size=1M none /dev/shm && ";
  if (shell(small + "true'").code != 0) GTEST_SKIP() << "this needs a user namespace";
  const Finished run = shell(small + line("-np 2 " ASSAY_PROGRAM " link --device cpu'"));
  EXPECT_EQ(run.code, 3);
  EXPECT_THAT(run.out + run.err, HasSubstr("/dev/shm has only 1 MiB free"));
}

TEST_P(Launched, AStandardCheckEndsWithTheLinks) {
  const Measured run =
      measure(line("-np 2 assay --level standard --device cpu --only cores,link --iters 1"));
  EXPECT_EQ(run.code, 0) << run.err;
  EXPECT_TRUE(run.report.complete);
  EXPECT_THAT(
      texts_of(run.report.results, [](auto& each) { return each.verified ? each.check : ""; }),
      ElementsAre("cores", "link", "link", "link", "link", "cores"));
}

TEST_P(Launched, RoundsLimitThePairs) {
  const Measured run = measure(line("-np 4 assay link --device cpu --sizes 8 --iters 1 --rounds 1",
                                    "OMPI_MCA_rmaps_base_oversubscribe=1"));
  EXPECT_EQ(run.report.results.size(), 2 + 1U) << "two of the six pairs, and the all-reduce";
}

TEST_P(Launched, MessagesThatDoNotFitAreRefused) {
  if (kSanitized) GTEST_SKIP() << "a sanitizer reserves terabytes";
  const Measured run =
      measure("ulimit -v 3000000; " + line("-np 2 assay link --device cpu --sizes 1GiB"));
  EXPECT_EQ(run.code, 3);
  EXPECT_THAT(finding(run.report, "unavailable").evidence, HasSubstr("its messages need 4 GiB"));
}

TEST_P(Launched, ARankThatHangsInALinkIsNamed) {
  Process job(line("-np 2 assay link --device cpu --inject stall --json r.json"));
  EXPECT_EQ(job.wait().code, 1);
  const Report report = report_from(job.folder().read("r.json"));
  EXPECT_THAT(codes(report), ElementsAre("rank-stalled"));
  EXPECT_EQ(report.findings.at(0).rank, 1);
}

TEST_P(Launched, ACrashInALinkOnAnotherRankIsReported) {
  Process job(line("-np 2 assay link --device cpu --inject crash --timeout 3 --json r.json"));
  const Finished ended = job.wait();
  EXPECT_EQ(ended.code, 1);
  EXPECT_THAT(ended.err, HasSubstr("worker-died: rank 1"));
  EXPECT_EQ(finding(report_from(job.folder().read("r.json")), "rank-stalled").rank, 1);
}

TEST_P(Launched, AKilledMpiWorkerOnRankZeroIsReported) {
  const Measured run = signal_mpi_worker(0, SIGKILL, "an all-reduce");
  EXPECT_NE(run.code, 0);
  EXPECT_EQ(run.report.verdict, Verdict::kFail);
  EXPECT_FALSE(run.report.complete);
  EXPECT_THAT(finding(run.report, "worker-died").evidence, HasSubstr("signal 9"));
  EXPECT_TRUE(run.report.results.at(0).verified) << "the ping-pong is kept";
}

TEST_P(Launched, AHungMpiWorkerOnRankZeroIsReported) {
  const Measured run = signal_mpi_worker(0, SIGSTOP, "a ping-pong");
  EXPECT_NE(run.code, 0);
  EXPECT_THAT(codes(run.report), ElementsAre("worker-stalled"));
  EXPECT_EQ(run.report.findings.at(0).host, run.report.hosts.at(0).name);
}

TEST_P(Launched, AHungAllReduceIsReportedAndBlamesNoHost) {
  const Measured run = signal_mpi_worker(1, SIGSTOP, "an all-reduce");
  EXPECT_NE(run.code, 0);
  EXPECT_THAT(finding(run.report, "worker-stalled").evidence, HasSubstr("all-reduce"));
  EXPECT_EQ(finding(run.report, "worker-stalled").host, "");
}

TEST_P(Launched, AHungRankZeroIsNamedByRankOne) {
  Process job(line("-np 2 assay burn --device cpu --n 64 --report 0.1 --timeout 3 --json r.json"));
  kill(static_cast<pid_t>(awaited(job, both_have_results).ranks.at(0).pid), SIGSTOP);
  const Finished ended = job.wait();
  EXPECT_NE(ended.code, 0);
  EXPECT_THAT(ended.err, HasSubstr("rank-stalled: rank 0"));
}

TEST_P(Launched, ResultsAreOnDiskWhenARankDies) {
  Process job(line(
      "-np 2 assay gemm --device cpu --engine native --sizes 8,1024 --iters 20000 --json r.json"));
  kill(static_cast<pid_t>(awaited(job, both_have_results).ranks.at(1).pid), SIGKILL);
  EXPECT_NE(job.wait().code, 0);
  const Report report = report_from(job.folder().read("r.json"));
  EXPECT_FALSE(report.complete);
  EXPECT_TRUE(report.results.at(0).verified);
}

TEST_P(Launched, ASignalToOneRankEndsABurnOnAll) {
  Process job(line("-np 2 assay burn --device cpu --n 64 --report 0.1 --json r.json"));
  const Report early = awaited(job, [](const Report& report) {
    return both_have_results(report) && report.results[0].verified && report.results[1].verified;
  });
  kill(static_cast<pid_t>(early.ranks.at(1).pid), SIGTERM);
  EXPECT_EQ(job.wait().code, 0);
  EXPECT_TRUE(report_from(job.folder().read("r.json")).complete);
}

INSTANTIATE_TEST_SUITE_P(Real, Launched,
                         ::testing::Values(Mpi{"openmpi", "mpich",
                                               "mpirun.openmpi --allow-run-as-root", "Open MPI"},
                                           Mpi{"mpich", "openmpi", "mpiexec.hydra", "MPICH"}),
                         [](const auto& each) { return each.param.module; });

TEST(Alone, TheRemedySpreadsThreadsThatShareACpu) {
  if (Topology().allowed_cpus().size() < 2) GTEST_SKIP() << "this needs two CPUs";
  const Measured run = measure(
      kEnvironment + "OMP_PROC_BIND=master OMP_PLACES=threads assay placement --threads 2 --n 64");
  EXPECT_THAT(finding(run.report, "threads-share-cpu").evidence, HasSubstr("Measured"));
  EXPECT_THAT(codes(after_remedy(run.report, "threads-share-cpu")),
              Not(Contains("threads-share-cpu")));
}

TEST(Alone, NothingOfMpiLoads) {
  const Finished run = shell("LD_DEBUG=files assay" + kSmallGemm);
  EXPECT_THAT(run.err, HasSubstr("libhwloc"));
  EXPECT_THAT(run.err, Not(HasSubstr("libmpi")));
}

TEST(Alone, BadRequestsAreRefused) {
  for (const char* words : {"placement --dtype fp16", "placement --n 0", "placement --op dot",
                            "link --sizes 2GiB", "link --sizes ''"}) {
    EXPECT_EQ(shell(std::string("assay ") + words).code, 2) << words;
  }
  EXPECT_EQ(shell("assay link --device cpu").code, 3);
}

}  // namespace
}  // namespace assay::testing
