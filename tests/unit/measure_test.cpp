// The parts of measuring that see only numbers.
#include <gmock/gmock.h>

#include <assay/assay.hpp>
#include <assay/sdk/pattern.hpp>
#include <cmath>
#include <set>

#include "checks/burn/stats.hpp"
#include "checks/gemm/shape_search.hpp"
#include "core/sizes.hpp"
#include "measure/footprint.hpp"
#include "measure/sizing.hpp"
#include "model/result.hpp"
#include "run/watchdog.hpp"
#include "support/property.hpp"
#include "verify/gemm_inputs.hpp"

namespace assay {
namespace {

TEST(StoppingRule, StopsEarlyOnlyWhenTheMedianIsSteady) {
  const StoppingRule rule;
  const std::vector steady{1.0, 1.001, 0.999, 1.0, 7.0};
  const std::vector unsteady{1.0, 1.3, 0.7, 1.6, 0.9};
  EXPECT_TRUE(rule.satisfied(steady, 0.3));
  EXPECT_FALSE(rule.satisfied(steady, 0.1));
  EXPECT_FALSE(rule.satisfied({1, 1, 1, 1}, 100));
  EXPECT_FALSE(rule.satisfied(unsteady, 0.3));
  EXPECT_TRUE(rule.satisfied(unsteady, 1.1));
  EXPECT_EQ(summarize(steady).max, 7) << "a slow sample is kept";
}

TEST(Histogram, HasTheMedianToOnePartInAThousand) {
  testing::for_all([] {
    auto nanoseconds = *rc::gen::nonEmpty(
        rc::gen::container<std::vector<int>>(rc::gen::inRange(1, 2'000'000'000)));
    Histogram histogram;
    for (const int each : nanoseconds) histogram.add(each * 1e-9);
    std::sort(nanoseconds.begin(), nanoseconds.end());
    RC_ASSERT(std::abs(histogram.summary().median / (nanoseconds[nanoseconds.size() / 2] * 1e-9) -
                       1) < 1e-3);
  });
}

TEST(BurnStats, AWeekStaysSmallAndLosesNoErrorOrPeak) {
  BurnStats stats(1e12, "flop/s", 5);
  constexpr int kIntervals = 7 * 86400 / 5;
  for (int i = 0; i < kIntervals; ++i) {
    const double seconds = i == 70'000 ? 10 : 5;
    stats.add_iteration(seconds, seconds, i != 1234);
    stats.add_readings({{ASSAY_SENSOR_TEMPERATURE_CELSIUS, i == 99'999 ? 91 : 60},
                        {ASSAY_SENSOR_POWER_WATTS, 400}});
    stats.close_interval(5.0 * (i + 1));
  }
  Result result;
  stats.write_to(result);
  EXPECT_LE(result.series.size(), Series::kMaxPoints);
  EXPECT_GE(result.series.size(), Series::kMaxPoints / 2);
  Interval all;
  for (const Interval& point : result.series) {
    all.iterations += point.iterations;
    all.errors += point.errors;
    all.temperature_celsius = std::max(all.temperature_celsius, point.temperature_celsius);
  }
  EXPECT_EQ(all.iterations, kIntervals);
  EXPECT_EQ(all.errors, 1U);
  EXPECT_EQ(all.temperature_celsius, 91);
  EXPECT_EQ(result.series.back().elapsed_seconds, 7 * 86400);
  EXPECT_EQ(number_in(result.metrics, "verified_iterations"), kIntervals - 1);
  EXPECT_EQ(number_in(result.metrics, "worst_interval_rate"), 1e11);
  EXPECT_NEAR(*number_in(result.metrics, "joules_per_operation"), 2e-9, 1e-12);
  EXPECT_LT(to_json(Report{.results = {result}}).size(), 100'000U);
}

TEST(BurnStats, EachIntervalHasItsOwnRateAndAShortOneIsMerged) {
  BurnStats stats(10, "flop/s", 2);
  for (const double seconds : {2.0, 2.5, 0.5}) {
    stats.add_iteration(seconds, seconds, true);
    EXPECT_EQ(stats.close_interval(0)->rate, 10 / seconds);
  }
  EXPECT_FALSE(stats.close_interval(0));
  Result result;
  stats.write_to(result);
  EXPECT_NEAR(*number_in(result.metrics, "best_interval_rate"), 20 / 3.0, 1e-12);
  EXPECT_NEAR(*number_in(result.metrics, "drop_from_start"), -1 / 3.0, 1e-12);
  EXPECT_EQ(number_in(result.metrics, "sustained_rate"), 6);
}

TEST(Watchdog, AllowsForAnnouncedWorkAndForASuspendedJob) {
  Watchdog watchdog(2);
  const auto wait = [&](int ticks) {
    for (int i = 0; i < ticks; ++i) watchdog.passed(0.1);
    return watchdog.expired();
  };
  watchdog.heard(10);
  EXPECT_FALSE(wait(120));
  EXPECT_TRUE(wait(5));
  watchdog.heard(0);
  watchdog.passed(3600);
  EXPECT_FALSE(wait(15));
  EXPECT_TRUE(wait(10));
}

TEST(Footprint, TheLargestSizeThatFitsIsTheLastOne) {
  const auto footprint_of = [](std::uint64_t n) {
    Footprint footprint;
    footprint.add({ASSAY_FORMAT_F64, n, n}, 3);
    return footprint;
  };
  const FreeMemory room{24 * kGiB, 24 * kGiB, UINT64_MAX, true};
  EXPECT_GT(footprint_of(46341).device_bytes, 48 * kGiB);
  EXPECT_EQ(largest_fitting(46341, room, footprint_of), 32767U);
  EXPECT_THAT([&] { require_memory(footprint_of(46341), room); },
              ::testing::ThrowsMessage<TooLarge>(
                  ::testing::ContainsRegex("needs 48.0 GiB .* 24 GiB .* is free")));
  EXPECT_FALSE(fits(footprint_of(1024), {kGiB, kGiB, 4 * kMiB, false}))
      << "one buffer is too large";
  EXPECT_FALSE(fits({kGiB, kGiB}, {kGiB, kGiB, kGiB, true})) << "unified memory counts both";
}

TEST(Levels, AWorkingSetIsNamedAfterTheCacheThatHoldsIt) {
  const std::vector<Cache> caches{{1, 32 << 10, 8}, {2, kMiB, 8}, {3, 32 * kMiB, 1}};
  EXPECT_EQ(level_of(caches, 8, 256 << 10), "L1");
  EXPECT_EQ(level_of(caches, 1, 256 << 10), "L2");
  EXPECT_EQ(level_of(caches, 8, 32 * kMiB), "L3");
  EXPECT_EQ(level_of(caches, 8, 48 * kMiB), "partly L3");
  EXPECT_EQ(level_of(caches, 8, kGiB), "memory");
}

TEST(ShapeSearch, ClimbsToThePeakAndTriesNothingTwice) {
  ShapeSearch search(cube(1024));
  std::set<Shape> tried;
  const auto off = [](std::uint64_t extent, double best) {
    return std::abs(std::log(static_cast<double>(extent) / best));
  };
  for (int i = 0; i < 150; ++i) {
    const Shape shape = *search.next();
    EXPECT_TRUE(tried.insert(shape).second);
    search.record(shape, 100 - off(shape.m, 3072) - off(shape.n, 1536) - off(shape.k, 768));
  }
  EXPECT_LT(off(search.best().m, 3072) + off(search.best().n, 1536) + off(search.best().k, 768),
            0.15);
}

TEST(ExactInputs, NoSumCanOutgrowTheAccumulatorOrTheOutput) {
  struct Row {
    Precision precision;
    double limit, widest;
  };
  testing::for_all([] {
    const std::uint64_t k =
        *rc::gen::inRange<std::uint64_t>(1, std::uint64_t{1} << *rc::gen::inRange(1, 36));
    for (const Row& row :
         {Row{{Dtype::kFp32, ASSAY_FORMAT_F32, ASSAY_FORMAT_F32, 24}, 0x1p24, 0x1p24},
          Row{{Dtype::kTf32, ASSAY_FORMAT_F32, ASSAY_FORMAT_F32, 24}, 0x1p24, 2048},
          Row{{Dtype::kFp64, ASSAY_FORMAT_F64, ASSAY_FORMAT_F64, 53}, 0x1p53, 0x1p31},
          Row{{Dtype::kFp16, ASSAY_FORMAT_F16, ASSAY_FORMAT_F16, 24}, 2048, 2048},
          Row{{Dtype::kBf16, ASSAY_FORMAT_BF16, ASSAY_FORMAT_BF16, 24}, 256, 256},
          Row{{Dtype::kFp8, ASSAY_FORMAT_E4M3, ASSAY_FORMAT_BF16, 14}, 256, 16}}) {
      const auto [a, b, exact] = exact_inputs(row.precision, k, 0);
      const double terms = std::ceil(static_cast<double>(k) / static_cast<double>(a.spacing));
      RC_ASSERT(exact && std::min(a.parameter, b.parameter) >= 1U);
      RC_ASSERT(static_cast<double>(std::max(a.parameter, b.parameter)) <= row.widest);
      RC_ASSERT(terms * static_cast<double>(a.parameter * b.parameter) <= row.limit);
    }
    RC_ASSERT(largest_output({Dtype::kFp16, ASSAY_FORMAT_F16, ASSAY_FORMAT_F16, 24}, k) <= 65504);
  });
}

TEST(Scalars, NarrowFormatsHaveTheirStandardBits) {
  EXPECT_EQ(sdk::encode(ASSAY_FORMAT_F16, -2048), 0xE800U);
  EXPECT_EQ(sdk::encode(ASSAY_FORMAT_BF16, 1.5), 0x3FC0U);
  EXPECT_EQ(sdk::decode(ASSAY_FORMAT_F16, 0x0001), 0x1p-24);
  EXPECT_EQ(sdk::decode(ASSAY_FORMAT_E4M3, 0x7E), 448);
  EXPECT_EQ(sdk::decode(ASSAY_FORMAT_E4M3_FNUZ, 0x7F), 240);
  EXPECT_TRUE(std::isnan(sdk::decode(ASSAY_FORMAT_E4M3_FNUZ, 0x80)));
  EXPECT_TRUE(std::isnan(sdk::decode(ASSAY_FORMAT_F16, 0x7C00)));
}

TEST(Chain, IsOneCycleThroughEveryLine) {
  testing::for_all([] {
    const std::uint64_t lines = *rc::gen::inRange<std::uint64_t>(1, 5000);
    std::uint64_t length = 1;
    for (std::uint64_t line = sdk::next_in_chain(0, lines); line != 0;
         line = sdk::next_in_chain(line, lines))
      ++length;
    RC_ASSERT(length == lines);
  });
}

}  // namespace
}  // namespace assay
