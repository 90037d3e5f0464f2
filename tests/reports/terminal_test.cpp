// All that goes to a terminal fits it.
#include <fmt/format.h>

#include <sstream>

#include "cli/live_table.hpp"
#include "cli/options.hpp"
#include "core/text.hpp"
#include "core/wrap.hpp"
#include "diagnose/catalog.hpp"
#include "report/summary.hpp"
#include "reports/samples.hpp"

namespace assay::testing {
namespace {

void expect_to_fit(const std::string& text, std::size_t width = kLineWidth) {
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) EXPECT_LE(shown_width(line), width) << line;
}

TEST(Terminal, EveryStoredReportFitsAndEndsInItsVerdict) {
  for (const auto& file :
       std::filesystem::directory_iterator(ASSAY_SOURCE_DIRECTORY "/tests/reports/schema-1")) {
    SCOPED_TRACE(file.path());
    const Report report = read_report(file.path());
    expect_to_fit(to_text(report, {.color = true, .machine = true}));
    const std::string text = to_text(report);
    expect_to_fit(text);
    EXPECT_EQ(split(trim(text), '\n').back().starts_with("Verdict: "), has_verdict(report));
  }
}

TEST(Terminal, LongAndWideNamesFitAndPadNoOtherRow) {
  std::string wide;
  for (int i = 0; i < 100; ++i) wide += "計";
  Report report = node(wide);
  make_fail(report);
  report.labels[wide] = report.devices[0].name = std::string(500, 'x');
  const std::size_t before = to_text(report).size();
  report.results[0].engine = std::string(1000, 'e');
  report.results.push_back(report.results[0]);
  expect_to_fit(to_text(report, {.machine = true}));
  EXPECT_LT(to_text(report).size(), before + 10'000);
}

TEST(Terminal, WorkThatSeveralEnginesRanIsNamedOnceInAReason) {
  Report report = node("a");
  report.results.resize(1);
  report.results[0].not_judged = "of a reason";
  report.results.push_back(report.results[0]);
  report.results[1].engine = "another";
  const std::string line =
      "\n  " + title_of(report.results[0]) + ": not judged, since of a reason\n";
  EXPECT_NE(to_text(report).find(line), std::string::npos) << to_text(report);
}

TEST(Terminal, EveryHelpAndExplanationFits) {
  cli::Invocation unused;
  for (const std::string& command : cli::Grammar(unused).names())
    expect_to_fit(cli::parse_arguments({"assay", command, "--help"}).answer.value());
  expect_to_fit(list_of_findings());
  for (const std::string& code : finding_codes()) expect_to_fit(explanation_of(code));
}

TEST(Terminal, ABrokenCommandGivesTheShellTheSameWords) {
  std::string command = "printf '%s|'";
  for (int i = 0; i < 6; ++i)
    command += R"x( --label 'a b  c'\''s' "$(echo "d")  e \" f" g\ h --seed 1234567)x";
  command += " " + std::string(100, 'x') + " # a comment, which takes no backslash";
  const std::string lines = command_lines(command, 4);
  expect_to_fit(lines.substr(0, lines.find("xxx")));
  EXPECT_THAT(lines, Not(HasSubstr("--seed \\")));
  const Finished pasted = shell(lines);
  EXPECT_EQ(pasted.out, shell(command).out);
  EXPECT_EQ(pasted.code, 0) << pasted.err;
}

TEST(Terminal, ALongLineGoesOnUnderItsLastColumnAndKeepsUnitsWithNumbers) {
  EXPECT_EQ(fold_lines("  --n  the size is 32 MiB\nshort\n", 22),
            "  --n  the size is\n       32 MiB\nshort\n");
}

cli::LiveTable burn_of_eight_gpus() {
  cli::LiveTable table;
  for (const char* dtype : {"fp16", "bf16", "fp32"}) {
    for (int gpu = 0; gpu < 8; ++gpu) {
      Result result = gemm_result("n1", dtype, 4096, 6e14);
      result.device = fmt::format("cuda:{}", gpu);
      result.metrics["errors"] = std::uint64_t{gpu == 7 && dtype[0] == 'b' ? 3U : 0U};
      table.add(result, {3600, 5, 9, 0, 6e14, 80, 700, 1.9e9, {"power"}});
    }
  }
  return table;
}

TEST(LiveTable, FitsAnyScreenAndNeverHidesAnError) {
  const cli::LiveTable table = burn_of_eight_gpus();
  for (const std::size_t width : {30, 80, 200}) {
    for (const long most : {3, 8, 9, 22, 24, 25}) {
      const std::string text = table.text(width, most, false);
      expect_to_fit(text, width);
      EXPECT_EQ(std::ranges::count(text, '\n'), most == 25 ? most : std::min(most, 9L)) << text;
      EXPECT_THAT(text, HasSubstr("cuda:7 bf16"));
    }
  }
  EXPECT_THAT(table.text(80, 22, false),
              AllOf(HasSubstr("cuda:0 fp32"), HasSubstr("80 C 700 W 1900 MHz power")));
  EXPECT_THAT(table.text(200, 22, false), HasSubstr("used / reserved"));
}

TEST(LiveTable, ARealBurnNeverGoesUpFurtherThanItsTerminalIsHigh) {
  const std::string screen =
      shell(
          "TERM=xterm script -qec 'stty rows 4 cols 80; assay burn --device cpu --n 32 --threads "
          "1 --dtype fp32,fp64,int32 --duration 0.6 --report 0.05' /dev/null")
          .out;
  EXPECT_THAT(screen, AllOf(HasSubstr("\x1b[3A"), Not(::testing::ContainsRegex("\x1b\\[[4-9]A"))));
}

}  // namespace
}  // namespace assay::testing
