#include "model/result.hpp"
#include "on_stand_in.hpp"

namespace assay::testing {
namespace {

TEST(GpuMemtest, IsAPartOfTheStandardCheckAndCoversMostOfTheCard) {
  const std::string check = on_stand_in("MEMORY_MIB=64 PACED=0") + " check --device cuda";
  const Report report = measure(check + " --level standard --only memtest").report;
  EXPECT_EQ(report.verdict, Verdict::kPass);
  ASSERT_EQ(report.results.size(), 1U);
  EXPECT_EQ(text_in(report.results[0].params, "memory"), "90%");
  EXPECT_EQ(metric_of(report.results[0], Metric::kPasses), 1);
  EXPECT_EQ(shell(check + " --only memtest").code, 2) << "it is not in the quick check";
}

TEST(GpuMemtest, ASizeThatTheCacheHoldsIsAWarning) {
  const Report report = measure(on_stand_in("") + " memtest --device cuda --memory 4KiB").report;
  EXPECT_THAT(finding(report, "partly-tested").evidence, HasSubstr("cache (L2)"));
}

TEST(GpuMemtest, ANewUncorrectableErrorStopsIt) {
  const Measured run =
      measure(on_stand_in("ECC_UNCORRECTED=0+1") + " memtest --device cuda --memory 8MiB");
  EXPECT_EQ(run.code, 1);
  EXPECT_THAT(codes(run.report), ElementsAre("ecc-errors"));
}

}  // namespace
}  // namespace assay::testing
