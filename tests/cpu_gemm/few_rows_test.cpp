// Products with few rows, whose B is read in place.
#include "cpu/gemm/few_rows.hpp"

#include <random>

#include "cpu/gemm/engines.hpp"
#include "fixtures.hpp"

namespace assay::cpu::gemm {
namespace {

std::string mismatch_with_few_rows(const Team& team, const FewRowsPlan& plan,
                                   const assay_work& work, uint64_t seed) {
  const Operands operands(work, seed);
  FewRowsDriver(team, plan).multiply(operands.matrices(), 2);
  return first_mismatch(work, operands.matrices());
}

TEST(FewRows, EveryNumberOfRowsIsExactWithBStoredEitherWay) {
  std::mt19937_64 random(5);
  const auto up_to = [&](uint64_t most) { return 1 + random() % most; };
  const Team team(tiny_caches(1, 1));
  for (const Path& path : paths()) {
    for (const Kernel& kernel : path.kernels) {
      if (kernel.few_rows == nullptr) continue;
      for (const uint64_t rows : {1, 2, 3, 4, 5, 8, 9, 10, 11, 16, 17, 27}) {
        for (const bool transposed_b : {false, true}) {
          const assay_work work = test::in_form(product(kernel.dtype, rows, up_to(45), up_to(100)),
                                                random() % 4 == 0, transposed_b, 1);
          const FewRowsPlan plan = plan_few_rows(team.layout(), *kernel.few_rows, work);
          ASSERT_EQ(mismatch_with_few_rows(team, plan, work, random()), "")
              << path << ", type " << kernel.dtype << ", " << work.m << "x" << work.n << "x"
              << work.k << (transposed_b ? " transposed" : "");
        }
      }
    }
  }
}

TEST(FewRows, CrewsBlocksSlabsAndBatchesAreExact) {
  std::mt19937_64 random(6);
  const auto up_to = [&](uint64_t most) { return 1 + random() % most; };
  int crews_that_split_k = 0;
  for (int trial = 0; trial < 24; ++trial) {
    const auto dtype = std::array{ASSAY_FP32, ASSAY_BF16, ASSAY_INT8}[trial % 3];
    const Team team(tiny_caches(static_cast<int>(up_to(4)), 2));
    const assay_work work = test::in_form(product(dtype, up_to(6), up_to(300), up_to(700)), false,
                                          trial % 2 == 1, trial % 4 < 2 ? 1 : up_to(4));
    for (const Choice& choice : kernels_for(dtype, usable_isas(nullptr))) {
      if (choice.kernel->few_rows == nullptr) continue;
      FewRowsPlan plan = plan_few_rows(team.layout(), *choice.kernel->few_rows, work);
      plan.block_cols = std::min(plan.block_cols, 2 * plan.kernel->cols);
      crews_that_split_k += plan.crew_size > 1 ? 1 : 0;
      ASSERT_EQ(mismatch_with_few_rows(team, plan, work, random()), "") << "trial " << trial;
    }
  }
  EXPECT_GT(crews_that_split_k, 0);
}

TEST(FewRows, IsForAWideAndDeepBAndNotForABurn) {
  const Team team(tiny_caches(2, 2));
  const auto is_chosen = [&](const assay_work& work) {
    const Operands operands(work, 0);
    const GemmContext context{&team, usable_isas(nullptr), ""};
    return prepare_gemm(context, work, operands.matrices())->kernel().ends_with("few rows");
  };
  EXPECT_TRUE(is_chosen(product(ASSAY_FP32, 1, 256, 256)));
  EXPECT_TRUE(is_chosen(product(ASSAY_FP32, 64, 256, 256)));
  EXPECT_FALSE(is_chosen(product(ASSAY_FP32, 65, 300, 300)));
  EXPECT_FALSE(is_chosen(product(ASSAY_FP32, 64, 64, 64)));
  EXPECT_FALSE(is_chosen(product(ASSAY_FP32, 1, 256, 256, true)));
  EXPECT_FALSE(is_chosen(product(ASSAY_C64, 1, 256, 256)));
}

TEST(FewRows, EveryThreadOfALargeMachineHasWorkAndLittleScratch) {
  const FewRowsKernel& kernel = *kAvx512Model[1].few_rows;
  for (const ThreadLayout& layout : machines()) {
    for (const uint64_t rows : {1, 64}) {
      const FewRowsPlan plan =
          plan_few_rows(layout, kernel, product(ASSAY_FP32, rows, 11008, 4096));
      EXPECT_EQ(plan.crews * plan.crew_size, std::ssize(layout.slots));
      EXPECT_LE(plan.crews * kernel.cols, plan.cols);
      EXPECT_LE(plan.crew_size * kernel.run_depth, plan.depth);
      EXPECT_LE(plan.sums_bytes + plan.packed_bytes, l2_share(layout.caches) / 2);
    }
  }
}

}  // namespace
}  // namespace assay::cpu::gemm
