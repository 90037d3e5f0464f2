// Signals, deaths and hangs, with real processes.
#include <unistd.h>

#include "common.hpp"

namespace assay::testing {
namespace {

const std::string kBurn =
    "exec assay burn --device cpu --n 128 --threads 1 --report 0.2 --json r.json";

void expect_nothing_left(const Process& process) {
  EXPECT_TRUE(eventually([&] { return process.descendants().empty(); }));
}

TEST(Workers, AnInjectedStallOrCrashEndsInItsFindingInEveryCheck) {
  for (const char* command : {"gemm --sizes 64", "memory --op alloc --sizes 1MB",
                              "pipeline --n 1000", "burn --n 64", "--only cores"}) {
    for (const auto& [fault, code] :
         {std::pair{"stall", "worker-stalled"}, {"crash", "worker-died"}}) {
      Process process(std::string("assay ") + command +
                      " --device cpu --timeout 2 --json r.json --inject " + fault);
      EXPECT_EQ(process.wait().code, 1) << command;
      EXPECT_THAT(process.descendants(), IsEmpty());
      EXPECT_THAT(codes(stored(process)), Contains(code)) << command;
      EXPECT_FALSE(stored(process).complete);
    }
  }
}

TEST(Workers, OneThatIsKilledOrStoppedFailsTheBurn) {
  for (const auto& [signal, code] :
       {std::pair{SIGKILL, "worker-died"}, {SIGTERM, "worker-died"}, {SIGSTOP, "worker-stalled"}}) {
    Process process(kBurn + " --timeout 2");
    ASSERT_TRUE(under_way(process));
    kill(process.descendants().at(0), signal);
    EXPECT_EQ(process.wait().code, 1);
    EXPECT_THAT(process.descendants(), IsEmpty());
    const Report report = stored(process);
    EXPECT_THAT(codes(report), Contains(code));
    EXPECT_GT(metric(report.results.at(0), "iterations"), 0) << "what was done is kept";
  }
}

TEST(Workers, NoneOutlivesAKilledSupervisorAndTheReportIsMarkedIncomplete) {
  for (const bool stopped : {false, true}) {
    Process process(kBurn);
    ASSERT_TRUE(under_way(process));
    if (stopped) kill(process.descendants().at(0), SIGSTOP);
    kill(process.pid(), SIGKILL);
    process.wait();
    expect_nothing_left(process);
    EXPECT_FALSE(stored(process).complete);
  }
}

TEST(Signals, AJobThatIsSuspendedAsAWholeHasNotStalled) {
  Process process(kBurn + " --timeout 1.5");
  ASSERT_TRUE(under_way(process));
  kill(-process.pid(), SIGSTOP);
  sleep(3);
  kill(process.pid(), SIGCONT);  // the supervisor wakes first, and finds a silent worker
  usleep(200'000);
  kill(-process.pid(), SIGCONT);
  EXPECT_TRUE(eventually(
      [&] { return stored(process).results.at(0).metrics.contains("suspended_seconds"); }));
  kill(process.pid(), SIGINT);
  EXPECT_EQ(process.wait().code, 0);
}

TEST(Signals, AnEndlessBurnEndsWithItsVerdictAndATimedOneWithTheSignal) {
  struct Row {
    const char* limit;
    int signal, code;
  };
  for (const Row& row : {Row{"", SIGINT, 0}, Row{"", SIGTERM, 0},
                         Row{" --duration 1h", SIGINT, 130}, Row{" --duration 1h", SIGTERM, 143}}) {
    Process process(kBurn + row.limit);
    ASSERT_TRUE(under_way(process));
    // As a scheduler may do it: the worker first.
    kill(process.descendants().at(0), row.signal);
    usleep(100'000);
    kill(process.pid(), row.signal);
    const Finished run = process.wait();
    EXPECT_EQ(run.code, row.code);
    EXPECT_THAT(run.out, ContainsRegex("sustained.*Verdict: (pass|warn)"));
    EXPECT_EQ(stored(process).complete, row.code == 0);
    expect_nothing_left(process);
  }
}

TEST(Signals, CtrlCLeavesAReportOfWhatWasDone) {
  Process process(
      "exec assay gemm --device cpu --engine native --sizes 16,2048 --iters 20000 --json r.json");
  ASSERT_TRUE(under_way(process));
  kill(-process.pid(), SIGINT);
  EXPECT_EQ(process.wait().code, 130);
  EXPECT_EQ(stored(process).results.size(), 1U);
  EXPECT_FALSE(stored(process).complete);
  expect_nothing_left(process);
}

TEST(Burn, WithoutAVerifiedIterationIsNeverAPass) {
  Process stopped("exec assay burn --device cpu --n 64 --warmup 1e12 --json r.json");
  ASSERT_TRUE(eventually([&] { return !stopped.descendants().empty(); }));
  kill(stopped.pid(), SIGINT);
  EXPECT_EQ(stopped.wait().code, 3);
}

TEST(Burn, TakesTypesInTurnAndCoversTheMemoryThatWasAskedFor) {
  const Measured run = measure(
      "assay burn --device cpu --n 256 --dtype fp32,int8 --memory 64MiB --iters 100 --report 0.01");
  EXPECT_EQ(run.code, 0);
  for (const Result& result : run.report.results) {
    EXPECT_EQ(metric(result, "verified_iterations"), 100);
    EXPECT_NEAR(metric(result, "memory_reserved_bytes"), 32 << 20, 1 << 20);
    EXPECT_GT(metric(result, "memory_used_bytes"), 24 << 20);
  }
  EXPECT_LT(run.report.results.at(1).series.front().elapsed_seconds,
            run.report.results.at(0).series.back().elapsed_seconds);
}

TEST(Burn, SaysSoIfItCannotWatchTheTemperature) {
  const Report report = measure("assay burn --device cpu --n 64 --iters 3 --max-temp 150").report;
  EXPECT_NE(report.results.at(0).metrics.contains("temperature_celsius"),
            std::ranges::count(codes(report), "no-sensor") == 1);
}

/// Several GPUs, as the CUDA stand-in plays them.
class GpuBurn : public ::testing::Test {
 protected:
  static Measured burn(const std::string& setting, const std::string& options) {
    return measure("ASSAY_PLUGIN_PATH=$TESTING/stand-in ASSAY_STAND_IN_GPUS=3 ASSAY_STAND_IN_" +
                   setting + " assay burn --device cuda --n 64 --dtype fp32 " + options);
  }
};

TEST_F(GpuBurn, OneDevicesFailureLeavesTheOthersBurning) {
  for (const auto& [setting, code] : {std::pair{"WRONG=1:0.1", "wrong-result"},
                                      {"LOST=1:0.1", "device-fault"},
                                      {"HUNG=1:0.1", "worker-stalled"},
                                      {"ECC_UNCORRECTED=1:0+1", "ecc-errors"},
                                      {"THROTTLE=1:64", "throttled"},
                                      {"TEMPERATURE=1:99", "too-hot"}}) {
    const Measured run = burn(setting, "--iters 400 --timeout 3 --max-temp 90");
    EXPECT_EQ(run.code, 1) << setting;
    EXPECT_THAT(codes(run.report), ElementsAre(code));
    EXPECT_EQ(finding(run.report, code).device, "cuda:1");
    for (const int healthy : {0, 2})
      EXPECT_EQ(metric(run.report.results.at(healthy), "verified_iterations"), 400);
  }
}

TEST_F(GpuBurn, FailFastStopsAll) {
  const Measured run = burn("WRONG=1:0.1", "--fail-fast");
  EXPECT_EQ(run.code, 1);
  EXPECT_FALSE(run.report.complete);
}

TEST_F(GpuBurn, ASlowCardIsAnOutlierAndThePowerCapIsNormal) {
  const Measured run = burn("SPEED=2:0.8 ASSAY_STAND_IN_THROTTLE=4", "--iters 100");
  EXPECT_THAT(codes(run.report), ElementsAre("outlier"));
  EXPECT_EQ(finding(run.report, "outlier").device, "cuda:2");
  EXPECT_GT(metric(run.report.results.at(0), "joules_per_operation"), 0);
  EXPECT_THAT(run.report.results[0].series.at(0).throttle, ElementsAre("power-cap"));
}

}  // namespace
}  // namespace assay::testing
