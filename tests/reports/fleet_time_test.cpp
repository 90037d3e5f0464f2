// Ages, runs that have not ended, and what clears a failure.
#include "diagnose/diagnose.hpp"
#include "fleet/host_names.hpp"
#include "reports/samples.hpp"

namespace assay::testing {
namespace {

Report failed(Report report) {
  make_fail(report);
  report.results[0].status = Status::kFail;
  report.results[0].verified = false;
  return report;
}

Report burn_for(double seconds, bool has_limit) {
  Report report = node("n0");
  report.command = {"assay", "burn"};
  report.results.resize(1);
  Result& result = report.results[0];
  result.check = "burn";
  result.params.erase("op");
  result.metrics["elapsed_seconds"] = seconds;
  if (has_limit) result.params["duration_seconds"] = seconds;
  return report;
}

Report read_back(const Report& report) {
  const Scratch folder;
  return read_report(store(folder, {report})[0]);
}

bool is_cleared(const Report& failure, const Report& later) {
  return bad_hosts(fleet_over({days_ago(4, failure), days_ago(2, later)})).empty();
}

TEST(FleetAges, AnOldReportIsStaleAndShowsItsAge) {
  std::vector<Report> reports = nodes(4);
  reports[3] = days_ago(200, reports[3]);
  const Report report = fleet_over(reports);
  EXPECT_THAT(codes(report), ElementsAre("host-stale"));
  EXPECT_EQ(report.findings[0].host, "n3");
  EXPECT_THAT(bad_hosts(report), IsEmpty());
  EXPECT_THAT(to_text(report), AllOf(HasSubstr("200 d"), HasSubstr("60 min")));
  EXPECT_THAT(to_html(report), HasSubstr("200 d"));
  EXPECT_EQ(fleet_over(reports, {.max_age_seconds = 201 * kSecondsPerDay}).verdict, Verdict::kPass);
}

TEST(FleetAges, ADescriptionDoesNotRenewAHostAndOldResultsDoNotCountAsNew) {
  Report described = node("n0");
  described.measuring = false;
  described.results.clear();
  EXPECT_THAT(codes(fleet_over({described, days_ago(9, node("n0"))})), Contains("host-stale"));
  EXPECT_EQ(fleet_over({node("n0"), days_ago(9, burn_for(9, true))}).analysis->fleet->reports, 1);
  EXPECT_EQ(fleet_over({node("n0"), days_ago(2, burn_for(9, true))}).analysis->fleet->reports, 2);
}

TEST(FleetAges, ARequiredHostMustHaveACurrentReport) {
  std::vector<Report> reports = nodes(4);
  EXPECT_EQ(fleet_over(reports, {.hosts = {"n0", "n3"}}).verdict, Verdict::kPass);
  reports[3] = days_ago(8, reports[3]);
  const Report report = fleet_over(reports, {.hosts = expand_host_list("n[0-4],n4")});
  EXPECT_THAT(codes(report), ElementsAre("host-stale", "host-absent"));
  EXPECT_THAT(bad_hosts(report), ElementsAre("n3", "n4"));
  EXPECT_EQ(report.verdict, Verdict::kError);
}

TEST(HostList, HasSlurmsSyntax) {
  EXPECT_THAT(
      expand_host_list("n[08-10,3],login\nr[1-2]g[0-1].x"),
      ElementsAre("n08", "n09", "n10", "n3", "login", "r1g0.x", "r1g1.x", "r2g0.x", "r2g1.x"));
  for (const char* bad : {"", ",", "n[", "n]", "n[]", "n[3-1]", "n[a]", "n[1-]", "n[[1]]", "n[1,]"})
    EXPECT_THROW(expand_host_list(bad), PlanError) << bad;
  for (const char* huge : {"n[0-4000000000]", "n[0-9999]x[0-9999]"}) {
    EXPECT_THAT([&] { expand_host_list(huge); },
                ThrowsMessage<PlanError>(HasSubstr("limit of 100000")));
  }
}

TEST(FleetAges, AReportFromTheFutureHidesNothing) {
  const Report hidden = fleet_over({failed(node("n0")), days_ago(-365, node("n0"))});
  EXPECT_THAT(bad_hosts(hidden), ElementsAre("n0"));
  EXPECT_THAT(codes(hidden), Contains("future-report"));
  EXPECT_THAT(bad_hosts(fleet_over({days_ago(-365, failed(node("n0"))), node("n0")})),
              ElementsAre("n0"));
  std::vector<Report> reports = nodes(4);
  reports.insert(reports.end(), {node("slow", 0.5), days_ago(-1, node("slow"))});
  EXPECT_THAT(bad_hosts(fleet_over(reports)), ElementsAre("slow"));
}

TEST(FleetClearing, ABurnIsClearedOnlyByOneThatIsAsLong) {
  constexpr double kHour = 3600;
  EXPECT_TRUE(is_cleared(failed(burn_for(8 * kHour, true)), burn_for(24 * kHour, true)));
  EXPECT_TRUE(is_cleared(failed(burn_for(8 * kHour, true)), burn_for(9 * kHour, false)));
  EXPECT_TRUE(is_cleared(failed(burn_for(2, true)), burn_for(2, true)));
  EXPECT_FALSE(is_cleared(failed(burn_for(8 * kHour, true)), burn_for(kHour, true)));
  EXPECT_FALSE(is_cleared(failed(burn_for(kHour, false)), burn_for(2, false)));
  EXPECT_FALSE(is_cleared(failed(burn_for(1, false)), burn_for(2, false)));
  EXPECT_FALSE(is_cleared(failed(burn_for(2, true)), node("n0")));
  const Report cleared = fleet_over({days_ago(4, failed(burn_for(8, true))), burn_for(24, true)});
  EXPECT_EQ(finding(cleared, "failed-earlier").severity, Severity::kInfo);
  const Report stands = fleet_over({days_ago(99, failed(burn_for(8, true))), node("n0")});
  EXPECT_THAT(finding(stands, "host-failed").evidence, HasSubstr("This is from 0.json"));
}

TEST(FleetClearing, ALaterRunThatDidLessClearsNothing) {
  Report full = node("n0");
  full.devices[0].pci_address = "0000:3b:00.0";
  full.results[0].params["threads"] = std::uint64_t{8};
  EXPECT_TRUE(is_cleared(failed(full), full));
  const std::map<std::string, void (*)(Report&)> lesser{
      {"stopped", [](Report& each) { each.complete = false, each.ended = each.started; }},
      {"fewer tests", [](Report& each) { each.results.pop_back(); }},
      {"smaller", [](Report& each) { each.results[0].params["k"] = std::uint64_t{64}; }},
      {"fewer threads", [](Report& each) { each.results[0].params["threads"] = std::uint64_t{1}; }},
      {"other code", [](Report& each) { each.results[0].params["isa"] = "baseline"; }},
      {"one iteration",
       [](Report& each) {
         each.command = {"assay", "--iters=1"};
       }},
      {"another card", [](Report& each) { each.devices[0].pci_address = "0000:5e:00.0"; }},
      {"injected", [](Report& each) { each.injected = Fault::kSlow; }},
      {"ignored", [](Report& each) {
         each.findings = {{"wrong-result", Severity::kInfo, "n0", "cuda:0"}};
       }}};
  for (const auto& [name, lessen] : lesser) {
    Report later = full;
    lessen(later);
    EXPECT_FALSE(is_cleared(failed(full), later)) << name;
  }
}

TEST(FleetClearing, MemoryMinimumsAndRecordsMustBeCheckedAgain) {
  const auto memtest = [](const char* share, double bytes) {
    Report report = node("n0");
    report.results = {measured("n0", "memtest", {{"memory", share}}, {1e9, "B/s"})};
    report.results[0].metrics["tested_bytes"] = bytes;
    return report;
  };
  EXPECT_TRUE(is_cleared(failed(memtest("50%", 5e9)), memtest("90%", 9e9)));
  EXPECT_FALSE(is_cleared(failed(memtest("90%", 9e9)), memtest("50%", 5e9)));

  Report judged = node("n0");
  judged.expectations = {{"e.toml:1", "gpu", 1}};
  Report lacking = judged;
  lacking.findings = {{"device-count", Severity::kFail, "n0"}};
  EXPECT_TRUE(is_cleared(lacking, judged));
  EXPECT_FALSE(is_cleared(lacking, node("n0")));

  Report read = node("n0");
  read.hosts[0].health = Health{.with_tests = true, .sources = {"kernel log"}};
  Report logged = read;
  logged.findings = {{"xid", Severity::kFail, "n0"}};
  EXPECT_TRUE(is_cleared(logged, read));
  read.hosts[0].health->sources.clear();
  EXPECT_FALSE(is_cleared(logged, read));
}

TEST(FleetClearing, MachinesThatShareANameAreToldApartUntilOneIsGone) {
  Report first = failed(node("box"));
  Report second = node("box");
  first.hosts[0].id = "aaaa";
  second.hosts[0].id = "bbbb";
  const Report both = fleet_over({days_ago(1, first), second});
  EXPECT_THAT(bad_hosts(both), ElementsAre("box"));
  EXPECT_THAT(to_text(both), AllOf(HasSubstr("box (aaaa)"), HasSubstr("box (bbbb)")));
  EXPECT_THAT(bad_hosts(fleet_over({days_ago(30, first), second})), IsEmpty());
  EXPECT_EQ(fleet_over({days_ago(1, node("box")), second}).analysis->fleet->hosts.size(), 1);
}

TEST(FleetInjected, ARunWithAnInjectedFaultIsLeftOutWithANote) {
  std::vector<Report> reports = nodes(3);
  reports.push_back(days_ago(0, failed(node("n0"))));
  reports.back().injected = Fault::kBitflip;
  const Report report = fleet_over(reports);
  EXPECT_THAT(codes(report), ElementsAre("injected-report"));
  EXPECT_EQ(report.verdict, Verdict::kPass);
  EXPECT_EQ(fleet_over({reports.back()}).verdict, Verdict::kError);
}

TEST(NotEnded, IsNeverAPass) {
  Report running = burn_for(100, false);
  running.complete = false;
  EXPECT_EQ(diagnose(running).verdict, Verdict::kError);
  EXPECT_THAT(codes(read_back(running)), ElementsAre("not-ended"));
  EXPECT_EQ(read_back(failed(running)).verdict, Verdict::kFail);
  EXPECT_EQ(compare(burn_for(100, false), read_back(running)).verdict, Verdict::kError);

  std::vector<Report> reports = nodes(3);
  reports.push_back(days_ago(1, running));
  EXPECT_EQ(fleet_over(reports).verdict, Verdict::kError);
  EXPECT_THAT(bad_hosts(fleet_over(reports)), ElementsAre("n0"));
  reports.push_back(days_ago(0.5, burn_for(10, true)));
  EXPECT_EQ(fleet_over(reports).verdict, Verdict::kPass);

  running.ended = running.started;
  EXPECT_EQ(read_back(running).verdict, Verdict::kPass);
}

TEST(NotEnded, AJobThatHasNotEndedBlamesNoHost) {
  Report job = one_job(nodes(3));
  job.complete = false;
  EXPECT_EQ(fleet_over({job}).verdict, Verdict::kError);
  EXPECT_THAT(bad_hosts(fleet_over({job})), IsEmpty());
}

TEST(NotEnded, AKilledBurnLeavesAReportThatDoesNotPass) {
  const Finished run = shell(R"(
    assay burn --device cpu --threads 1 --n 64 --report 0.1 --quiet --json killed.json &
    until grep -qs '"verified": true' killed.json; do sleep 0.1; done
    kill -KILL $!; wait
    grep -c '"ended"' killed.json; grep '"verdict"' killed.json
    for command in report fleet history; do assay $command killed.json >/dev/null; echo $?; done
    assay burn --device cpu --threads 1 --n 64 --iters 2 --json - | grep -c '"ended"')");
  EXPECT_EQ(run.out, "0\n \"verdict\": \"error\",\n3\n3\n3\n1\n") << run.err;
}

}  // namespace
}  // namespace assay::testing
