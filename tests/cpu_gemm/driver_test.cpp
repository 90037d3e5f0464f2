// How the driver shares a product among threads.
#include <omp.h>
#include <sched.h>
#include <sys/mman.h>

#include <assay/sdk/dtype.hpp>
#include <random>

#include "fixtures.hpp"

namespace assay::cpu::gemm {
namespace {

TEST(Driver, ReachesRowsThatLieMoreThanFourGibibytesApart) {
  const Team team(tiny_caches(2, 2));
  constexpr uint64_t kStride = (uint64_t{1} << 32) + 64;
  constexpr uint64_t kSize = 11;
  constexpr uint64_t kBytes = kSize * kStride * sizeof(float);
  void* space =
      mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0);
  ASSERT_NE(space, MAP_FAILED) << "this test needs 176 GiB of address space; raise `ulimit -v`";
  for (const assay_dtype dtype : {ASSAY_FP32, ASSAY_BF16, ASSAY_INT8}) {
    const assay_work work = product(dtype, kSize, kSize, kSize);
    const Operands dense(work, 3);
    std::array<assay_matrix, 3> spread{};
    for (uint64_t index = 0; index < spread.size(); ++index) {
      const assay_matrix& from = dense.matrices()[index];
      spread[index] = {space, 256 * index, kSize, kSize, kStride, 1, from.format};
      for (uint64_t at = 0; at < kSize * kSize; ++at) {
        sdk::store(spread[index], at / kSize, at % kSize, sdk::load(from, at / kSize, at % kSize));
      }
    }
    Driver(team, make_plan(team.layout(), best_kernel(dtype), work)).multiply(spread.data(), 1, 0);
    EXPECT_EQ(first_mismatch(work, spread.data()), "");
  }
  munmap(space, kBytes);
}

TEST(Driver, GivesTheSameBitsInEveryTurn) {
  const Team team(tiny_caches(3, 3));
  for (const assay_dtype dtype : {ASSAY_FP32, ASSAY_FP16, ASSAY_C128}) {
    const assay_work work = product(dtype, 53, 211, 401, true);
    Operands operands(work, 0);
    operands.randomize_inputs();
    Driver driver(team, make_plan(team.layout(), best_kernel(dtype), work));
    driver.multiply(operands.matrices(), 1, 0);
    const std::vector<char> first = operands.result();
    for (const uint64_t turn : {uint64_t{1}, uint64_t{2}, UINT64_MAX}) {
      operands.poison();
      driver.multiply(operands.matrices(), 1, turn);
      EXPECT_TRUE(operands.result() == first);
    }
  }
}

TEST(Driver, SumsEachElementOnTheOneThreadThatItNames) {
  Kernel signing = best_kernel(ASSAY_INT32);
  signing.multiply = [](const Strip& strip) {
    for (uint64_t row = 0; row < strip.rows; ++row) {
      auto* c = reinterpret_cast<int*>(strip.c + row * strip.c_stride);
      for (uint64_t col = 0; col < strip.cols; ++col) {
        c[col] = (strip.first ? 0 : c[col]) | 1 << omp_get_thread_num();
      }
    }
  };
  const Team team(tiny_caches(5, 3));
  const assay_work work = product(ASSAY_INT32, 67, 301, 300, true);
  const Operands operands(work, 0);
  Driver driver(team, with_small_blocks(make_plan(team.layout(), signing, work)));
  for (uint64_t turn = 0; turn < 6; ++turn) {
    driver.multiply(operands.matrices(), 1, turn);
    for (uint64_t at = 0; at < work.m * work.n; ++at) {
      ASSERT_EQ(sdk::load(operands.matrices()[2], at / work.n, at % work.n),
                1U << driver.thread_of(at / work.n, at % work.n));
    }
  }
  EXPECT_EQ(driver.thread_of(work.m, 0), -1);
}

/// Thread 1 is stuck in its first strip until thread 0 has begun `head_start` strips.
struct StalledThread {
  static constexpr int kStrips = 40;
  static inline std::atomic<int> head_start, begun, done;  // by thread 0

