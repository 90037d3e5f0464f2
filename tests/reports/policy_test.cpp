// --fail-on and --ignore.
#include "diagnose/policy.hpp"

#include "reports/samples.hpp"

namespace assay::testing {
namespace {

Report warned(const std::string& host, const char* code) {
  Report report = node(host);
  report.verdict = Verdict::kWarn;
  report.findings = {{"gpu-unused", Severity::kInfo, host, std::nullopt, "A note.", "None."},
                     {code, Severity::kWarn, host, "cuda:0", "A warning.", "None."}};
  return report;
}

TEST(Policy, AFindingFailsOrIsANoteAndTheReportSaysSo) {
  const Report failed = with_policy(warned("a", "noisy"), {.fail_on = {"noisy"}});
  EXPECT_EQ(failed.verdict, Verdict::kFail);
  EXPECT_THAT(codes(failed), ElementsAre("noisy", "gpu-unused"));
  EXPECT_THAT(to_text(failed), AllOf(HasSubstr("Without --fail-on, its severity is warn."),
                                     HasSubstr("1 finding failed by --fail-on")));

  const Report ignored = with_policy(report_from(to_json(failed)), {.ignore = {"noisy"}});
  EXPECT_EQ(ignored.verdict, Verdict::kPass);
  EXPECT_EQ(finding(ignored, "noisy").original_severity, Severity::kWarn);
  EXPECT_THAT(ignored.fail_on, IsEmpty());
  EXPECT_THAT(ignored.ignore, ElementsAre("noisy"));
  EXPECT_THAT(to_text(ignored), HasSubstr("1 finding ignored"));
}

TEST(Policy, OtherCodesChangeNothingAndStrictComesAfterIt) {
  Report report = warned("a", "noisy");
  EXPECT_EQ(with_policy(report, {.fail_on = {"xid"}, .ignore = {"outlier"}}).verdict,
            Verdict::kWarn);
  report.strict = true;
  report.verdict = Verdict::kFail;
  EXPECT_EQ(with_policy(report, {.ignore = {"noisy"}}).verdict, Verdict::kPass);
  report.findings[0].severity = Severity::kWarn;
  EXPECT_EQ(with_policy(report, {.ignore = {"noisy"}}).verdict, Verdict::kFail);
}

TEST(Policy, IgnoringNeverPassesWhatWasNotJudged) {
  const Plan plan{.ignore = {"wrong-result"}};
  Report report = node("a");
  make_fail(report);
  EXPECT_EQ(with_policy(report, plan).verdict, Verdict::kPass);
  report.complete = false;
  EXPECT_EQ(with_policy(report, plan).verdict, Verdict::kError);
  report.complete = true;
  report.results.clear();
  EXPECT_EQ(with_policy(report, plan).verdict, Verdict::kError);
}

TEST(Policy, TheBadHostsOfAFleetFollowIt) {
  std::vector<Report> reports = nodes(8);
  reports[1] = node("n1", 0.8);
  reports[2].hosts[0].libraries["CUDA driver"] = "12.2";
  make_fail(reports[3]);
  const Report all = fleet_over(reports);
  EXPECT_THAT(bad_hosts(all), ElementsAre("n3", "n1"));
  const Report own = with_policy(all, {.fail_on = {"config-drift"}, .ignore = {"outlier"}});
  EXPECT_THAT(bad_hosts(own), ElementsAre("n3", "n2"));
  EXPECT_EQ(own.analysis->fleet->hosts[1].verdict, Verdict::kPass);
  EXPECT_EQ(own.analysis->fleet->hosts[2].verdict, Verdict::kFail);
}

TEST(Policy, InAFleetItHoldsForEachHostsOwnFindings) {
  Report failed = node("failed");
  make_fail(failed);
  const Scratch folder;
  store(folder, {node("a"), failed, warned("warned", "ecc-corrected")});
  const std::string list = "assay fleet --bad-hosts " + folder.path().string();
  EXPECT_EQ(shell(list).out, "failed\n");
  EXPECT_EQ(shell(list + " --fail-on ecc-corrected --ignore wrong-result").out, "warned\n");
}

TEST(Policy, EveryKindOfCommandTakesIt) {
  const Scratch folder;
  store(folder, {node("a"), node("b"), node("c"), node("slow", 0.8), warned("w", "noisy")});
  folder.write("xid.log", "[ 5.0] NVRM: Xid (PCI:0000:2a:00): 48, pid=7, made up\n");
  const std::string gemm = "gemm --device cpu --engine native --sizes 8 --iters 1 ";
  const std::vector<std::pair<std::string, int>> cases{
      {"report 4.json --fail-on noisy", 1},
      {"report 4.json --strict --ignore NOISY,xid", 0},
      {"fleet [0-3].json --fail-on outlier", 1},
      {"history 4.json --fail-on noisy", 1},
      {"compare 0.json 3.json --ignore regression", 0},
      {"health --kernel-log xid.log", 1},
      {"health --kernel-log xid.log --ignore xid", 0},
      {gemm + "--inject bitflip --ignore wrong-result", 3},
      {gemm + "--ignore xid --fail-on xid", 2},
      {gemm + "--fail-on ''", 2}};
  const std::string assay = "cd " + folder.path().string() + " && assay ";
  for (const auto& [words, code] : cases) EXPECT_EQ(shell(assay + words).code, code) << words;
  EXPECT_THAT(measure(assay + gemm + "--fail-on xid --fail-on oom-kill").report.fail_on,
              ElementsAre("xid", "oom-kill"));
  const Finished unknown = shell(assay + "report 0.json --ignore noisey");
  EXPECT_EQ(unknown.code, 2);
  EXPECT_THAT(unknown.err, HasSubstr("'noisey'. Did you mean 'noisy'?"));
}

}  // namespace
}  // namespace assay::testing
