// A burn's falls and pulses, on made-up numbers.
#include "checks/burn/burn.hpp"

#include <gmock/gmock.h>

#include <functional>

#include "checks/burn/fall.hpp"
#include "checks/burn/pulse.hpp"
#include "support/property.hpp"

namespace assay {
namespace {

/// A point each second.
std::vector<Interval> steps_of(int seconds, const std::function<double(int)>& rate_at) {
  std::vector<Interval> points;
  points.reserve(seconds);
  for (int at = 0; at < seconds; ++at) points.push_back({at + 1.0, 1, 1, 0, rate_at(at)});
  return points;
}

TEST(Fall, AStepHasItsTimeAndDepthEvenIfTheRateRecovers) {
  const auto points = steps_of(250, [](int at) { return at >= 100 && at < 170 ? 10 : 100; });
  const Fall fall = lasting_fall(points, 0.9, false).value();
  EXPECT_EQ(std::tie(fall.start_seconds, fall.during.elapsed_seconds), std::tuple(100, 170));
  EXPECT_NEAR(fall.during.rate / fall.before.rate, 0.1, 1e-9);
}

TEST(Fall, ASlowDeclineIsFound) {
  EXPECT_TRUE(lasting_fall(steps_of(250, [](int at) { return 100 - at / 8.0; }), 0.9, true));
}

TEST(Fall, AShortBurnIsJudgedOnlyAtItsEnd) {
  const auto points = steps_of(12, [](int at) { return at < 6 ? 100 : 50; });
  EXPECT_TRUE(lasting_fall(points, 0.7, true));
  EXPECT_FALSE(lasting_fall(points, 0.7, false));
}

TEST(Fall, AShortDipOrBurstIsNone) {
  testing::for_all([] {
    const int seconds = *rc::gen::inRange(12, 256);
    const int length = *rc::gen::inRange(0, std::min(seconds / 8, 30));
    const int start = *rc::gen::inRange(0, seconds);
    const double odd = *rc::gen::inRange(1, 300);
    const auto rate_at = [&](int at) {
      return at >= start && at < start + length ? odd : 98 + at * 7 % 5;
    };
    RC_ASSERT(!lasting_fall(steps_of(seconds, rate_at), 0.9, true));
  });
}

TEST(Fall, HasItsCauseAndSettlingAtThePowerLimitIsOnlyANote) {
  struct Row {
    bool gpu;
    Interval during;
    const char* cause;
    Severity severity = Severity::kWarn;
  };
  const std::vector<std::string> capped{"power-cap"};
  for (const Row& row : std::vector<Row>{
           {true, {.rate = 85, .power_watts = 695, .throttle = capped}, "settled", Severity::kInfo},
           {true, {.rate = 85, .power_watts = 695}, "settled", Severity::kInfo},
           {true, {.rate = 60, .power_watts = 400, .throttle = capped}, "held at 400 W"},
           {true, {.rate = 20, .power_watts = 695, .throttle = capped}, "no cause"},
           {true, {.rate = 85, .throttle = {"power-cap", "software-thermal"}}, "software-thermal"},
           {true, {.rate = 50, .clock_hertz = 1e9}, "from 2000 to 1000 MHz"},
           {false, {.rate = 65, .power_watts = 400}, "settled", Severity::kInfo},
           {false, {.rate = 50, .cpu_over_wall = 4, .cpus = {0, 1, 2, 3}}, "4 CPUs (0-3)"},
           {false, {.rate = 50, .cpu_over_wall = 4}, "4.0 CPUs, down from 8.0"}}) {
    Result result{.check = "burn", .metrics = {{"power_limit_watts", 700.0}}};
    result.fall = {90, {.rate = 100, .power_watts = 700, .clock_hertz = 2e9}, row.during};
    if (!row.gpu) result.fall->before.cpu_over_wall = 8;
    Notes notes;
    burn_rules({Report{}, Host{}, Device{.gpu = row.gpu}, {&result}}, notes);
    ASSERT_EQ(notes.size(), 1U);
    EXPECT_THAT(notes[0].evidence, ::testing::AllOf(::testing::HasSubstr("from 1:30"),
                                                    ::testing::HasSubstr(row.cause)));
    EXPECT_EQ(notes[0].severity, row.severity) << row.cause;
  }
}

TEST(Pulse, DevicesThatAskAtAnyTimeInAPeriodStartTogether) {
  const Pulse pulse(2);
  for (const double asked : {1000.0, 1000.3, 1001.999}) EXPECT_EQ(pulse.next_start(asked), 1002);
  EXPECT_TRUE(pulse.has_room(1000.9, 0.1));
  EXPECT_FALSE(pulse.has_room(1000.96, 0.1));
  EXPECT_FALSE(pulse.has_room(1001.5, 0.1));
  EXPECT_TRUE(pulse.has_room(1000.01, 5)) << "every pulse gets an iteration";
}

}  // namespace
}  // namespace assay
