#include <algorithm>
#include <random>

#include "host/files.hpp"
#include "reports/samples.hpp"

namespace assay::testing {
namespace {

void shake(Result& result) { result.seconds = Seconds{1, 0.6, 1.6, 5}; }

TEST(Fleet, IdenticalHostsPass) {
  const Report report = fleet_over(nodes(3));
  EXPECT_EQ(report.verdict, Verdict::kPass);
  EXPECT_EQ(report.analysis->fleet->groups.size(), 4);
}

TEST(Fleet, FindsEverySlowHostAmongAThousandNoisyOnes) {
  std::mt19937 draw(1);
  std::normal_distribution noise(1.0, 0.02);
  std::vector<Report> reports = nodes(1000);
  for (std::size_t i = 0; i < reports.size(); ++i) {
    for (Result& result : reports[i].results)
      result.rate->value *= noise(draw) * (i < 20 ? 0.9 : 1);
  }
  const std::vector<std::string> bad = bad_hosts(with_fleet(one_job(reports)));
  for (int i = 0; i < 20; ++i) EXPECT_THAT(bad, Contains("n" + std::to_string(i)));
  EXPECT_LE(bad.size(), 21);
}

TEST(Fleet, ListsTheWorstFirstInAnyOrderOfFiles) {
  std::vector<Report> reports = nodes(6);
  reports.insert(reports.end(), {node("slow", 0.85), node("slower", 0.6), node("wrong")});
  make_fail(reports.back());
  const Scratch folder;
  std::vector<std::string> files = store(folder, reports);
  const Report report = fleet(files, {.now = kNow});
  EXPECT_THAT(bad_hosts(report), ElementsAre("wrong", "slower", "slow"));
  EXPECT_THAT(codes(report), ElementsAre("host-failed", "outlier", "outlier"));
  EXPECT_EQ(report.verdict, Verdict::kFail);
  std::reverse(files.begin(), files.end());
  EXPECT_EQ(to_json(fleet(files, {.now = kNow})), to_json(report));
}

TEST(Fleet, NamesTheLikelyCause) {
  std::vector<Report> reports = nodes(5);
  reports[0] = node("n0", 0.7);
  const auto evidence = [&] { return finding(fleet_over(reports), "outlier").evidence; };
  const auto set = [&](const char* metric, double usual, double own) {
    for (Report& report : reports) {
      for (Result& each : report.results) each.metrics[metric] = each.host == "n0" ? own : usual;
    }
  };
  EXPECT_THAT(evidence(), AllOf(HasSubstr("70% of the median"), HasSubstr("only arithmetic")));
  reports[0].hosts[0].libraries["CUDA driver"] = "11.8";
  EXPECT_THAT(evidence(), HasSubstr("CUDA driver is 11.8, but 12.4"));
  set("clock_hertz", 1.9e9, 1.3e9);
  EXPECT_THAT(evidence(), HasSubstr("1300 MHz instead of the typical 1900 MHz"));
  set("temperature_celsius", 65, 88);
  EXPECT_THAT(evidence(), HasSubstr("88 C instead of the typical 65 C"));
  reports[0].findings = {{"throttled", Severity::kWarn, "n0", "cuda:0"}};
  EXPECT_THAT(evidence(), HasSubstr("throttled in its own report"));
}

TEST(Fleet, AHostThatIsSlowWithinItsOwnNoiseIsNoisyAndNotBad) {
  std::vector<Report> reports = nodes(8);
  reports.push_back(node("shaky", 0.85));
  for (Result& result : reports.back().results) shake(result);
  const Report report = fleet_over(reports);
  EXPECT_THAT(codes(report), ElementsAre("noisy"));
  EXPECT_THAT(bad_hosts(report), IsEmpty());
}

TEST(Fleet, DifferentDevicesAreNotPeersAndTooFewPeersIsReported) {
  std::vector<Report> reports = nodes(4);
  reports.push_back(node("old", 0.3));
  reports.back().devices[0].name = "Older GPU";
  const Report report = fleet_over(reports);
  EXPECT_THAT(codes(report), ElementsAre("too-few-peers"));
  EXPECT_EQ(report.findings.at(0).host, "old");
  EXPECT_EQ(fleet_over(nodes(2)).verdict, Verdict::kWarn);
}

TEST(Fleet, AFleetOfTwoSpeedsDoesNotPass) {
  const Report report = fleet_over({node("a"), node("b"), node("c", 0.7), node("d", 0.7)});
  EXPECT_THAT(codes(report), Contains("peers-disagree"));
}

/// The first `slow` hosts reach `speed` in every test, with 2% of noise.
std::vector<Report> two_groups(std::size_t count, std::size_t slow, double speed, int seed = 1) {
  std::mt19937 draw(seed);
  std::normal_distribution noise(1.0, 0.02);
  std::vector<Report> reports = nodes(count);
  for (std::size_t i = 0; i < count; ++i) {
    reports[i].labels["rack"] = i < slow ? "a" : "b";
    for (Result& each : reports[i].results)
      each.rate->value *= noise(draw) * (i < slow ? speed : 1);
  }
  return reports;
}

TEST(Fleet, TheSlowerOfTwoGroupsIsNamedHoweverLargeItIs) {
  for (const std::size_t slow : {10, 18, 20, 30, 36}) {
    const Report report = with_fleet(one_job(two_groups(40, slow, 0.8)));
    std::vector<std::string> wanted;
    for (const Report& each : nodes(slow)) wanted.push_back(each.hosts[0].name);
    EXPECT_THAT(bad_hosts(report), ::testing::UnorderedElementsAreArray(wanted));
  }
  EXPECT_THAT(finding(fleet_over(two_groups(40, 20, 0.8)), "slow-group").evidence,
              AllOf(HasSubstr("20 of 40 hosts"), HasSubstr("Only these have the label rack=a.")));
}

TEST(Fleet, OneGroupOrTwoFastHostsMakeNoHostSlow) {
  for (int seed = 0; seed < 20; ++seed)
    EXPECT_THAT(codes(with_fleet(one_job(two_groups(6 + seed, 0, 1, seed)))), IsEmpty());
  EXPECT_THAT(bad_hosts(with_fleet(one_job(two_groups(20, 18, 0.8)))), IsEmpty());
}

TEST(Fleet, GroupByComparesAHostWithItsOwnLabel) {
  std::vector<Report> reports = two_groups(12, 6, 0.8);
  for (Result& each : reports[0].results) each.rate->value *= 0.8;
  const Report report = fleet_over(reports, {.group_by = "rack"});
  EXPECT_THAT(bad_hosts(report), ElementsAre("n0"));
  EXPECT_THAT(finding(report, "slow-group").evidence, HasSubstr("the hosts with rack=a is"));
  EXPECT_THAT(codes(fleet_over(two_groups(12, 6, 1), {.group_by = "rack"})), IsEmpty());
  EXPECT_THAT([&] { fleet_over(reports, {.group_by = "row"}); },
              ThrowsMessage<PlanError>(HasSubstr("The labels are rack.")));
}

TEST(Fleet, AJobsBadHostsAreThoseThatItsFindingsBlame) {
  Report job = one_job(nodes(5));
  job.verdict = Verdict::kFail;
  job.findings = {
      {"wrong-result", Severity::kFail, "n3"},     {"wrong-result", Severity::kFail, ""},
      {"rank-stalled", Severity::kFail, "silent"}, {"rank-lost", Severity::kError, "n4"},
      {"slow-node", Severity::kWarn, "n2"},        {"slow-link", Severity::kWarn, "n1"}};
  EXPECT_THAT(bad_hosts(fleet_over({job})), ElementsAre("n3", "silent", "n2"));
  EXPECT_THAT(bad_hosts(with_fleet(job)), ElementsAre("n3", "silent", "n2"));
  job.findings = {job.findings[1]};
  EXPECT_THAT(bad_hosts(fleet_over({job})), IsEmpty());
  EXPECT_EQ(fleet_over({job}).verdict, Verdict::kFail);
}

TEST(Fleet, ASlowNodeStaysBadUntilItsLinksAreMeasuredAgain) {
  Report clean = one_job(nodes(3));
  clean.results = {measured("n0", "link", {{"op", "ping-pong"}}, {1e9, "B/s"})};
  Report slow = days_ago(2, clean);
  slow.verdict = Verdict::kWarn;
  slow.findings = {{"slow-node", Severity::kWarn, "n2"}};
  EXPECT_THAT(bad_hosts(fleet_over({slow, node("n2")})), ElementsAre("n2"));
  EXPECT_THAT(bad_hosts(fleet_over({slow, clean})), IsEmpty());
}

TEST(Fleet, LostHardwareIsDriftAndMakesAHostBad) {
  std::vector<Report> reports = nodes(8);
  *reports[0].hosts[0].memory_bytes -= 4 << 20;
  *reports[1].hosts[0].memory_bytes -= std::uint64_t{16} << 30;
  reports[2].devices.clear();
  reports[2].results.clear();
  reports[3].hosts[0].libraries["CUDA driver"] = "11.8";
  reports[4].hosts[0].environment["CUDA_VISIBLE_DEVICES"] = "3";
  const Report report = fleet_over(reports);
  ASSERT_THAT(codes(report),
              ElementsAre("config-drift", "config-drift", "config-drift", "missing-result"));
  EXPECT_THAT(report.findings[0].evidence, HasSubstr("memory is 240 GiB, but 256 GiB on 7"));
  EXPECT_THAT(report.findings[1].evidence, HasSubstr("GPU count is 0, but 1"));
  EXPECT_THAT(bad_hosts(report), ElementsAre("n1", "n2"));
}

TEST(Fleet, AMissingResultComesWithItsReason) {
  std::vector<Report> reports = nodes(4);
  reports[1].results[0].rate.reset();
  reports[1].results[0].reason = "no memory";
  EXPECT_THAT(finding(fleet_over(reports), "missing-result").evidence,
              AllOf(HasSubstr("gemm fp32 4096"), HasSubstr("no memory")));
}

TEST(Fleet, NoVerdictOfAHostIsLost) {
  std::vector<Report> reports = nodes(4);
  reports[0].verdict = Verdict::kWarn;
  reports[1].verdict = Verdict::kError;
  reports[2].verdict = Verdict::kFail;
  reports[3].complete = false;
  reports[3].ended = reports[3].started;
  const Report report = fleet_over(reports);
  EXPECT_THAT(codes(report),
              ElementsAre("host-failed", "host-unmeasured", "host-warned", "host-warned"));
  EXPECT_THAT(bad_hosts(report), ElementsAre("n2", "n1"));
}

TEST(Fleet, ADuplicateCountsOnceAndTheNewerReportIsUsed) {
  EXPECT_THAT(codes(fleet_over({node("a"), node("a"), node("a")})), ElementsAre("too-few-peers"));
  std::vector<Report> reports = nodes(3);
  reports.insert(reports.end(), {node("n1"), node("n0", 0.5)});
  reports.back().started = "2025-01-01T00:00:00Z";
  make_fail(reports.back());
  const Report report = fleet_over(reports);
  EXPECT_THAT(codes(report), ElementsAre("failed-earlier"));
  EXPECT_EQ(report.analysis->fleet->repeated, 1);
  EXPECT_EQ(report.analysis->fleet->superseded, 1);
}

TEST(Fleet, ABadFileInAFolderIsNamedAndTheRestIsAnalysed) {
  const Scratch folder;
  store(folder, nodes(3));
  folder.write("fleet.json", to_json(fleet({folder.path()})));
  EXPECT_EQ(fleet({folder.path()}, {.now = kNow}).verdict, Verdict::kPass);
  folder.write("rack/cut.json", "{");
  const Report report = fleet({folder.path()}, {.now = kNow});
  EXPECT_EQ(report.verdict, Verdict::kWarn);
  EXPECT_THAT(finding(report, "unreadable-report").evidence, HasSubstr("cut.json: it is cut off"));
  EXPECT_EQ(report.analysis->fleet->hosts.size(), 3);
}

TEST(Fleet, TheScriptsFilesAreHostsNamedByTheirPaths) {
  const Scratch folder;
  const std::string text = read_text(kScriptOutput);
  for (const char* rate : {"31.9", "32.0", "32.1", "20.0"})
    folder.write(std::string(rate) + "/out.json", replaced(text, "32.0", rate));
  folder.write("copy.json", text);
  const Report report = fleet({folder.path()});
  EXPECT_THAT(bad_hosts(report), ElementsAre("20.0/out"));
  EXPECT_THAT(codes(report), Contains("unverified"));
  EXPECT_EQ(report.analysis->fleet->repeated, 1);
}

TEST(Fleet, ASmallJobGetsNoWarningAboutTooFewPeers) {
  EXPECT_EQ(with_fleet(one_job(nodes(2))).verdict, Verdict::kPass);
  Report job = one_job({node("a"), node("b"), node("c"), node("d", 0.7)});
  EXPECT_EQ(finding(with_fleet(job), "outlier").host, "d");
  job.strict = true;
  EXPECT_EQ(with_fleet(job).verdict, Verdict::kFail);
}

TEST(Compare, ARegressionFailsAndAGainPasses) {
  const Report slower = compare(node("a"), node("a", 0.9));
  EXPECT_EQ(slower.verdict, Verdict::kFail);
  EXPECT_THAT(finding(slower, "regression").evidence, HasSubstr("x0.90"));
  const Report faster = compare(node("a"), node("a", 1.2));
  EXPECT_EQ(faster.verdict, Verdict::kPass);
  EXPECT_EQ(faster.analysis->comparison->changes.at(0).trend, Trend::kFaster);
  EXPECT_EQ(compare(node("a"), node("a", 0.96)).verdict, Verdict::kPass);
}

TEST(Compare, NoiseAndAllocationNeverFail) {
  Report older = node("a");
  Report newer = node("a", 0.8);
  for (Result& result : newer.results) shake(result);
  older.results.push_back(memory_result("a", "alloc", 1 << 30, 9e9));
  newer.results.push_back(memory_result("a", "alloc", 1 << 30, 1e9));
  EXPECT_THAT(codes(compare(older, newer)), ElementsAre("noisy"));
}

TEST(Compare, ShowsWhatIsInOneReportOnlyAndWhatChangedAroundIt) {
  Report newer = node("a");
  newer.results[0] = gemm_result("a", "fp16", 4096, 1e14);
  newer.results[1].engine = "cublaslt";
  newer.hosts[0].libraries["CUDA driver"] = "12.8";
  const Report report = compare(node("a"), newer);
  EXPECT_THAT(codes(report), ElementsAre("missing-result"));
  EXPECT_THAT(to_text(report), AllOf(HasSubstr("only new"), HasSubstr("only old"),
                                     HasSubstr("12.8"), HasSubstr("engine of gemm fp64 4096")));
}

TEST(Compare, NothingInCommonOrAFailedRunDoesNotPass) {
  Report newer = node("a");
  make_fail(newer);
  EXPECT_THAT(codes(compare(node("a"), newer)), ElementsAre("wrong-result"));
  newer = node("a");
  newer.results.clear();
  EXPECT_EQ(compare(node("a"), newer).verdict, Verdict::kError);
}

TEST(Compare, PairsTheScriptsResultsWithItsOwn) {
  Report own = node("a");
  own.devices[0].name = "Made-up GPU";
  const Report report = compare(read_report(kScriptOutput), own);
  const Change& copy = report.analysis->comparison->changes.at(2);
  EXPECT_DOUBLE_EQ(copy.ratio.value_or(0), 2e12 / (250 * 0x1p30));
  EXPECT_FALSE(copy.verified);
  EXPECT_THAT(codes(report), Contains("unverified"));
}

TEST(Fleet, AHangThatAnyRankMayHaveCausedBlamesNoHost) {
  Report job = one_job(nodes(3));
  job.complete = false;
  job.ended = job.started;
  job.verdict = Verdict::kFail;
  job.findings = {{"worker-stalled", Severity::kFail, "", std::nullopt, "It hung.", "Look."}};
  const Report hung = fleet_over({job});
  EXPECT_THAT(bad_hosts(hung), IsEmpty());
  EXPECT_EQ(hung.verdict, Verdict::kWarn);
  job.findings[0].host = "n1";
  EXPECT_THAT(bad_hosts(fleet_over({job})), ElementsAre("n1"));
}

}  // namespace
}  // namespace assay::testing
