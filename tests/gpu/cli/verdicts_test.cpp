// A sick node never passes, and a healthy one that looks odd does.
#include "core/text.hpp"
#include "model/result.hpp"
#include "on_stand_in.hpp"

namespace assay::testing {
namespace {

using ::testing::ContainsRegex;

constexpr const char* kBurn = " burn --n 64 --iters 40 --report 0";
constexpr const char* kCopy = " memory --op copy --sizes 1MiB --iters 2";
constexpr const char* kTransfer = " memory --op h2d --sizes 32MiB --iters 2 --warmup 0";
constexpr const char* kSmall = " gemm --sizes 64,96 --iters 3 --warmup 0";

struct Case {
  std::string settings;
  const char* command;
  Verdict verdict;
  std::vector<std::string> codes{};
  const char* words = "";  // a pattern for the printed findings and verdict
};

void expect_all(const std::vector<Case>& cases) {
  for (const Case& each : cases) {
    SCOPED_TRACE(each.settings + each.command);
    const Finished run = shell(on_stand_in(each.settings) + each.command +
                               " --json - 2>/dev/null | tee r.json; "
                               "assay report r.json --quiet | tr -s '\\n ' ' ' >&2");
    const Report report = report_from(run.out);
    EXPECT_EQ(report.verdict, each.verdict);
    EXPECT_EQ(codes(report), each.codes);
    EXPECT_THAT(run.err, ContainsRegex(each.words));
    for (const Result& result : report.results) EXPECT_NE(result.device, "cpu");
  }
}

TEST(GpuVerdict, EveryCardThatTheJobMayUseIsAccountedFor) {
  expect_all({
      {"GPUS=2", kBurn, Verdict::kPass, {}, "2 of 2 GPUs tested"},
      {"GPUS=2 MUTE=1", kBurn, Verdict::kError, {"unavailable", "unavailable"}, "cuda:0, cuda:1"},
      {"GPUS=3 MUTE=1:1", kBurn, Verdict::kError, {"unavailable"}, "on cuda:1.*2 of 3 GPUs tested"},
      {"GPUS=3 UNLISTED=1:1", kBurn, Verdict::kError, {"unavailable"}, "0000:2b:00.0.*2 of 3 GPUs"},
      {"GPUS=2 DRIVER=11000", kBurn, Verdict::kError, {"unavailable"}, "1b:00.0.*2b:00.0.*too old"},
      {"COMPUTE_MODE=2", kBurn, Verdict::kError, {"unavailable"}, "Prohibited"},
      {"GPUS=3 NO_ACCESS=1:1", kBurn, Verdict::kPass},
      {"GPUS=2 CAPABILITY=0:61", kBurn, Verdict::kPass, {"gpu-unused"}, "display GPU"},
  });
  const Measured hidden = measure("CUDA_VISIBLE_DEVICES=1 " + on_stand_in("GPUS=4") + kBurn);
  EXPECT_EQ(hidden.report.verdict, Verdict::kPass);
  EXPECT_THAT(finding(hidden.report, "gpu-unused").evidence,
              HasSubstr("4 GPUs seen, and 1 tested"));
  EXPECT_EQ(measure(on_stand_in("DRIVER=11000") + kBurn + " --device cpu").report.verdict,
            Verdict::kPass);
}

TEST(GpuVerdict, ACheckWithoutAnyProductIsAnError) {
  const char* check = " check --device gpu --only gemm,pipeline --iters 1 --warmup 0";
  expect_all({{"NO_KERNELS=1 MEMORY_MIB=128",
               check,
               Verdict::kError,
               {"not-measured"},
               "supports the type"},
              {"MEMORY_MIB=128 PACED=0", check, Verdict::kPass}});
}

TEST(GpuVerdict, MemoryAndTheLinkAreJudged) {
  expect_all({
      {"", kCopy, Verdict::kPass, {}, "1 of 1 rate judged"},
      {"SPEED=0.6", kCopy, Verdict::kWarn, {"below-expected"}},
      {"SPEED=0.3", kCopy, Verdict::kFail, {"below-expected"}, "two measurements"},
      {"SPEED=0.3 VIRTUAL=1", kCopy, Verdict::kPass, {}, "0 of 1 rate judged"},
      {"", kTransfer, Verdict::kPass, {}, "1 of 2 rates judged"},
      {"SPEED=14 PCIE_GENERATION=3",
       kTransfer,
       Verdict::kWarn,
       {"pcie-slow", "below-expected"},
       "generation 3"},
      {"PCIE_GENERATION=1", kBurn, Verdict::kPass},
      {"PCIE_WIDTH=8", kTransfer, Verdict::kWarn, {"pcie-narrow", "below-expected"}},
      {"PCIE_WIDTH=8 CAPABILITY=75 UNITS=40 PCI_ID=1eb8",
       kTransfer,
       Verdict::kPass,
       {},
       "1 of 2 rates"},
      {"PCIE_WIDTH=4 CAPABILITY=75 UNITS=40 PCI_ID=1eb8", kBurn, Verdict::kWarn, {"pcie-narrow"}},
      {"PCIE_WIDTH=1 NVLINK_TO_HOST=1", kTransfer, Verdict::kPass},
  });
}

TEST(GpuVerdict, ACardMuchSlowerThanIdenticalOnesFails) {
  expect_all({
      {"GPUS=3 SPEED=1:0.3", kBurn, Verdict::kFail, {"outlier"}, "on cuda:1"},
      {"GPUS=3 SPEED=1:0.3", kSmall, Verdict::kFail, {"outlier"}, "on cuda:1.*two measurements"},
      {"GPUS=3 SPEED=1:0.6", kSmall, Verdict::kPass},
      {"GPUS=3 SPEED=1:0.3 PROCESSES=1:2", kSmall, Verdict::kWarn, {"gpu-busy", "outlier"}},
  });
}

TEST(GpuVerdict, SensorsCountAcrossTheRun) {
  expect_all({
      {"ECC_UNCORRECTED=0+1", kSmall, Verdict::kFail, {"ecc-errors"}, "stopped"},
      {"ECC_UNCORRECTED=0+0.3", kSmall, Verdict::kFail, {"ecc-errors"}, "stopped"},
      {"ECC_UNCORRECTED=2", kSmall, Verdict::kFail, {"ecc-errors"}, "before this run"},
      {"ECC_CORRECTED=0+100000", kBurn, Verdict::kWarn, {"ecc-corrected"}},
      {"ECC_CORRECTED=100000+1", kBurn, Verdict::kPass},
      {"TEMPERATURE=99", kBurn, Verdict::kWarn, {"too-hot"}},
      {"TEMPERATURE=85", kBurn, Verdict::kPass},
      {"THROTTLE=32", kBurn, Verdict::kWarn, {"throttled"}},
      {"MISSING=nvidia-ml", kBurn, Verdict::kWarn, {"no-sensor"}, "No sensor could be read"},
      {"TEMPERATURE=85", " check --device gpu --max-temp 80", Verdict::kFail, {"too-hot"}},
  });
}

TEST(GpuVerdict, AnUnsafeCardIsStoppedAndTheOthersContinue) {
  for (const char* command : {kBurn, kSmall, " pipeline --n 1000 --mode all"}) {
    for (const char* danger : {"THROTTLE=1:64", "THROTTLE=1:128"}) {
      const Report report = measure(on_stand_in(std::string("GPUS=2 ") + danger) + command).report;
      EXPECT_THAT(codes(report), ElementsAre("throttled")) << command;
      EXPECT_EQ(report.results.back().device, "cuda:1");
      EXPECT_EQ(report.results.back().cause, Cause::kThrottled);
      EXPECT_EQ(verified_devices(report).size(), report.results.size() - 1);
    }
  }
  // Without a limit, this burn would never end.
  EXPECT_EQ(measure(on_stand_in("THROTTLE=0+16") + " burn --n 64").report.results.at(0).cause,
            Cause::kThrottled);
}

TEST(GpuVerdict, AnErrorThatABugCouldCauseFailsOnlyBesideCleanCards) {
  expect_all({
      {"GPUS=3 ERROR=1:0.01 ERROR_CODE=715", kBurn, Verdict::kFail, {"device-fault"}, "on cuda:1"},
      {"GPUS=3 ERROR=1:0.01 ERROR_CODE=999", kBurn, Verdict::kFail, {"device-fault"}},
      {"GPUS=2 ERROR=0.01 ERROR_CODE=719",
       kBurn,
       Verdict::kError,
       {"not-measured", "not-measured"}},
      {"GPUS=2 ERROR=1:0.01 ERROR_CODE=702", kBurn, Verdict::kError, {"not-measured"}, "watchdog"},
      {"GPUS=2 ERROR=1:0.01 ERROR_CODE=2", kBurn, Verdict::kError, {"no-memory"}},
      {"GPUS=2 COMPUTE_MODE=1:3", kBurn, Verdict::kError, {"unavailable"}, "exclusively"},
      {"OPEN_ERROR=214", kBurn, Verdict::kFail, {"device-fault"}},
      {"OPEN_ERROR=999", kBurn, Verdict::kError, {"unavailable"}},
      {"GPUS=2 OPEN_ERROR=1:999", kBurn, Verdict::kFail, {"device-fault"}},
  });
}

TEST(GpuVerdict, EveryOutputShowsTheExpectedRate) {
  const Finished run =
      shell(on_stand_in("") +
            " memory --op copy,alloc --sizes 1MiB --iters 2 --csv c "
            "--html h --markdown m --prometheus p >t; "
            "grep -l '675 MB/s' t h m; grep -l 'not judged' t h m; "
            "grep -c ',675000000,device,,' c; grep -c '^assay_expected.* 675000000$' p");
  EXPECT_EQ(run.out, "t\nh\nm\nt\nh\nm\n1\n1\n");
}

TEST(GpuVerdict, TheManualsSlurmRecipesDrainANodeWhoseGpusAreGone) {
  const auto run = [](const std::string& settings) {
    return shell("page=" + shell_word(ASSAY_SOURCE_DIRECTORY "/docs/monitor.md") + R"sh(
        sed '1,/^```toml/d; /^```/,$d' "$page" >expect.toml
        awk '/^#!/ {file = "recipe" ++n} /^```/ {file = ""} file {print > file}' "$page"
        mkdir bin
        echo "#!/bin/sh
)sh" + on_stand_in(settings).substr(0, on_stand_in(settings).rfind(' ')) +
                 R"sh( exec $(command -v assay) \"\$@\" --only cores" >bin/assay
        printf '#!/bin/sh\necho "$3"\n' >bin/scontrol
        chmod +x bin/*
        export PATH=$PWD/bin:$PATH LOGS=$PWD CONFIG=$PWD
        bash recipe1
        CUDA_VISIBLE_DEVICES=0 sh recipe2 >/dev/null 2>&1; echo $?)sh")
        .out;
  };
  EXPECT_EQ(run("GPUS=0"), "State=DRAIN\n1\n");
  EXPECT_EQ(run("GPUS=8"), "0\n");
}

}  // namespace
}  // namespace assay::testing
