// No output loses a file, or its owner.
#include <fmt/format.h>

#include "common.hpp"
#include "core/text.hpp"

namespace assay::testing {
namespace {

const std::string kSmallRun = "assay gemm --device cpu --engine native --iters 1 --sizes 16";
const std::string kWithStored = "mkdir d; cp " ASSAY_SOURCE_DIRECTORY
                                "/tests/reports/schema-1/check.json d/r.json; cp d/r.json copy; "
                                "ln -s d/r.json link; ln -s new dangling; printf "
                                "'[[device]]\\nname=\"cpu\"\\ncount=1' >e.toml; ";

TEST(OutputFiles, NoneReplacesAnInputOrAnotherOutput) {
  for (const char* words :
       {"gemm --json new --csv ./new", "gemm --json new --html dangling",
        "gemm --json - --csv /dev/stdout", "gemm --json - --csv out >out", "gemm --json out >out",
        "report d/r.json --html d/r.json", "report link --json d/../d/r.json",
        "report - --csv link <d/r.json", "report d/r.json --write-expect link",
        "compare copy d/r.json --markdown link", "fleet d --json d/r.json",
        "check --baseline d/r.json --json d/r.json", "check --expect e.toml --json e.toml",
        "health --kernel-log link --json d/r.json"}) {
    const Finished run =
        shell(fmt::format("{}assay {}; echo $?; cmp copy d/r.json; ls new", kWithStored, words));
    EXPECT_EQ(run.out, "2\n") << words;
    EXPECT_THAT(run.err, ContainsRegex("^assay: .*(would replace|the same file)")) << words;
  }
}

TEST(OutputFiles, AnEarlierOutputAndADeviceMayBeWrittenAgain) {
  const Finished run = shell(kWithStored +
                             "set -e; for i in 1 2; do assay fleet d --json d/all.json "
                             "--html d/all.html --csv /dev/null --markdown /dev/null; done");
  EXPECT_EQ(run.code, 0) << run.err;
}

TEST(OutputFiles, AReplacedFileKeepsItsOwnerAndMode) {
  if (shell("touch f; chown 12:34 f").code != 0) GTEST_SKIP() << "only root can give a file away";
  EXPECT_EQ(shell("touch f; chown 12:34 f; chmod 640 f; assay health --json f >&2; "
                  "stat -c '%u %g %a' f; head -c 1 f")
                .out,
            "12 34 640\n{");
}

/// Runs the script where it may mount file systems.
class OutputMounts : public ::testing::Test {
 protected:
  void SetUp() override {
    if (in_namespace("mount -t tmpfs none d").code != 0) GTEST_SKIP() << "nothing can be mounted";
  }
  static Finished in_namespace(const std::string& script) {
    return shell("mkdir d; unshare -rm bash -c " + shell_word(script));
  }
};

TEST_F(OutputMounts, ABindMountedFileIsWrittenEvenInAReadOnlyFolder) {
  for (const std::string folder : {"true", "mount --bind -r d d"}) {
    const Finished run = in_namespace(
        fmt::format("set -e; seq 100000 >real; touch d/r.json; {}; mount --bind real d/r.json; "
                    "{} --json d/r.json >&2; [ $(ls -A d) = r.json ]; cat real",
                    folder, kSmallRun));
    ASSERT_EQ(run.code, 0) << run.err;
    EXPECT_TRUE(report_from(run.out).complete);
  }
}

TEST_F(OutputMounts, ANearlyFullDiskKeepsTheEarlierReportAndGetsNoEmptyOne) {
  // The first results would fit, and all of them do not.
  const std::string longer = kSmallRun + ",17,18,19,20,21,22,23,24,25,26,27,28,29,30,31,32 ";
  const std::string start = "mount -t tmpfs -o size=16k none d; echo old >d/r.json; ";
  const std::string end = " >&2; echo $?; ls -A d; cat d/r.json";
  EXPECT_EQ(in_namespace(start + longer + "--json d/r.json" + end).out, "3\nr.json\nold\n");
  EXPECT_EQ(in_namespace(start + "touch f; mount --bind d/r.json f; " + kSmallRun +
                         " --label a=$(seq -s. 4000) --json f" + end)
                .out,
            "3\nr.json\nold\n");
  EXPECT_EQ(in_namespace(start + kSmallRun + " --label a=$(seq -s. 4000) --out-dir d" + end).out,
            "3\nr.json\nold\n");
  EXPECT_THAT(in_namespace(start + kSmallRun + " --json d/r.json" + end).out,
              ::testing::StartsWith("0\nr.json\n{"));
}

}  // namespace
}  // namespace assay::testing
