// Every command where things are not as usual: a right answer or a clear error, and never a
// verdict against a healthy machine.
#include <fmt/format.h>

#include "common.hpp"
#include "core/text.hpp"

namespace assay::testing {
namespace {

const std::string kStored = ASSAY_SOURCE_DIRECTORY "/tests/reports/schema-1";
const std::string kWithReports = "cp " + shell_word(kStored) + "/{check,gemm}.json .; ";
const std::string kEachFormat = " --csv r.csv --html r.html --prometheus r.prom --markdown r.md";

/// Those that give a report.
std::vector<std::string> commands() {
  const std::string device = " --device cpu";
  const std::string briefly = device + " --iters 2 --warmup 0";
  return {"info" + device,
          "check --only cores" + briefly,
          "gemm --sizes 200 --dtype fp32,int8" + briefly,
          "gemm --sizes 200 --engine blas" + briefly,
          "memory --sizes 1.5MB --op alloc,fill,copy,read,triad,latency" + briefly,
          "pipeline --n 1e5" + briefly,
          "burn --n 64 --report 0.5" + briefly,
          "placement --n 64" + briefly,
          "fleet check.json gemm.json",
          "compare check.json check.json",
          "report gemm.json"};
}

void expect_right(const Measured& run) {
  EXPECT_EQ(run.code, 0) << run.err;
  EXPECT_TRUE(run.report.complete);
  for (const Result& result : run.report.results)
    EXPECT_TRUE(result.verified || result.status == Status::kUnsupported) << title_of(result);
}

/// `before` ends where the program's name follows.
void expect_all_right(const std::string& before) {
  for (const std::string& command : commands()) {
    SCOPED_TRACE(command);
    expect_right(
        measure(fmt::format("{}{}assay {}{}", kWithReports, before, command, kEachFormat)));
  }
  for (const char* command : {"explain noisy", "generate man", "--version", "--help"})
    EXPECT_EQ(shell(before + "assay " + command).code, 0) << command;
  EXPECT_THAT(shell(before + "assay link --device cpu").out, HasSubstr("it needs two ranks"));
}

TEST(Surroundings, OneCpuThatIsNotCpu0) {
  if (!has_cpus_0_and_1()) GTEST_SKIP();
  expect_all_right("taskset -c 1 ");
  const Report report = measure("taskset -c 1 assay --device cpu --only cores").report;
  EXPECT_THAT(report.ranks.at(0).cpus, ElementsAre(1));
  EXPECT_TRUE(report.results.at(0).metrics.contains("rate_on_cpu.1"));
  EXPECT_FALSE(report.results.at(0).metrics.contains("rate_on_cpu.0"));
}

TEST(Surroundings, NoHomeNorAnyOtherVariable) {
  expect_all_right("env -i PATH=\"$PATH\" ASAN_OPTIONS=\"$ASAN_OPTIONS\" ");
}

TEST(Surroundings, AUserWhoIsNotRoot) {
  if (geteuid() != 0) return expect_all_right("");
  // The checkout may be closed to others.
  const Scratch copy;
  const std::string to = shell_word(copy.path().string());
  ASSERT_EQ(shell("cp -r $TESTING/../{bin,lib} " + to + " && chmod -R a+rX " + to).code, 0);
  expect_all_right("chmod 777 .; PATH=" + to +
                   "/bin:$PATH setpriv --reuid=65534 --regid=65534 --clear-groups ");
}

TEST(Surroundings, ALocaleWithDecimalCommas) {
  const Scratch locales;
  const std::string folder = shell_word(locales.path().string());
  const std::string german = "export LOCPATH=" + folder + " LC_ALL=de_DE; ";
  ASSERT_EQ(shell("localedef -i de_DE -f ISO-8859-1 " + folder + "/de_DE").code, 0);
  ASSERT_EQ(shell(german + "env printf %.1f 2").out, "2,0");
  expect_all_right(german);
  for (const char* format : {"", "--csv -", "--html -", "--prometheus -"}) {
    const std::string command = kWithReports + "assay report gemm.json " + format;
    EXPECT_EQ(shell(german + command).out, shell(command).out) << format;
  }
}

TEST(Surroundings, AFullDisk) {
  const std::string on_full_disk =
      "mkdir full; unshare -rm sh -c 'mount -t tmpfs -o size=4k none full && echo old >full/r.json "
      "&& { TMPDIR=$PWD/full \"$@\"; code=$?; ls -A full; cat full/r.json; exit $code; }' - ";
  if (shell(on_full_disk + "true").code != 0) GTEST_SKIP() << "no disk can be mounted here";
  for (const std::string& command : commands()) {
    const Finished run =
        shell(fmt::format("{}{}assay {} --json full/r.json", kWithReports, on_full_disk, command));
    EXPECT_EQ(run.code, 3) << command;
    EXPECT_THAT(run.err, HasSubstr("cannot write full/r.json: No space left on device"));
    EXPECT_EQ(run.out, "r.json\nold\n") << "the last report stays, and nothing is left beside it";
  }
}

TEST(Surroundings, ADamagedPlugin) {
  const std::string cut = "head -c 70000 $TESTING/../lib/assay/cpu.so >";
  const std::string from_here = "; ASSAY_PLUGIN_PATH=$PWD assay ";
  for (const std::string& command : commands()) {
    if (command.find(".json") != std::string::npos) continue;
    const Measured run = measure(fmt::format("{}cpu.so{}{}", cut, from_here, command));
    EXPECT_EQ(run.code, 3) << command;
    EXPECT_THAT(finding(run.report, "unavailable").evidence, HasSubstr("cpu.so")) << command;
  }
  const Measured other = measure(cut + "cuda.so" + from_here + "--only cores");
  EXPECT_EQ(other.code, 0);
  EXPECT_THAT(finding(other.report, "unavailable").evidence, HasSubstr("cuda.so"));
}

TEST(Surroundings, APluginWhoseLibraryIsNotInstalledIsOnlyAbsent) {
  const Measured run = measure(
      "sed 's/libhwloc.so/libabsnt.so/g' $TESTING/../lib/assay/cpu.so >cuda.so; "
      "ASSAY_PLUGIN_PATH=$PWD assay --only cores");
  EXPECT_EQ(run.code, 0);
  EXPECT_THAT(codes(run.report), Not(Contains("unavailable")));
  EXPECT_THAT(run.report.hosts.at(0).absent.at("cuda"), HasSubstr("needs libabsnt.so"));
}

TEST(Surroundings, ACrashUnderAnAddressLimitDoesNotFailTheDevice) {
  if (kSanitized) GTEST_SKIP() << "a sanitizer reserves terabytes";
  const Measured run =
      measure("ulimit -v 1000000; assay pipeline --device cpu --n 100 --inject crash");
  EXPECT_EQ(run.code, 3);
  EXPECT_THAT(codes(run.report), ElementsAre("not-measured", "address-limit"));
}

class TightAddressSpace : public ::testing::TestWithParam<int> {};

TEST_P(TightAddressSpace, GivesARightAnswerOrSaysThatMemoryIsShort) {
  if (kSanitized) GTEST_SKIP() << "a sanitizer reserves terabytes";
  for (const std::string& command : commands()) {
    SCOPED_TRACE(command);
    const Finished run = shell(
        fmt::format("{}ulimit -v {}; assay {} --json -", kWithReports, GetParam() * 1024, command));
    EXPECT_THAT(run.err + run.out, Not(HasSubstr("did not respond")));
    if (run.code == 0) {
      // Whether the last piece of work fits can depend on which thread first calls malloc.
      Report report = report_from(run.out);
      const auto refused = [](const Result& each) { return each.cause == Cause::kNoMemory; };
      if (std::erase_if(report.results, refused) > 0) {
        EXPECT_THAT(codes(report), ::testing::Contains("no-memory"));
      }
      expect_right({run, report});
    } else {
      EXPECT_EQ(run.code, 3);
      EXPECT_THAT(run.err, HasSubstr("memory"));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(MiB, TightAddressSpace,
                         ::testing::Values(16, 30, 60, 120, 200, 350, 600, 900));

TEST(Surroundings, ATopologyFromAVariableDoesNotWidenTheMask) {
  if (!has_cpus_0_and_1()) GTEST_SKIP();
  const Measured run = measure(
      "HWLOC_SYNTHETIC='pack:1 core:4 pu:1' taskset -c 1 assay check --only cores --device cpu");
  expect_right(run);
  EXPECT_EQ(run.report.ranks.at(0).cpus, CpuList{1});
  EXPECT_EQ(run.report.devices.at(0).threads, 1U);
  EXPECT_TRUE(run.report.results.at(0).metrics.contains("rate_on_cpu.1"));
  EXPECT_FALSE(run.report.results.at(0).metrics.contains("rate_on_cpu.0"));
}

}  // namespace
}  // namespace assay::testing
