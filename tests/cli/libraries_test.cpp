// A library that crashes or is slow is named, and is not the machine's fault.
#include "common.hpp"

namespace assay::testing {
namespace {

Measured with_troubled_blas(const std::string& trouble, const std::string& arguments) {
  return measure("ASSAY_ONEDNN=/none TROUBLE=" + trouble + " assay " + arguments +
                 " --device cpu --blas $TESTING/troubled-blas.so");
}

std::vector<std::string> verified_engines(const Report& report) {
  std::vector<std::string> engines;
  for (const Result& result : report.results) {
    if (result.verified) engines.push_back(result.engine);
  }
  return engines;
}

TEST(Libraries, OneThatDiesIsNamedAndTheOtherEnginesGoOn) {
  for (const auto& [trouble, evidence] : {std::pair{"illegal-instruction", "signal 4"},
                                          {"exit", "code 2.*libkernels.so"},
                                          {"exit-at-start", "was loaded.*libkernels.so"}}) {
    for (const std::string engine : {"auto", "all"}) {
      SCOPED_TRACE(trouble);
      SCOPED_TRACE(engine);
      const Measured run =
          with_troubled_blas(trouble, "gemm --sizes 32,48 --iters 1 --warmup 0 --engine " + engine);
      EXPECT_EQ(run.code, 0);
      EXPECT_TRUE(run.report.complete);
      EXPECT_THAT(codes(run.report), ElementsAre("library-failed"));
      EXPECT_THAT(finding(run.report, "library-failed").evidence,
                  ContainsRegex(std::string("Engine blas.*troubled-blas.so.*") + evidence));
      EXPECT_THAT(verified_engines(run.report), ElementsAre("native", "native"));
    }
  }
}

TEST(Libraries, OneThatWasAskedForAndDiesIsAnErrorWithTheVariableThatForcedIt) {
  const Measured run =
      with_troubled_blas("illegal-instruction OPENBLAS_CORETYPE=SkylakeX", "gemm --sizes 32,48");
  EXPECT_EQ(run.code, 3);
  EXPECT_EQ(run.report.results.at(0).cause, Cause::kLibraryFailed);
  EXPECT_THAT(finding(run.report, "library-failed").evidence, HasSubstr("OpenBLAS 0.0.1"));
  EXPECT_EQ(finding(run.report, "library-failed").command, "unset OPENBLAS_CORETYPE");
}

TEST(Libraries, ASignalFromOutsideIsNotTheLibrarys) {
  EXPECT_THAT(codes(with_troubled_blas("killed", "gemm --sizes 32").report),
              ElementsAre("worker-died"));
}

TEST(Libraries, AHealthyOneHasNoFindingAndItsThreadLimitOnlyWhereThatCounts) {
  const auto with_threads = [](const std::string& count) {
    return with_troubled_blas("none", "gemm --sizes 32 --iters 1 --threads " + count).report;
  };
  const Report one = with_threads("1");
  EXPECT_THAT(codes(one), IsEmpty());
  EXPECT_FALSE(one.hosts.at(0).libraries.contains("BLAS thread limit"));
  EXPECT_EQ(with_threads("2").hosts.at(0).libraries.at("BLAS thread limit"), "1");
}

TEST(Libraries, ASlowTrialIsRepeatedBeforeItIsReported) {
  if (kSanitized) GTEST_SKIP() << "`native` is then slower than the disturbed library";
  const Measured run = with_troubled_blas(
      "slow-start", "gemm --sizes 1024 --iters 1 --warmup 0 --threads 1 --engine auto");
  constexpr double kDisturbedRate = 2.0 * 1024 * 1024 * 1024 / 0.25;
  const Result& result = run.report.results.at(0);
  EXPECT_GT(metric(result, "trial_rate.blas"),
            std::min(kDisturbedRate, 0.5 * metric(result, "trial_rate.native")));
}

}  // namespace
}  // namespace assay::testing
