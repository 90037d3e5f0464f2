// Every stored report, in every format, against the files in expected/. After a change that is
// meant to alter them, run this with ASSAY_UPDATE_EXPECTED=1 and read the difference in git.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <assay/assay.hpp>
#include <assay/stored.hpp>
#include <fstream>

#include "core/utc.hpp"
#include "diagnose/diagnose.hpp"
#include "host/files.hpp"
#include "host/machine.hpp"
#include "model/names.hpp"

namespace assay {
namespace {

const Path kReportsFolder = ASSAY_SOURCE_DIRECTORY "/tests/reports";

/// What today's rules make of the report's measurements.
std::string new_diagnosis(const Report& stored) {
  if (stored.analysis) return "";
  const Report report = diagnose(stored);
  std::string text = name_of(report.verdict) + "\n";
  for (const Result& result : report.results) {
    text += fmt::format("{} {} {} {:.6g}\n", result.check, result.device, name_of(result.status),
                        result.expected ? result.expected->value : 0);
  }
  for (const Finding& finding : report.findings) {
    text += fmt::format("{} {} {}\n  {}\n  {}\n", name_of(finding.severity), finding.code,
                        finding.device.value_or(finding.host), finding.evidence, finding.remedy);
  }
  return text;
}

/// The page without its style sheet, which is the same in all.
std::string html_body(const Report& report) {
  const std::string page = to_html(report);
  return page.substr(page.find("</style>"));
}

void expect_as_stored(const std::string& name, const Report& report) {
  const std::pair<const char*, std::string> outputs[] = {{"txt", to_text(report)},
                                                         {"json", to_json(report)},
                                                         {"csv", to_csv(report)},
                                                         {"html", html_body(report)},
                                                         {"md", to_markdown(report)},
                                                         {"prom", to_prometheus(report)},
                                                         {"diagnosis", new_diagnosis(report)}};
  for (const auto& [extension, text] : outputs) {
    const Path file = kReportsFolder / "expected" / (name + "." + extension);
    if (!variable("ASSAY_UPDATE_EXPECTED").empty() && !text.empty()) std::ofstream(file) << text;
    EXPECT_EQ(text, read_text(file)) << file;
  }
}

TEST(ExpectedOutput, OfEveryStoredReport) {
  for (const auto& file : std::filesystem::directory_iterator(kReportsFolder / "schema-1"))
    expect_as_stored(file.path().stem(), read_report(file.path()));
}

TEST(ExpectedOutput, OfAFleetAndAComparisonOfStoredReports) {
  const auto stored = [](const char* name) {
    return (kReportsFolder / "schema-1" / name).string();
  };
  Report all = fleet({stored("check.json"), stored("burn.json"), stored("link.json"),
                      stored("check-on-sick-stand-in-gpus.json")},
                     {.now = utc_seconds("2026-12-30T00:00:00Z")});
  all.tool.version = "any";
  expect_as_stored("new-fleet", all);
  expect_as_stored("new-comparison",
                   compare(read_report(stored("check.json")), read_report(stored("memory.json"))));
  expect_as_stored("new-side-by-side",
                   side_by_side({read_report(stored("check.json")),
                                 read_report(stored("check-on-sick-stand-in-gpus.json"))},
                                {0.1, 2.5}));
}

}  // namespace
}  // namespace assay
