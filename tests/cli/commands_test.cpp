#include <cmath>

#include "common.hpp"

namespace assay::testing {
namespace {

TEST(Check, TheDefaultCheckIsVerifiedAndFitsOneScreen) {
  Process process("assay --device cpu --iters 1 --json r.json");
  const Finished run = process.wait();
  EXPECT_THAT(run.out, ContainsRegex("gemm fp64 .*FLOP/s .*FLOP/s .*% +verified"));
  for (const char* row :
       {"gemm fp32", "each core", "memory copy", "memory fill", "pipeline fused", "Verdict: "}) {
    EXPECT_THAT(run.out, HasSubstr(row));
  }
  EXPECT_THAT(run.out + run.err, Not(HasSubstr("\x1b"))) << "a pipe gets plain text";
  EXPECT_THAT(run.err, HasSubstr("[1/6] cpu: gemm fp64"));
  const Report report = stored(process);
  EXPECT_TRUE(report.complete);
  EXPECT_THAT(report.skipped, Not(IsEmpty()));
  for (const Result& result : report.results) EXPECT_TRUE(result.verified) << title_of(result);
}

TEST(Gemm, ProgressNamesTheEngineWhereAllAreRun) {
  const Finished run = Process("assay gemm --device cpu --engine all --sizes 64 --iters 1").wait();
  EXPECT_THAT(run.err, HasSubstr("cpu: gemm fp32 64 by native"));
}

TEST(Info, DescribesTheMachineAsThisProcessSeesIt) {
  if (!has_cpus_0_and_1()) GTEST_SKIP();
  const Measured run =
      measure("OMP_PROC_BIND=true OPENBLAS_NUM_THREADS=3 taskset -c 1 assay info --device cpu");
  EXPECT_EQ(run.code, 0);
  EXPECT_THAT(run.report.ranks.at(0).cpus, ElementsAre(1));
  EXPECT_EQ(run.report.devices.at(0).threads, 1U);
  EXPECT_EQ(run.report.hosts.at(0).environment.at("OPENBLAS_NUM_THREADS"), "3");
  EXPECT_THAT(shell("assay info").out,
              ContainsRegex("instruction sets.*cgroup|cgroup.*instruction sets"));
}

TEST(Rates, AreTheWorkOfOneIterationOverTheMedian) {
  const auto work_of = [](const std::string& arguments) {
    const Result result =
        measure("assay " + arguments + " --device cpu --iters 3").report.results.at(0);
    EXPECT_EQ(result.seconds.value().samples, 3U);
    return std::round(result.rate.value().value * result.seconds->median);
  };
  EXPECT_EQ(work_of("gemm --sizes 30x50x70"), 2 * 30 * 50 * 70);
  EXPECT_EQ(work_of("gemm --sizes 30 --dtype c64"), 8 * 30 * 30 * 30);
  EXPECT_EQ(work_of("memory --op fill --sizes 1MB"), 1e6);
  EXPECT_EQ(work_of("memory --op copy --sizes 1MB"), 2e6);
  EXPECT_EQ(work_of("memory --op triad --sizes 1MB"), 3e6);
  EXPECT_EQ(work_of("pipeline --n 1e5"), 5 * 4e5);
  EXPECT_EQ(work_of("pipeline --n 1e5 --mode reduce"), 3 * 4e5);
  EXPECT_EQ(work_of("pipeline --n 1e5 --mode staged"), 8 * 4e5);
}

TEST(Rates, ShortWorkIsTimedInBatchesWhateverItersSays) {
  const auto iterations = [](const std::string& arguments) {
    return metric(measure("assay " + arguments + " --device cpu --iters 3").report.results.at(0),
                  "iterations");
  };
  EXPECT_GT(iterations("memory --op read --sizes 16KiB --threads 1"), 3);
  EXPECT_EQ(iterations("memory --op read --sizes 16KiB --warmup 0"), 3);
  EXPECT_EQ(iterations("pipeline --n 1000"), 3) << "its sum and total time are for those";
}

TEST(Pipeline, TheSumFollowsTheSeedAndNotTheThreads) {
  const auto sum = [](const std::string& arguments) {
    return metric(
        measure("assay pipeline --device cpu --n 1000003 " + arguments).report.results.at(0),
        "result");
  };
  const double once = sum("--iters 1 --threads 1");
  EXPECT_EQ(sum("--iters 1 --threads 3"), once);
  EXPECT_DOUBLE_EQ(sum("--threads 2"), 10 * once);
  EXPECT_NE(sum("--iters 1 --seed 1"), once);
}

TEST(Gemm, AutoNamesTheFastestEngine) {
  const Result result =
      measure("assay gemm --device cpu --sizes 96 --iters 1").report.results.at(0);
  EXPECT_GE(1.031 * metric(result, ("trial_rate." + result.engine).c_str()),
            std::max(metric(result, "trial_rate.native"), metric(result, "trial_rate.blas")));
}

TEST(Gemm, ASearchEndsWithOneVerifiedShape) {
  const Report report = measure("assay gemm --device cpu --search-time 2").report;
  ASSERT_EQ(report.results.size(), 1U);
  EXPECT_TRUE(report.results[0].verified);
  EXPECT_GE(metric(report.results[0], "shapes_tried"), 1);
}

TEST(Memory, ASweepNamesEachCacheAndNodesMakeAMatrix) {
  EXPECT_THAT(shell("assay memory --device cpu --op read --sizes caches --iters 1 --warmup 0").out,
              ContainsRegex("read 8 KiB +L1 .*memory .*plateau +L1 +L2"));
  const Measured numa = measure("assay memory --numa --iters 1 --warmup 0");
  if (!can_bind_memory()) GTEST_SKIP() << "this container forbids set_mempolicy";
  EXPECT_EQ(text_in(numa.report.results.at(1).params, "memory_node"), "0");
  EXPECT_TRUE(numa.report.results[1].verified);
}

TEST(Refusals, ASizeThatDoesNotFitLeavesTheOthersRunning) {
  const Measured sweep = measure("assay gemm --device cpu --sizes 5000000,64 --iters 1");
  EXPECT_EQ(sweep.code, 0);
  EXPECT_THAT(sweep.report.results.at(0).reason.value(),
              ContainsRegex("needs .* bytes.* is free; the largest size"));
  EXPECT_GT(metric(sweep.report.results[0], "needed_bytes"), 3e14);
  EXPECT_TRUE(sweep.report.results.at(1).verified);
  EXPECT_EQ(sweep.report.verdict, Verdict::kWarn);
  for (const char* alone : {"gemm --sizes 5000000", "gemm --sizes 1x1x1e15", "memory --sizes 900TB",
                            "pipeline --n 1e14", "burn --n 5000000", "burn --memory 900TB"}) {
    const Measured run = measure(std::string("assay ") + alone + " --device cpu");
    EXPECT_EQ(run.code, 3) << alone;
    EXPECT_THAT(codes(run.report), Contains("no-memory")) << alone;
  }
}

TEST(Refusals, AnAddressSpaceLimitCountsAsMemory) {
  if (kSanitized) GTEST_SKIP() << "a sanitizer reserves terabytes";
  const Measured run =
      measure("ulimit -v 1500000; assay memory --device cpu --op copy --sizes 1GiB --threads 2");
  EXPECT_EQ(run.code, 3);
  EXPECT_LT(metric(run.report.results.at(0), "free_bytes"), 1.6e9);
}

TEST(Refusals, BadArgumentsAreExit2AndTouchNoFile) {
  for (const char* arguments :
       {"gemm --sizes 0", "gemm --device tpu", "gemm --engine warp --device cpu", "gemm --isa mmx",
        "gemm --blas /dev/null", "gemm --blas missing.so", "--expect missing.toml",
        "--baseline missing.json"}) {
    Process process(std::string("echo old > r.json; assay ") + arguments + " --json r.json");
    const Finished run = process.wait();
    EXPECT_EQ(run.code, 2) << arguments;
    EXPECT_THAT(run.err, HasSubstr("assay: --")) << arguments;
    EXPECT_EQ(process.folder().read("r.json"), "old\n");
  }
}

TEST(Refusals, WhatIsAbsentIsExit3BeforeAnyMeasuring) {
  for (const char* arguments :
       {"--device cpu,cuda:99", "--device cpu:1", "--device GPU-00000000-0000"}) {
    const Measured run = measure(std::string("assay gemm ") + arguments);
    EXPECT_EQ(run.code, 3) << arguments;
    EXPECT_THAT(run.report.results, IsEmpty());
    EXPECT_THAT(codes(run.report), Contains("unavailable"));
  }
  EXPECT_EQ(shell("assay gemm --device cpu --dtype tf32 --sizes 64").code, 3);
}

TEST(Check, AMinimumFromAFileOrABaselineIsEnforced) {
  const std::string check =
      "assay --device cpu --only cores,gemm --skip cores --engine native --iters 1 --warmup 0";
  const Measured floor =
      measure("printf '[[device]]\\nname=\"cpu\"\\ngemm.fp64=\"9 PFLOP/s\"' > e.toml; " + check +
              " --expect e.toml");
  EXPECT_EQ(floor.code, 1);
  EXPECT_EQ(metric(floor.report.results.at(0), "measurements"), 2);
  const Measured later = measure(
      check + " --quiet --json old.json >&2; sed -i '/\"rate\"/{n;s/: .*,/: 1e16,/}' old.json; " +
      check + " --baseline old.json");
  EXPECT_THAT(finding(later.report, "regression").evidence, HasSubstr("old.json"));
}

TEST(Help, HasExamples) {
  EXPECT_THAT(shell("assay --help").out, ContainsRegex("Examples:.*Commands.*burn"));
  EXPECT_THAT(shell("assay help gemm").out, HasSubstr("assay gemm --dtype"));
}

}  // namespace
}  // namespace assay::testing
