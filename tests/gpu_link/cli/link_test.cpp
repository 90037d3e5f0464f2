#include <gmock/gmock.h>

#include "host/installation.hpp"
#include "model/result.hpp"
#include "support/process.hpp"

namespace assay::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

Measured link_with(const std::string& role, const std::string& options = "--sizes 70001") {
  return measure("ASSAY_PLUGIN_PATH=$TESTING/stand-in ASSAY_STAND_IN_GPUS=3 ASSAY_LINK_DOUBLE=" +
                 role + " assay link --device cuda --iters 2 " + options);
}

TEST(GpuLink, EveryOrderedPairAndTheAllReduceAreVerified) {
  const Measured run = link_with("healthy");
  EXPECT_EQ(run.code, 0) << run.err;
  ASSERT_EQ(run.report.results.size(), 7U);
  for (const Result& result : run.report.results) EXPECT_TRUE(result.verified);
  EXPECT_EQ(run.report.results[0].kernel, "direct");
  const Result& reduced = run.report.results.back();
  EXPECT_EQ(reduced.engine, "nccl");
  EXPECT_DOUBLE_EQ(*number_in(reduced.metrics, "bus_rate"), reduced.rate->value * 4 / 3);
}

TEST(GpuLink, CopiesWithoutPeerAccessSaySo) {
  EXPECT_EQ(link_with("no-peers").report.results.at(0).kernel, "through the host");
}

TEST(GpuLink, MissingNcclAffectsOnlyTheAllReduce) {
  const Measured run = link_with("no-nccl");
  EXPECT_EQ(run.code, 0);
  EXPECT_EQ(run.report.results.at(6).status, Status::kUnsupported);
}

TEST(GpuLink, AWrongLastByteFails) {
  const Measured run = link_with("corrupt");
  EXPECT_EQ(run.code, 1);
  EXPECT_THAT(finding(run.report, "wrong-result").evidence, HasSubstr("cuda:1 received"));
  EXPECT_EQ(finding(run.report, "wrong-result").device, "cuda:1");
}

TEST(GpuLink, AnInjectedFlipCorruptsTheSumToo) {
  EXPECT_EQ(link_with("healthy", "--sizes 64 --inject bitflip").report.results.at(6).cause,
            Cause::kWrongResult);
}

TEST(GpuLink, ASlowGpuIsNamed) {
  EXPECT_EQ(finding(link_with("slow").report, "slow-node").device, "cuda:1");
}

TEST(GpuLink, TheWatchdogStopsAHungCopy) {
  EXPECT_THAT(codes(link_with("hung", "--sizes 64 --timeout 2").report),
              Contains("worker-stalled"));
}

Finished check_with(const std::string& setting, const std::string& options) {
  return shell(
      "ASSAY_PLUGIN_PATH=$TESTING/stand-in ASSAY_STAND_IN_GPUS=2 ASSAY_STAND_IN_MEMORY_MIB=100 "
      "ASSAY_STAND_IN_PACED=0 "
      "ASSAY_LINK_DOUBLE=" +
      setting + " assay --level standard --device cuda --iters 1 --warmup 0 " + options);
}

TEST(GpuLink, AStandardCheckMeasuresThemAfterEachDevice) {
  const Finished run =
      check_with("healthy", "--only pipeline,link --json r.json && cat r.json >&2");
  EXPECT_EQ(run.code, 0) << run.out;
  EXPECT_THAT(run.out, ::testing::ContainsRegex("pipeline fused.*peer-copy 128 MiB.*all-reduce"));
  const Report report = report_from(run.err.substr(run.err.find('{')));
  ASSERT_EQ(report.results.size(), 2 * 3 + 2 * 3U);
  for (const Result& result : report.results) EXPECT_TRUE(result.verified) << title_of(result);
}

TEST(GpuLink, AWrongCopyFailsACheckWhicheverRankHasTheGpu) {
  ASSERT_TRUE(find_plugins("mpi").contains("mpich")) << "MPICH is not installed";
  const Report report =
      report_from(check_with("corrupt ASAN_OPTIONS=detect_leaks=0 mpiexec.hydra -np 2",
                             "--only pipeline,link --json -")
                      .out);
  EXPECT_EQ(report.verdict, Verdict::kFail);
  EXPECT_THAT(finding(report, "wrong-result").evidence, HasSubstr("between cuda:0 and cuda:1"));
}

TEST(GpuLink, AnEccOrNvlinkErrorFailsOnlyTheCardThatGaveIt) {
  for (const char* role : {"error-214", "error-220"}) {
    const Measured run = link_with(role);
    EXPECT_EQ(run.code, 1) << role;
    EXPECT_THAT(codes(run.report), ::testing::ElementsAre("device-fault"));
    EXPECT_EQ(finding(run.report, "device-fault").device, "cuda:1");
  }
  EXPECT_EQ(link_with("error-700").code, 3);
}

TEST(GpuLink, NothingIsCopiedWhileACardIsInAThermalSlowdown) {
  const Measured run = link_with("healthy ASSAY_STAND_IN_THROTTLE=2:64");
  EXPECT_EQ(finding(run.report, "throttled").device, "cuda:2");
  EXPECT_EQ(run.report.results.size(), 1U);
}

TEST(GpuLink, AnEccErrorThatOnlyTheCounterShowsFailsItsCard) {
  const Measured run = link_with("healthy ASSAY_STAND_IN_ECC_UNCORRECTED=0:0+1");
  EXPECT_EQ(run.code, 1);
  EXPECT_EQ(finding(run.report, "ecc-errors").device, "cuda:0");
}

TEST(GpuLink, ACheckLeavesOutMigInstancesAndStoppedCards) {
  const Finished mig =
      check_with("healthy ASSAY_STAND_IN_NAME='H100 MIG 3g.40gb'", "--only pipeline,link");
  EXPECT_EQ(mig.code, 0) << mig.out << mig.err;
  EXPECT_THAT(mig.out, HasSubstr("links of MIG instances: MIG supports neither"));
  const Finished hot = check_with("healthy ASSAY_STAND_IN_THROTTLE=1:64", "--only pipeline,link");
  EXPECT_THAT(hot.out, HasSubstr("links of cuda:1: it failed an earlier test"));
  for (const Finished& run : {mig, hot})
    EXPECT_THAT(run.out, ::testing::Not(HasSubstr("peer-copy")));
}

TEST(GpuLink, BuffersThatDoNotFitAreAnError) {
  EXPECT_EQ(link_with("healthy", "--sizes 1GiB").code, 3);
}

}  // namespace
}  // namespace assay::testing
