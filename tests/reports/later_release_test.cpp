// Reports with names that only a later release knows, and the parts that reports name.
#include "cli/arguments.hpp"
#include "core/text.hpp"
#include "diagnose/replay.hpp"
#include "model/check.hpp"
#include "samples.hpp"

namespace assay::testing {
namespace {

Report from_a_later_release(const std::string& host, double speed = 1) {
  Report report = node(host);
  report.results = {measured(host, "teleport", {{"style", "fast"}}, {1e9 * speed, "B/s"}),
                    measured(host, "teleport", {{"style", "far"}}, {2e9 * speed, "B/s"})};
  report.results[0].metrics["qubits"] = 7.0;
  report.results[0].part = Part{PartKind::kPort, "mlx5_0:1"};
  report.launch = Launch{Launcher::kSlurm, 1};
  return report_from(replaced(to_json(report), "\"slurm\"", "\"flux\""));
}

Report failed_in_a_new_way(const std::string& host) {
  Report report = from_a_later_release(host);
  make_fail(report);
  report.findings[0].code = "entangled";
  report.results[0].status = Status::kFail;
  report.results[0].cause = Cause::kWorkerDied;
  return report_from(replaced(to_json(report), "\"worker-died\"", "\"decoherence\""));
}

TEST(LaterRelease, ItsReportPrintsAndKeepsEveryName) {
  const Report report = failed_in_a_new_way("n1");
  EXPECT_THAT(to_json(report), AllOf(HasSubstr("\"flux\""), HasSubstr("\"decoherence\""),
                                     HasSubstr("\"qubits\""), HasSubstr("\"mlx5_0:1\"")));
  for (const std::string& text : {to_text(report), to_html(report), to_markdown(report)})
    EXPECT_THAT(text, AllOf(HasSubstr("teleport far"), HasSubstr("entangled")));
  EXPECT_THAT(to_csv(report), HasSubstr("teleport"));
  EXPECT_THAT(to_prometheus(report), HasSubstr("teleport"));
}

TEST(LaterRelease, ItsResultsCompare) {
  const Report before = from_a_later_release("n1");
  EXPECT_EQ(compare(before, before).verdict, Verdict::kPass);
  EXPECT_THAT(codes(compare(before, from_a_later_release("n1", 0.5))), Contains("regression"));
}

TEST(LaterRelease, ItsReportsCountInAFleet) {
  std::vector<Report> reports;
  for (const char* host : {"a", "b", "c", "d"}) reports.push_back(from_a_later_release(host));
  EXPECT_THAT(bad_hosts(fleet_over(reports)), IsEmpty());
  reports.push_back(from_a_later_release("slow", 0.5));
  reports.push_back(failed_in_a_new_way("wrong"));
  EXPECT_THAT(bad_hosts(fleet_over(reports)), ElementsAre("wrong", "slow"));
}

std::vector<Report> stored_reports() {
  std::vector<Report> reports;
  for (const auto& file :
       std::filesystem::directory_iterator(ASSAY_SOURCE_DIRECTORY "/tests/reports/schema-1"))
    reports.push_back(read_report(file.path()));
  return reports;
}

TEST(Parts, EveryResultAndEveryFindingOfAHostHasOne) {
  for (const Report& report : stored_reports()) {
    for (const Result& result : report.results) {
      ASSERT_TRUE(result.part) << result.check;
      EXPECT_EQ(result.part->kind == PartKind::kLink, result.check == "link");
      EXPECT_NE(result.part->id, "mpi");
    }
    for (const Finding& finding : report.findings)
      EXPECT_TRUE(finding.part || finding.host.empty()) << finding.code;
  }
}

TEST(Replay, TheCommandOfEveryStoredResultParsesToItsCheck) {
  for (const Report& report : stored_reports()) {
    for (Result result : report.results) {
      if (const auto config = result.params.find("config"); config != result.params.end())
        config->second =
            ASSAY_SOURCE_DIRECTORY "/tests/models/" + std::get<std::string>(config->second);
      const std::string command =
          replay_command({report, Host{}, Device{.id = result.device}, {}}, result);
      const Task task = cli::parse_arguments(split(command, ' ')).plan.tasks.at(0);
      const auto* check_task = std::get_if<CheckTask>(&task);
      EXPECT_EQ(check_task != nullptr ? name_of(check_task->only.at(0)) : check_of(task)->name,
                result.check)
          << command;
    }
  }
}

}  // namespace
}  // namespace assay::testing