  static Kernel kernel(int strips_ahead) {
    head_start = strips_ahead;
    begun = done = 0;
    Kernel kernel = best_kernel(ASSAY_FP32);
    kernel.multiply = [](const Strip& strip) {
      if (omp_get_thread_num() == 0) ++(strip.first ? begun : done);
      while (omp_get_thread_num() == 1 && begun < head_start) sched_yield();
    };
    return kernel;
  }

  /// In two passes over k.
  static void multiply(int strips_ahead, bool repeatable, uint64_t turn) {
    const Kernel stalled = kernel(strips_ahead);
    const Team team(tiny_caches(2, 2));
    const assay_work work = product(ASSAY_FP32, kStrips * stalled.rows, 1, 256, repeatable);
    Driver(team, make_plan(team.layout(), stalled, work))
        .multiply(Operands(work, 0).matrices(), 1, turn);
  }
};

TEST(Driver, LetsAFastThreadTakeOverTheShareOfOneThatIsStuck) {
  StalledThread::multiply(StalledThread::kStrips - 1, false, 0);
  EXPECT_GE(StalledThread::begun, StalledThread::kStrips - 1);
}

TEST(Driver, HelpsInABurnAfterItsFirstTwoTurnsAndFinishesWhatItBegan) {
  for (const uint64_t turn : {0, 1}) {
    StalledThread::multiply(StalledThread::kStrips / 2, true, turn);
    EXPECT_EQ(StalledThread::begun, StalledThread::kStrips / 2);
  }
  StalledThread::multiply(StalledThread::kStrips - 1, true, 2);
  EXPECT_GE(StalledThread::begun, StalledThread::kStrips - 1);
  EXPECT_EQ(StalledThread::done, StalledThread::begun);
}

TEST(Driver, BatchesAndTransposedOperandsAreExact) {
  std::mt19937_64 random(4);
  const auto up_to = [&](uint64_t most) { return 1 + random() % most; };
  for (const Path& path : paths()) {
    for (const Kernel& kernel : path.kernels) {
      const bool real = !sdk::is_complex(kernel.dtype);
      for (int form = 0; form < 4; ++form) {
        const Team team(tiny_caches(static_cast<int>(up_to(3)), 2));
        const assay_work work = test::in_form(
            product(kernel.dtype, up_to(40), up_to(2 * kernel.cols), up_to(150), form == 2),
            real && form % 2 == 1, real && form >= 2, up_to(3));
        EXPECT_EQ(mismatch_of(team, make_plan(team.layout(), kernel, work), work, random()), "")
            << path << ", form " << form;
      }
    }
  }
}

TEST(Driver, SharesABatchByProductsUnlessManyThreadsWouldBeIdle) {
  const auto whole = [](uint64_t n, uint64_t batch, int threads) {
    return takes_whole_products(test::in_form(product(ASSAY_FP32, n, n, n), false, false, batch),
                                threads);
  };
  EXPECT_TRUE(whole(1024, 32, 16));
  EXPECT_TRUE(whole(16, 3, 16));
  EXPECT_FALSE(whole(1024, 17, 16));
  EXPECT_FALSE(whole(16, 1, 1));
}

TEST(Driver, PacksAWhereItsRowsCollideOrManyColumnsUseIt) {
  const Team team(tiny_caches(2, 2));
  for (const assay_dtype dtype : {ASSAY_FP64, ASSAY_FP32, ASSAY_INT32, ASSAY_C64, ASSAY_C128}) {
    for (const assay_work& work : {product(dtype, 9, 1001, 1024), product(dtype, 9, 4001, 131)}) {
      const Plan plan = make_plan(team.layout(), best_kernel(dtype), work);
      EXPECT_EQ(plan.pack_mode, PackMode::kByGroup);
      EXPECT_EQ(mismatch_of(team, plan, work, 5), "");
    }
  }
}

}  // namespace
}  // namespace assay::cpu::gemm
