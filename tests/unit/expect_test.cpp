#include <assay/expectations.hpp>

#include "expect/writing.hpp"
#include "made_up_reports.hpp"
#include "model/health.hpp"

namespace assay {
namespace {

std::vector<Expectation> expectations_in(const std::string& text) {
  const testing::Scratch folder;
  return read_expectations(folder.write("expect.toml", text));
}

TEST(Expect, AFloorFailsAndOverridesTheCeiling) {
  Report report = gpu_report({0.3});
  report.expectations =
      expectations_in("[[device]]\nname = 'some gpu*'\ngemm.float32 = '100 GFLOP/s'\n");
  EXPECT_THAT(codes_of(report), IsEmpty());
  report.expectations[0].floors[0].rate = 121e9;
  EXPECT_THAT(finding(diagnose(report), "below-expected").evidence, HasSubstr("expect.toml:1"));
  EXPECT_EQ(verdict_on(report), Verdict::kFail);
}

TEST(Expect, NoEntryIsSilentlyIgnored) {
  Report report = gpu_report({0.7, 0.7});
  report.expectations =
      expectations_in("[[device]]\nname = 'gpu'\ncount = 3\nmemory.copy = '1 TB/s'\n");
  EXPECT_THAT(codes_of(report), ElementsAre("device-count", "missing-result", "missing-result"));
  EXPECT_EQ(verdict_on(report), Verdict::kFail);
  report.expectations = expectations_in("[[device]]\nname = 'Other GPU'\ngemm.fp32 = '1 GFLOPS'\n");
  EXPECT_EQ(verdict_on(report), Verdict::kError);
}

TEST(Expect, AnEntryThatMatchesNothingAndAGpuThatNothingCoversAreNamed) {
  const std::string cpu = "[[device]]\nname = 'cpu'\ngemm.fp32 = '1 GFLOP/s'\n";
  const auto entry = [](const std::string& name) {
    return "[[device]]\nname = '" + name + "'\ngemm.fp32 = '1 GFLOP/s'\n";
  };
  Report report = gpu_report({0.7});
  report.devices.push_back(cpu_report().devices[0]);
  report.results.push_back(cpu_report().results[0]);
  report.expectations =
      expectations_in(cpu + entry("GPU 80GB*") + "[[device]]\nname='gpu'\ncount=1");
  EXPECT_THAT(codes_of(report), ElementsAre("gpu-not-covered", "entry-unmatched"));
  EXPECT_EQ(diagnose(report).findings[0].device, "cuda:0");
  EXPECT_THAT(diagnose(report).findings[1].evidence,
              ::testing::ContainsRegex("GPU 80GB.*expect.toml:4"));
  EXPECT_EQ(verdict_on(report), Verdict::kWarn);
  for (const std::string& file :
       {cpu + entry("Some GPU*") + entry("Other GPU"), cpu + entry("AMD EPYC*")}) {
    report.expectations = expectations_in(file);
    EXPECT_THAT(codes_of(report), ElementsAre("entry-unmatched")) << "for another kind of node";
    EXPECT_EQ(verdict_on(report), Verdict::kPass);
  }
}

TEST(Expect, EachMistakeIsNamedWithItsLine) {
  const std::string head = "[[device]]\nname = 'gpu'\n";
  for (const auto& [text, message] : std::vector<std::pair<std::string, const char*>>{
           {head + "cuont = 8", ":3: unknown key 'cuont'"},
           {head + "gemm.fp61 = '1 TFLOP/s'", ":3: gemm.fp61 takes one of"},
           {head + "memory.copy = '1 TFLOP/s'", ":3: memory.copy takes a rate in B/s"},
           {head + "gemm.fp16 = 600", ":3: gemm.fp16 takes a rate with its unit"},
           {head + "count = -1", ":3: count takes"},
           {head + "count = 1\ncount = 2", ":4: "},
           {head, ":1: this entry needs a count"},
           {"[[device]]\ncount = 1", ":1: this entry needs a name"},
           {"\n[[devices]]\nname = 'gpu'", ":2: unexpected key 'devices'"},
           {"# nothing\n", "has no entries"}}) {
    EXPECT_THAT([&text = text] { expectations_in(text); },
                ::testing::ThrowsMessage<PlanError>(HasSubstr(message)));
  }
}

std::string repeated(const std::string& text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

TEST(Expect, AFileOverALimitIsRefused) {
  const std::string key = repeated("a.", 40'000) + "a";
  const std::string deep = "line 2 is nested deeper than the limit of 16";
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"\n" + key + " = 1", deep},
           {"\n[" + key + "]", deep},
           {"\n" + repeated("'a' . ", 40'000) + "a = 1", deep},
           {"a = \"\"\"#\"\"\"\"\nb = {c = '\\', " + key + " = 1}", deep},
           {"\na = " + repeated("{a = ", 17), deep},
           {repeated("a.", 15) + "a = 1", "unexpected key 'a'"},
           {"[[device]]\nname = '" + std::string(1025, 'x') + "'", "limit of 1024 bytes"},
           {std::string((1 << 20) + 1, '#'), "limit of 1 MiB"}}) {
    EXPECT_THAT([&text = text] { expectations_in(text); },
                ::testing::ThrowsMessage<PlanError>(HasSubstr(message)));
  }
  const std::string marks = repeated(".[", 40);
  EXPECT_EQ(
      expectations_in("# it's " + marks + "\n[[device]]\ncount = 1\nname = \"\\\"" + marks + '"')
          .at(0)
          .device,
      '"' + marks);
}

TEST(Expect, ANoBreakSpaceIsASpace) {
  const Expectation entry =
      expectations_in("[[device]]\nname\u00A0= 'Some\u00A0GPU*'\nmemory.copy = '80\u202FGb/s'")
          .at(0);
  EXPECT_EQ(entry.device, "Some GPU*");
  EXPECT_EQ(entry.floors.at(0).rate, 1e10);
}

TEST(ExpectFromReport, TheGoodHostPassesAndASlowerOrSmallerOneFails) {
  const auto with_name = [](Report report) {
    for (Device& device : report.devices) device.name = "A \"GPU\" \\ [é]";
    return report;
  };
  const Report good = diagnose(with_name(gpu_report({0.7, 0.68999})));
  const auto verdict_with = [&](const std::vector<double>& shares, double margin) {
    Report report = with_name(gpu_report(shares));
    report.expectations = expectations_in(expect_file_from(good, margin));
    return verdict_on(report);
  };
  EXPECT_EQ(verdict_with({0.7, 0.68999}, 0), Verdict::kPass);
  EXPECT_EQ(verdict_with({0.63, 0.63}, 0.1), Verdict::kPass);
  EXPECT_EQ(verdict_with({0.61, 0.61}, 0.1), Verdict::kFail);
  EXPECT_EQ(verdict_with({0.7}, 0.1), Verdict::kFail);
}

TEST(ExpectFromReport, ItCountsActivePortsAtEachRateOrAbove) {
  Report report = diagnose(cpu_report());
  Health& health = report.hosts[0].health.emplace();
  for (const std::uint64_t gigabits : {400, 400, 100, 0}) {
    PartHealth& port = health.parts.emplace_back(PartHealth{{PartKind::kPort, "mlx5_0:1"}});
    set_text(port, Indicator::kLinkLayer, "InfiniBand");
    set_text(port, Indicator::kPortState, gigabits > 0 ? "ACTIVE" : "DOWN");
    set_reading(port, Indicator::kPortRate, gigabits * 1'000'000'000);
  }
  std::vector<std::pair<unsigned, double>> ports;
  for (const Expectation& entry : expectations_in(expect_file_from(report, 0.1))) {
    if (entry.ports) ports.emplace_back(*entry.ports->count, *entry.ports->bits_per_second);
  }
  EXPECT_THAT(ports, ElementsAre(std::pair(2U, 400e9), std::pair(3U, 100e9)));
}

TEST(ExpectFromReport, OnlyAGoodHostsReportIsTaken) {
  const auto refusal = [](void (*spoil)(Report&), const char* message) {
    Report report = diagnose(cpu_report());
    spoil(report);
    EXPECT_THAT([&] { expect_file_from(report, 0.1); },
                ::testing::ThrowsMessage<PlanError>(HasSubstr(message)));
  };
  refusal([](Report& report) { report.verdict = Verdict::kFail; }, "verdict is fail");
  refusal([](Report& report) { report.complete = false; }, "incomplete");
  refusal([](Report& report) { report.injected = Fault::kSlow; }, "injected");
  refusal([](Report& report) { report.hosts.emplace_back(); }, "one host");
  refusal([](Report& report) { report.results[0].verified = false; }, "no verified rate");
}

TEST(Baseline, AllowsForNoiseAndNamesWhatChanged) {
  const std::vector<Expectation> baseline = expectations_from(cpu_report(0.9), "old.json");
  Report report = cpu_report(0.8);
  report.expectations = baseline;
  EXPECT_THAT(codes_of(report), IsEmpty());
  report = cpu_report(0.44);
  report.expectations = baseline;
  report.results[0].metrics["measurements"] = std::uint64_t{2};
  EXPECT_THAT(codes_of(report), ElementsAre("regression"));
  EXPECT_EQ(verdict_on(report), Verdict::kFail);
  report.results[0].params["threads"] = std::uint64_t{1};
  EXPECT_THAT(finding(diagnose(report), "regression").evidence,
              HasSubstr("only 1 of the machine's 2 CPUs (x0.50)"));
  EXPECT_EQ(verdict_on(report), Verdict::kWarn);
  EXPECT_THROW(expectations_from(bare_report(), "empty.json"), PlanError);
}

}  // namespace
}  // namespace assay
