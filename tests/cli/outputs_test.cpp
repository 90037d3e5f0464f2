#include <filesystem>

#include "common.hpp"

namespace assay::testing {
namespace {

const std::string kBrief = "assay gemm --device cpu --engine native --sizes 32 --iters 1";

TEST(Outputs, OneThatCannotBeWrittenIsExit3BeforeAnyMeasuring) {
  for (const char* output : {"--json no/such/r.json", "--json .", "--json /dev/full",
                             "--out-dir /dev/null/x", "> /dev/full"}) {
    const Finished run = shell(kBrief + " " + output);
    EXPECT_EQ(run.code, 3) << output;
    EXPECT_THAT(run.err, HasSubstr("cannot write")) << output;
    EXPECT_THAT(run.err, Not(HasSubstr("[1/1]"))) << output;
  }
}

TEST(Outputs, AFolderNeverLosesAReportAndALinkStaysALink) {
  Process process("mkdir d; ln -s d/real.json link.json; for i in 1 2 3; do " + kBrief +
                  " --out-dir out/x --json link.json; done; ls -A out/x >&2");
  const Finished run = process.wait();
  const auto folder = process.folder().path();
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder / "out/x"), {}), 3);
  EXPECT_THAT(run.err, ContainsRegex("_20[0-9]{6}_[0-9]{6}.json"));
  EXPECT_TRUE(std::filesystem::is_symlink(folder / "link.json"));
  EXPECT_TRUE(report_from(process.folder().read("d/real.json")).complete);
}

TEST(Outputs, APipeGetsOneWholeReport) {
  EXPECT_TRUE(
      report_from(shell("mkfifo p; cat p & " + kBrief + " --json p >&2; wait").out).complete);
}

TEST(Outputs, UserTextIsEscaped) {
  const std::string label = R"( --label $'k=a"\e[2J\n\xff')";
  EXPECT_EQ(measure(kBrief + label).report.labels.at("k"), "a\"\x1b[2J\n\xEF\xBF\xBD");
  EXPECT_THAT(shell(kBrief + label).out, HasSubstr(R"(a"\x1b[2J\x0a\xff)"));
}

TEST(Outputs, ATerminalGetsAProgressLineAndColourUnlessRefused) {
  const auto on_terminal = [](const std::string& setting) {
    return shell("TERM=xterm " + setting + " script -qec '" + kBrief + "' /dev/null").out;
  };
  EXPECT_THAT(on_terminal("NO_COLOR="),
              ContainsRegex("about 0:0. left.*\x1b\\[J.*\x1b\\[32mverified"));
  EXPECT_THAT(on_terminal("NO_COLOR=1"), Not(ContainsRegex("\x1b\\[[0-9;]*m")));
}

const std::string kShortBurn = "assay burn --device cpu --n 64 --threads 1 --duration 1.5 ";

void expect_whole_burn(const Report& report) {
  EXPECT_TRUE(report.complete);
  EXPECT_GT(metric(report.results.at(0), "total_seconds"), 1.4);
}

TEST(Outputs, AFullDiskDoesNotEndABurnAndLeavesTheLastReportWhole) {
  // Files may not pass 12 KiB, which the growing time series soon does.
  Process process("(ulimit -f 12; exec " + kShortBurn + "--report 0.01 --quiet --json r.json)");
  const Finished run = process.wait();
  EXPECT_EQ(run.code, 3);
  EXPECT_THAT(run.err, HasSubstr("--json cannot write r.json: File too large"));
  EXPECT_FALSE(stored(process).complete);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(process.folder().path()), {}), 1);
}

TEST(Outputs, AFolderThatIsGoneForAWhileDoesNotEndABurn) {
  Process process("mkdir d; exec assay burn --device cpu --n 64 --threads 1 --json d/r.json 2>log");
  const std::filesystem::path folder = process.folder().path();
  ASSERT_TRUE(eventually([&] { return !process.folder().read("d/r.json").empty(); }));
  std::filesystem::rename(folder / "d", folder / "away");
  ASSERT_TRUE(eventually([&] { return process.folder().read("log").ends_with("goes on.\n"); }));
  std::filesystem::remove_all(folder / "away");
  std::filesystem::create_directory(folder / "d");
  ASSERT_TRUE(eventually([&] { return !process.folder().read("d/r.json").empty(); }));
  kill(process.pid(), SIGINT);
  EXPECT_EQ(process.wait().code, 0);
  EXPECT_TRUE(report_from(process.folder().read("d/r.json")).complete);
}

TEST(Outputs, AClosedPipeDoesNotEndABurnWhoseVerdictGoesToStandardError) {
  Process process("set -o pipefail; " + kShortBurn + "--report 0.05 --json r.json | head -n 1");
  const Finished run = process.wait();
  EXPECT_EQ(run.code, 0);
  EXPECT_THAT(run.out, ContainsRegex("cpu fp32: [0-9]+ iterations, .*/s, .* now, .* overall, 0 "
                                     "errors, .* used of .* reserved"));
  EXPECT_THAT(run.err, ContainsRegex("Verdict: (pass|warn)"));
  expect_whole_burn(stored(process));
}

TEST(Outputs, APipeThatIsNotReadDoesNotPauseABurn) {
  // The pipe is full from the start, and is read only when the report is complete.
  Process process(
      "(head -c 65536 /dev/zero; " + kShortBurn +
      "--report 0.01 --json r.json 2>&1) | (until grep -qs '\"complete\": true' r.json; "
      "do sleep 0.1; done; tail -n 1)");
  EXPECT_THAT(process.wait().out, HasSubstr("Verdict: "));
  expect_whole_burn(stored(process));
}

}  // namespace
}  // namespace assay::testing
