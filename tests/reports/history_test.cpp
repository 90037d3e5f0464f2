#include <random>

#include "core/text.hpp"
#include "history/shifts.hpp"
#include "reports/samples.hpp"

namespace assay::testing {
namespace {

using Speed = double (*)(int night);

double steady(int /*night*/) { return 1; }
double stepped(int night) { return night < 18 ? 1 : 0.9; }
double declining(int night) { return 1 - 0.1 * night / 29; }

std::vector<FoundShift> shifts_of(Speed speed, int seed, int count = 30) {
  std::mt19937 draw(seed);
  std::normal_distribution noise(1.0, 0.015);
  std::vector<RunRate> runs(count);
  for (int night = 0; night < count; ++night) runs[night] = {speed(night) * noise(draw), 0.01};
  return find_shifts(runs, 5).shifts;
}

TEST(Shifts, StepsAndDeclinesAreFoundAndNoiseIsNot) {
  int steps = 0;
  int declines = 0;
  for (int seed = 0; seed < 100; ++seed) {
    for (const FoundShift& each : shifts_of(stepped, seed)) steps += !each.gradual && each.to == 18;
    for (const FoundShift& each : shifts_of(declining, seed)) declines += each.gradual;
    EXPECT_THAT(shifts_of(steady, seed), IsEmpty());
  }
  EXPECT_GE(steps, 95);
  EXPECT_GE(declines, 95);
}

TEST(Shifts, SlowNightsAndASmallChangeAreNone) {
  EXPECT_THAT(shifts_of([](int night) { return night % 9 == 4 || night > 27 ? 0.5 : 1; }, 1),
              IsEmpty());
  EXPECT_THAT(shifts_of([](int night) { return night < 100 ? 1 : 0.97; }, 1, 200), IsEmpty());
}

TEST(Shifts, SeveralInOneSeriesAreToldApart) {
  const auto dip = shifts_of([](int night) { return night / 10 == 1 ? 0.8 : 1; }, 1);
  ASSERT_EQ(dip.size(), 2);
  EXPECT_TRUE(dip[0].to == 10 && !dip[0].lasting && dip[1].to == 20);
  const auto stairs =
      shifts_of([](int night) { return night < 10   ? 1
                                       : night < 20 ? 0.9
                                                    : 0.8; }, 1);
  ASSERT_EQ(stairs.size(), 2);
  EXPECT_TRUE(!stairs[0].gradual && stairs[0].lasting && !stairs[1].gradual);
  const auto late = shifts_of([](int night) { return declining(std::max(night - 70, 0)); }, 1, 100);
  ASSERT_EQ(late.size(), 1);
  EXPECT_TRUE(late[0].gradual && late[0].from > 60);
}

TEST(Shifts, RunsThatAreSlowAndMuchNoisierAreNone) {
  std::vector<RunRate> runs(20, {1, 0.01});
  runs.resize(30, {0.7, 0.25});
  EXPECT_THAT(find_shifts(runs, 5).shifts, IsEmpty());
}

std::vector<Report> nights(const std::string& host, Speed speed, int count = 30) {
  std::vector<Report> reports;
  for (int night = 0; night < count; ++night) {
    reports.push_back(days_ago(count - night, node(host, speed(night))));
    reports.back().command = {"assay", "check"};
  }
  return reports;
}

Report history_over(const std::vector<Report>& reports, HistoryOptions options = {}) {
  const Scratch folder;
  options.now = kNow;
  return history(store(folder, reports), options);
}

TEST(History, ASteadyHostPassesAndAShortHistoryDoesNot) {
  const Report report = history_over(nights("a", steady, 6));
  EXPECT_EQ(report.verdict, Verdict::kPass);
  EXPECT_EQ(report.analysis->history->series.at(3).rates.size(), 6);
  EXPECT_THAT(codes(history_over(nights("a", steady, 5))), ElementsAre("too-few-runs"));
}

TEST(History, ARateThatVariesTooMuchToJudgeDoesNotPass) {
  const Report report = history_over(nights("a", [](int night) { return 1 + 0.1 * (night % 3); }));
  EXPECT_THAT(codes(report), ElementsAre("noisy"));
  const Report sudden = history_over(nights(
      "a", [](int night) { return night < 9 ? 1 : 0.5; }, 10));
  EXPECT_THAT(finding(sudden, "noisy").evidence, HasSubstr("the last run reached 50%"));
}

TEST(History, AStepComesWithWhatChangedAtIt) {
  std::vector<Report> reports = nights("a", stepped);
  for (std::size_t night = 0; night < reports.size(); ++night) {
    Report& report = reports[night];
    report.labels["job"] = std::to_string(night);
    report.results[0].kernel = std::to_string(night / 18);
    report.hosts[0].governor = night < 5 ? "schedutil" : "performance";
    report.hosts[0].libraries["CUDA driver"] = night < 18 ? "12.4" : "12.8";
    report.hosts[0].system = night < 18 ? "Linux 6.1" : "Linux 6.8";
    report.devices[0].firmware = night < 18 ? "96.1" : "96.2";
    report.tool.version = night < 18 ? "0.1" : "0.2";
  }
  const Report report = history_over(reports);
  ASSERT_THAT(codes(report), ElementsAre("rate-step"));
  EXPECT_THAT(report.findings[0].evidence,
              ::testing::EndsWith(
                  "between 2026-01-18 and 2026-01-19. So did 1 other rate. Changed at that time: "
                  "CUDA driver from 12.4 to 12.8; GPU VBIOS from 96.1 to 96.2; kernel from Linux "
                  "6.1 to Linux 6.8; measured by from assay 0.1 to assay 0.2."));
}

TEST(History, ADeclineIsAFindingAndAFallThatEndedIsNot) {
  EXPECT_THAT(codes(history_over(nights("a", declining))), ElementsAre("rate-decline"));
  const Report over =
      history_over(nights("a", [](int night) { return night / 10 == 1 ? 0.8 : 1; }));
  EXPECT_THAT(codes(over), IsEmpty());
  EXPECT_THAT(to_markdown(over), HasSubstr("step -20%"));
}

/// One card, which is in "a" for four nights and then in "b".
std::vector<Report> moved_card(bool by_uuid) {
  std::vector<Report> reports;
  for (int night = 0; night < 8; ++night) {
    Report& report = reports.emplace_back(days_ago(8 - night, node(night < 4 ? "a" : "b")));
    if (by_uuid) report.devices[0].uuid = "GPU-1";
    if (!by_uuid || night > 5) report.devices[0].serial = "S1";
  }
  return reports;
}

TEST(History, AGpuIsFollowedToAnotherHostWithItsFault) {
  for (const bool by_uuid : {false, true}) {
    std::vector<Report> reports = moved_card(by_uuid);
    for (const int night : {1, 6}) make_fail(reports[night]);
    const Report report = history_over(reports, {.hosts = {"a"}});
    ASSERT_THAT(codes(report), ElementsAre("recurring-fault", "device-moved"));
    EXPECT_THAT(report.findings[0].remedy, HasSubstr("moved with the card"));
    const RateSeries& series = report.analysis->history->series.at(0);
    EXPECT_TRUE(series.host == "b" && series.serial == "S1" && series.rates.size() == 8);
  }
}

TEST(History, ANewCardInASlotOrASerialThatAllShareIsNoMove) {
  std::vector<Report> reports = nights("a", stepped);
  for (std::size_t night = 0; night < 30; ++night)
    reports[night].devices[0].uuid = night < 18 ? "GPU-1" : "GPU-2";
  EXPECT_THAT(codes(history_over(reports)), IsEmpty());
  reports = nights("a", steady, 6);
  append(reports, nights("b", steady, 6));
  for (Report& report : reports) report.devices[0].serial = "0";
  const Report shared = history_over(reports);
  EXPECT_THAT(codes(shared), IsEmpty());
  EXPECT_EQ(shared.analysis->history->series.size(), 8);
}

TEST(History, AFaultComesBackOnlyAfterARunWithoutIt) {
  std::vector<Report> reports = nights("a", steady, 10);
  for (const int night : {2, 3}) make_fail(reports[night]);
  for (const int night : {0, 5}) reports[night].findings = {{"noisy", Severity::kWarn, "a"}};
  EXPECT_THAT(codes(history_over(reports)), IsEmpty());
  make_fail(reports[6]);
  EXPECT_THAT(finding(history_over(reports), "recurring-fault").evidence,
              HasSubstr("wrong-result has come back 1 time: it is in 3 runs"));
  reports[6].injected = Fault::kBitflip;
  EXPECT_THAT(codes(history_over(reports)), ElementsAre("injected-report"));
  make_fail(reports[9]);
  reports.push_back(days_ago(-9, node("a")));
  EXPECT_EQ(history_over(reports).verdict, Verdict::kFail);
}

TEST(History, HostAndSinceChooseTheReports) {
  std::vector<Report> reports = nights("a", stepped);
  append(reports, nights("b", steady, 6));
  EXPECT_THAT(codes(history_over(reports, {.hosts = {"b"}})), IsEmpty());
  const Report recent = history_over(reports, {.since_seconds = 10.5 * kSecondsPerDay});
  EXPECT_THAT(codes(recent), IsEmpty());
  EXPECT_THAT(to_text(recent), HasSubstr("20 older reports left out"));
  EXPECT_THAT([&] { history_over(reports, {.hosts = {"c"}}); },
              ThrowsMessage<PlanError>(HasSubstr("The hosts are a, b.")));
  EXPECT_THROW(history_over(reports, {.since_seconds = 1}), PlanError);
}

TEST(History, EveryFormatShowsItAndKeepsNamesAsText) {
  const Report report = history_over(nights("<i>=a", stepped));
  EXPECT_EQ(to_json(report_from(to_json(report))), to_json(report));
  EXPECT_THAT(to_text(report), AllOf(HasSubstr("step -10%"), HasSubstr("▃▃▃")));
  EXPECT_THAT(to_html(report), AllOf(HasSubstr("<polyline"), Not(HasSubstr("<i>=a"))));
  EXPECT_EQ(split(trim(to_csv(report)), '\n').size(), 1 + 4 * 30);
  EXPECT_THAT(to_prometheus(report), HasSubstr("assay_history_shift_ratio{"));
}

TEST(AnalysisText, TablesFitEightyColumnsWhateverTheNames) {
  const std::string name(70, 'x');
  std::vector<Report> reports = nights(name, stepped);
  for (Report& each : reports) each.devices[0].name = name;
  make_fail(reports[3]);
  for (Report report :
       {history_over(reports), fleet_over(reports), compare(node("a"), node("a", 0.5))}) {
    report.findings.clear();
    report.measuring = false;
    for (const std::string& line : split(to_text(report), '\n'))
      EXPECT_LE(width_of(line), 80) << line;
  }
}

}  // namespace
}  // namespace assay::testing
