// Runs of one healthy machine differ. That must fail nothing, and must hide no real loss.
#include "model/result.hpp"
#include "reports/samples.hpp"

namespace assay::testing {
namespace {

/// Quick checks of one healthy virtual machine, some of them while other work ran on it.
std::vector<Report> runs_of_one_machine() {
  std::vector<Report> runs;
  for (const auto& file :
       std::filesystem::directory_iterator(ASSAY_SOURCE_DIRECTORY "/tests/reports/one-machine"))
    runs.push_back(read_report(file.path()));
  return runs;
}

Report at_speed(Report report, double speed) {
  for (Result& result : report.results) result.rate->value *= speed;
  return report;
}

TEST(Noise, NoTwoRunsOfAHealthyMachineAreARegression) {
  const std::vector<Report> runs = runs_of_one_machine();
  ASSERT_GE(runs.size(), 6);
  for (const Report& older : runs) {
    for (const Report& newer : runs)
      EXPECT_NE(compare(older, newer).verdict, Verdict::kFail) << older.started << newer.started;
    EXPECT_EQ(compare(older, at_speed(older, 0.5)).verdict, Verdict::kFail) << older.started;
  }
}

TEST(Noise, ThoseRunsAsHostsHaveNoBadOneUnlessItIsMuchSlower) {
  std::vector<Report> runs = runs_of_one_machine();
  std::ranges::sort(runs, {}, [](const Report& each) { return -each.results[0].rate->value; });
  runs.push_back(at_speed(runs[0], 0.3));
  for (Report& run : runs) {
    const std::string name = &run == &runs.back() ? "slow" : std::to_string(&run - runs.data());
    run = days_ago(1, run);
    run.hosts[0].name = name;
    run.findings.clear();
    for (Device& device : run.devices) device.host = name;
    for (Result& result : run.results) result.host = name;
  }
  EXPECT_THAT(bad_hosts(fleet_over(runs)), ElementsAre("slow"));
  runs.pop_back();
  EXPECT_THAT(bad_hosts(fleet_over(runs)), IsEmpty());
}

Report cpu_node(double speed) {
  Report report = node("a", speed);
  report.devices = {{"a", "cpu", "cpu", "CPU"}};
  for (Result& result : report.results) {
    result.device = "cpu";
    result.params["threads"] = std::uint64_t{4};
    result.metrics["cpu_over_wall"] = 3.98;
  }
  return report;
}

TEST(Noise, AQuietCpuThatLosesATenthFailsUnlessOtherWorkTookIt) {
  Report newer = cpu_node(0.9);
  EXPECT_EQ(compare(cpu_node(1), newer).verdict, Verdict::kFail);
  for (Result& result : newer.results) result.metrics["cpu_over_wall"] = 3.6;
  EXPECT_THAT(codes(compare(cpu_node(1), newer)), ElementsAre("noisy"));
}

TEST(Noise, OneUnsteadyResultCastsDoubtOnTheOthersOfItsRun) {
  Report newer = node("a", 0.85);
  newer.results[3].metrics["spread"] = 0.3;
  EXPECT_THAT(codes(compare(node("a"), newer)), ElementsAre("noisy"));
  EXPECT_EQ(compare(node("a"), at_speed(newer, 0.65)).verdict, Verdict::kFail);
}

TEST(Noise, OnlyALibrarysChoiceOfKernelIsAChangeInTheEnvironment) {
  const auto changes = [](const char* engine, bool raced) {
    std::array reports{cpu_node(1), cpu_node(1)};
    for (Report& report : reports) {
      Result& result = report.results[0];
      const bool first = &report == reports.data();
      result.engine = raced && first ? "native" : engine;
      result.kernel = first ? "one" : "another";
      if (raced) result.metrics["trial_rate." + result.engine] = 1e9;
    }
    return compare(reports[0], reports[1]).analysis->comparison->environment.size();
  };
  EXPECT_EQ(changes("native", false), 0);
  EXPECT_EQ(changes("blas", true), 0);
  EXPECT_EQ(changes("blas", false), 1);
}

TEST(Noise, RatesThatAreNeverComparedDoNotPass) {
  Report report = node("a");
  report.results = {memory_result("a", "alloc", 1 << 30, 9e9)};
  EXPECT_EQ(compare(report, report).verdict, Verdict::kWarn);
}

TEST(HugePages, TheirLossIsNamedAsTheCause) {
  Report older = cpu_node(1);
  Report newer = cpu_node(0.7);
  older.results[2].metrics["huge_page_share"] = 1.0;
  EXPECT_THAT(to_text(compare(older, newer)), Not(HasSubstr("huge")));
  newer.results[2].metrics["huge_page_share"] = 0.0;
  const Report report = compare(older, newer);
  EXPECT_THAT(to_text(report), HasSubstr("huge pages: granted -> not granted"));
  EXPECT_THAT(finding(report, "regression").remedy,
              AllOf(HasSubstr("transparent huge pages"), Not(HasSubstr("cooling"))));
}

TEST(HugePages, AProcessThatMayHaveNoneRecordsThat) {
  const Measured run = measure(
      "/usr/bin/python3 -c 'import ctypes, os, sys; PR_SET_THP_DISABLE = 41;"
      "ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0); os.execvp(\"assay\", sys.argv[1:])'"
      " assay memory --device cpu --threads 1 --op latency --sizes 16MiB --iters 1 --warmup 0");
  EXPECT_EQ(number_in(run.report.results.at(0).metrics, "huge_page_share"), 0) << run.err;
}

}  // namespace
}  // namespace assay::testing
