// The manual's alerts, on the files of real runs, and the Kubernetes Job's command.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <csignal>
#include <regex>
#include <set>

#include "core/text.hpp"
#include "host/files.hpp"
#include "support/process.hpp"

namespace assay::testing {
namespace {

const std::string kSmallGemm = "assay gemm --device cpu --engine native --sizes 16 --iters 1 ";

std::vector<std::string> samples_in(const std::string& file) {
  std::vector<std::string> lines = split(trim(file), '\n');
  std::erase_if(lines, [](const std::string& line) { return line.starts_with('#'); });
  return lines;
}

std::string metrics_of(const std::string& command, const std::string& name = "check.prom") {
  return shell(command + " --quiet --prometheus " + name + " >/dev/null; cat " + name).out;
}

/// The file that a burn leaves when it is killed, which is also its file while it runs.
std::string metrics_of_killed_burn() {
  Process burn(
      "exec assay burn --device cpu --n 32 --threads 1 --report 0.05 --prometheus check.prom");
  EXPECT_TRUE(eventually([&] { return !burn.folder().read("check.prom").empty(); }));
  kill(burn.pid(), SIGKILL);
  burn.wait();
  return burn.folder().read("check.prom");
}

/// A case for `promtool test rules`. The file was written at time 0, and is then served unchanged.
std::string alert_case(const std::string& file, const char* when, const std::string& alert) {
  std::string text = "  - interval: 5m\n    input_series:\n";
  std::vector<std::string> samples = samples_in(file);
  samples.emplace_back(R"(node_textfile_mtime_seconds{file="/var/lib/check.prom"} 0)");
  for (const std::string& line : samples) {
    const std::size_t end = line.rfind("} ");
    text +=
        fmt::format("      - {{series: '{},instance=\"n1\"}}', values: '{}+0x600'}}\n",
                    line.substr(0, end), line.find("_time_") < end ? "0" : line.substr(end + 2));
  }
  return text + fmt::format(
                    "    promql_expr_test:\n      - expr: count by (alertname) (ALERTS)\n"
                    "        eval_time: {}\n        exp_samples: [{}]\n",
                    when,
                    alert.empty() ? "" : "{labels: '{alertname=\"" + alert + "\"}', value: 1}");
}

TEST(Monitoring, TheAlertsFireForEachKindOfFailureAndNotOtherwise) {
  const std::string healthy = metrics_of(kSmallGemm);
  const std::string killed = metrics_of_killed_burn();
  const Scratch folder;
  const std::string page = read_text(ASSAY_SOURCE_DIRECTORY "/docs/monitor.md");
  const std::size_t start = page.find("groups:");
  folder.write("rules.yaml", page.substr(start, page.find("```", start) - start));
  const std::string gpus = folder.write("expect.toml", "[[device]]\nname = 'gpu'\ncount = 800\n");
  const std::string cases = folder.write(
      "cases.yaml",
      "rule_files: [rules.yaml]\nevaluation_interval: 5m\ntests:\n" +
          alert_case(healthy, "2h", "") + alert_case(healthy, "49h", "NoCheckForTwoDays") +
          alert_case(killed, "30m", "") + alert_case(killed, "2h", "RunNeverEnded") +
          alert_case(metrics_of(kSmallGemm + "--inject stall --timeout 0.1"), "2h", "NodeFailed") +
          alert_case(metrics_of(kSmallGemm + "--inject crash"), "2h", "NodeFailed") +
          alert_case(metrics_of("assay check --device cuda:99"), "2h", "NodeFailed") +
          alert_case(metrics_of("assay health --expect " + gpus), "2h", "NodeFailed") + R"(
  - interval: 5m
    input_series: [{series: assay_ceiling_ratio, values: '0.9+0x20 0.7+0x2'}]
    promql_expr_test:
      - {expr: count(ALERTS), eval_time: 90m, exp_samples: []}
      - {expr: count(ALERTS), eval_time: 110m, exp_samples: [{labels: '{}', value: 1}]}
)");
  const Finished run = shell("promtool test rules " + cases);
  EXPECT_EQ(run.code, 0) << run.out << run.err;
}

TEST(Monitoring, FilesOfOneHostHaveNoSeriesInCommon) {
  std::set<std::string> series;
  for (const std::string& file :
       {metrics_of(kSmallGemm), metrics_of(kSmallGemm, "night.prom"),
        metrics_of(kSmallGemm, "moved.tmp"), metrics_of("assay health", "moved.tmp")}) {
    ASSERT_THAT(file, ::testing::HasSubstr("assay_verdict"));
    for (const std::string& line : samples_in(file))
      EXPECT_TRUE(series.insert(line.substr(0, line.rfind(' '))).second) << line;
  }
}

TEST(Monitoring, TheKubernetesJobLeavesItsReportOnItsVolume) {
  const std::string job = read_text(ASSAY_SOURCE_DIRECTORY "/packaging/job.yaml");
  std::smatch arguments;
  std::smatch mount;
  ASSERT_TRUE(std::regex_search(job, arguments, std::regex(R"(args:\s*\[([^\]]*)\])")));
  ASSERT_TRUE(std::regex_search(job, mount, std::regex(R"(mountPath: (/\w+))")));
  std::vector<std::string> words = split(arguments.str(1), ',');
  std::ranges::replace(words, mount.str(1), std::string("volume"));
  std::ranges::replace(words, std::string("gpu"), std::string("cuda:99"));
  const Finished run = shell("KUBERNETES_SERVICE_HOST=a NODE_NAME=n7 assay " + join(words, " ") +
                             " >&2; cat volume/*.json");
  const Report report = report_from(run.out);
  EXPECT_EQ(report.verdict, Verdict::kError);
  EXPECT_EQ(report.hosts.at(0).name, "n7");
  EXPECT_NE(job.find("name: NODE_NAME"), std::string::npos);
}

}  // namespace
}  // namespace assay::testing
