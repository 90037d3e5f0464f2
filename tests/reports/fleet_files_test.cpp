// Which files a fleet reads, what it says about the others, and --expect on stored reports.
#include <sys/stat.h>

#include "core/text.hpp"
#include "reports/samples.hpp"

namespace assay::testing {
namespace {

std::vector<Report> current_nodes(std::size_t count) {
  std::vector<Report> reports = nodes(count);
  for (Report& each : reports) each.started = utc_text(utc_now_seconds());
  return reports;
}

TEST(FleetFiles, ALinkedFolderIsReadOnceAndALoopEnds) {
  const Scratch folder;
  const Scratch elsewhere;
  store(folder, nodes(3));
  store(elsewhere, {node("slow", 0.5)});
  for (const char* name : {"rack", "again"})
    std::filesystem::create_directory_symlink(elsewhere.path(), folder.path() / name);
  std::filesystem::create_directory_symlink(folder.path(), elsewhere.path() / "back");
  const Report report = fleet({folder.path()}, {.now = kNow});
  EXPECT_THAT(codes(report), ElementsAre("outlier"));
  EXPECT_EQ(report.analysis->fleet->repeated, 0);
}

TEST(FleetFiles, BadHostsSaysOnStandardErrorWhatItLeftOut) {
  const Scratch folder;
  std::vector<Report> reports = current_nodes(3);
  store(folder, reports);
  const std::string command = "assay fleet --bad-hosts " + shell_word(folder.path().string());
  EXPECT_EQ(shell(command).err, "");
  reports.insert(reports.end(), {node("old"), node("tried")});
  reports.back().injected = Fault::kNan;
  store(folder, reports);
  for (const char* name : {"cut.json", ".hidden/a.json", "n7.json.gz"}) folder.write(name, "{");
  std::filesystem::create_symlink("unmounted", folder.path() / "rack2");
  ASSERT_EQ(mkfifo((folder.path() / "pipe.json").c_str(), 0600), 0);
  const Finished run = shell(command);
  EXPECT_EQ(run.code, 0);
  EXPECT_EQ(run.out, "");
  for (const char* name :
       {"cut.json", ".hidden", "n7.json.gz", "rack2", "pipe.json", "4.json", "host-stale on old"})
    EXPECT_THAT(run.err, HasSubstr(name));
}

TEST(FleetFiles, AFailedReportThatCannotBeReadWholeIsStillABadHost) {
  Report wrong = node("wrong");
  make_fail(wrong);
  for (const auto& [from, to] : {std::pair{R"("status": "pass")", R"("status": "quarantined")"},
                                 {R"("severity": "fail")", R"("severity": "fatal")"},
                                 {R"("verdict": "fail")", R"("verdict": "broken")"},
                                 {R"("schema": 1)", R"("schema": 2)"}}) {
    const Scratch folder;
    store(folder, nodes(3));
    folder.write("later.json", replaced(to_json(wrong), from, to));
    folder.write("fine.json", replaced(to_json(node("fine")), "\"pass\"", "\"good\""));
    const Report report = fleet({folder.path()}, {.now = kNow});
    EXPECT_THAT(bad_hosts(report), ElementsAre("wrong")) << to;
    EXPECT_EQ(report.analysis->fleet->unreadable, 2);
  }
}

std::vector<Expectation> at_least(double rate) {
  return {{"site.toml:1", "gpu", 1, {{"gemm", "", "fp32", std::nullopt, rate}}}};
}

TEST(StoredExpectations, ReplaceTheReportsOwn) {
  const Report strict = with_expectations(node("a"), at_least(60e12));
  EXPECT_EQ(strict.verdict, Verdict::kFail);
  EXPECT_THAT(finding(strict, "below-expected").evidence, HasSubstr("site.toml:1"));
  const Report loose = with_expectations(strict, at_least(40e12));
  EXPECT_EQ(loose.verdict, Verdict::kPass);
  EXPECT_EQ(loose.results[0].status, Status::kPass);
  EXPECT_EQ(loose.results[0].expected->value, 40e12);
}

TEST(StoredExpectations, LoseNoOtherFailure) {
  Report report = node("a");
  make_fail(report);
  report.findings[0].code = "from-a-later-release";
  EXPECT_EQ(with_expectations(report, at_least(1)).verdict, Verdict::kFail);
  report.findings.clear();
  EXPECT_EQ(with_expectations(report, at_least(1)).verdict, Verdict::kFail);
  EXPECT_THROW(with_expectations(fleet_over(nodes(3)), at_least(1)), PlanError);
}

TEST(StoredExpectations, FailAFleetThatIsEquallySlow) {
  const Scratch folder;
  store(folder, current_nodes(3));
  const Finished run = shell("cd " + shell_word(folder.path().string()) + R"(
    for rate in 40 60; do
      printf '[[device]]\nname = "gpu"\ngemm.fp32 = "%s TFLOP/s"\n' $rate >.site.toml
      assay report 0.json --expect .site.toml >/dev/null; echo $?
      assay fleet . --expect .site.toml --bad-hosts; echo $?
    done)");
  EXPECT_EQ(run.out, "0\n0\n1\nn0,n1,n2\n1\n") << run.err;
}

}  // namespace
}  // namespace assay::testing
