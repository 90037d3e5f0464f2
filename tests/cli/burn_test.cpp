// A burn's time, its pulses and its rate.
#include <fstream>

#include "common.hpp"

namespace assay::testing {
namespace {

const std::string kOnStandIn = "ASSAY_PLUGIN_PATH=$TESTING/stand-in ";

TEST(Burn, ItsDurationStartsAfterTheWarmUp) {
  const Measured run = measure("assay burn --device cpu --n 1500 --duration 0.1");
  EXPECT_EQ(run.code, 0);
  EXPECT_GE(metric(run.report.results.at(0), "verified_iterations"), 1);
  EXPECT_THAT(codes(run.report), Not(Contains("suspended")));
}

TEST(Burn, TimeSuspendedDoesNotCountAndIsAFinding) {
  Process process("exec assay burn --device cpu --n 64 --threads 1 --duration 2 --json r.json");
  ASSERT_TRUE(under_way(process));
  kill(-process.pid(), SIGSTOP);
  usleep(2'200'000);
  kill(-process.pid(), SIGCONT);
  EXPECT_EQ(process.wait().code, 0);
  const Report report = stored(process);
  const Result& result = report.results.at(0);
  EXPECT_GT(metric(result, "suspended_seconds"), 2);
  EXPECT_GT(metric(result, "case_seconds"), 4);
  EXPECT_THAT(finding(report, "suspended").evidence, HasSubstr("was suspended for"));
}

TEST(BurnOnTheStandIn, PulsesAreVerifiedAndIdleInBetween) {
  const std::string burn = kOnStandIn +
                           "ASSAY_STAND_IN_GPUS=2 assay burn --device cuda --n 64 --dtype fp32 "
                           "--pulse 0.4 --duration 1.6";
  const Measured run = measure(burn);
  EXPECT_EQ(run.code, 0);
  ASSERT_EQ(run.report.results.size(), 2U);
  for (const Result& result : run.report.results) {
    EXPECT_TRUE(result.verified);
    EXPECT_GE(metric(result, "pulses"), 2);
    EXPECT_LT(metric(result, "total_seconds"), 0.8 * metric(result, "elapsed_seconds"));
  }
  const Measured wrong = measure(burn + " --inject bitflip");
  EXPECT_THAT(finding(wrong.report, "wrong-result").remedy, HasSubstr("--pulse 0.4"));
}

TEST(BurnOnTheStandIn, APulseThatIsShorterThanAnIterationIsNeverAPass) {
  const Measured run =
      measure(kOnStandIn + "assay burn --device cuda --n 256 --pulse 20ms --duration 1");
  EXPECT_EQ(run.code, 3);
  EXPECT_THAT(finding(run.report, "not-measured").evidence, HasSubstr("a longer --pulse"));
}

TEST(BurnOnTheStandIn, ALastingFallIsAFindingWithItsTime) {
  const Measured run =
      measure(kOnStandIn +
              "ASSAY_STAND_IN_SLOW=3 assay burn --device cuda --n 128 --dtype fp32 "
              "--duration 8 --report 0");
  EXPECT_THAT(finding(run.report, "rate-fell").evidence,
              ContainsRegex("from 0:0. to 0:08, the rate was .*, down [0-9]+% from"));
}

TEST(Burn, TheSustainedRateIsInEveryOutput) {
  Process process(
      "assay burn --device cpu --n 64 --iters 5 --csv r.csv --prometheus r.prom --html r.html "
      "--markdown r.md >r.txt");
  ASSERT_EQ(process.wait().code, 0);
  const auto text = [&](const char* file) { return process.folder().read(file); };
  EXPECT_THAT(text("r.csv"), ContainsRegex(",sustained_rate,bound\n.*,[0-9][0-9.e+]*,[a-z]*\n"));
  EXPECT_THAT(text("r.prom"), ContainsRegex("\nassay_sustained_operations_per_second[{]"));
  for (const char* file : {"r.txt", "r.md", "r.html"})
    EXPECT_THAT(text(file), ContainsRegex("errors.*sustained.*best.*FLOP/s")) << file;
}

TEST(Burn, RefusesWhatItCannotDo) {
  for (const auto& [options, reason] :
       {std::pair{"--blas $TESTING/slow-blas.so", "burn cannot use --blas"},
        {"--pulse 1ms", "--pulse"},
        {"--pulse 2s --duration 3s", "two periods"}}) {
    const Finished run = shell(std::string("assay burn ") + options);
    EXPECT_EQ(run.code, 2);
    EXPECT_THAT(run.err, HasSubstr(reason));
  }
}

TEST(Workers, OneThatTheKernelKillsForLackOfMemoryIsNoFailure) {
  if (shell("unshare -rm true").code != 0) GTEST_SKIP();
  // The kernel's count of such kills is played by a file.
  Process process(
      "echo oom_kill 7 >vmstat; exec unshare -rm sh -c 'mount --bind vmstat /proc/vmstat && exec "
      "assay burn --device cpu --n 64 --threads 1 --json r.json'");
  ASSERT_TRUE(under_way(process));
  std::ofstream(process.folder().path() / "vmstat") << "oom_kill 8\n";
  kill(process.descendants().at(0), SIGKILL);
  EXPECT_EQ(process.wait().code, 3);
  const Report report = stored(process);
  EXPECT_THAT(finding(report, "not-measured").evidence, HasSubstr("for lack of memory"));
}

}  // namespace
}  // namespace assay::testing
