// Products of a model's shapes on a GPU.
#include "model/result.hpp"
#include "on_stand_in.hpp"

namespace assay::testing {
namespace {

TEST(GpuShapes, OneRowIsBoundByMemoryAndIsNoFault) {
  const Report report =
      measure(on_stand_in("PACED=0") +
              " gemm --dtype bf16 --sizes 1x256x256 --batch 3 --transpose b --iters 2 --warmup 0")
          .report;
  EXPECT_THAT(codes(report), IsEmpty());
  const Result& result = report.results.at(0);
  EXPECT_EQ(bound_text(result), "memory");
  EXPECT_LT(result.ceiling.value().value, result.ceiling->compute_limit.value());
  EXPECT_EQ(result.level, "memory");
}

TEST(GpuShapes, ALayoutThatTheHardwareLacksIsUnsupportedAndNoFault) {
  const Report report =
      measure(on_stand_in("PACED=0") +
              " gemm --dtype fp16,fp8,c64 --sizes 32 --transpose a --iters 2 --warmup 0")
          .report;
  EXPECT_EQ(report.verdict, Verdict::kPass);
  EXPECT_TRUE(report.results.at(0).verified);
  EXPECT_THAT(report.results.at(1).reason.value(), HasSubstr("A cannot be transposed"));
  EXPECT_THAT(report.results.at(2).reason.value(), HasSubstr("complex matrix transposed"));
}

}  // namespace
}  // namespace assay::testing
