#include <functional>

#include "model/metrics.hpp"
#include "samples.hpp"

namespace assay::testing {
namespace {

Report other_gpu(const std::string& name, double speed) {
  Report report = node(name, speed);
  report.devices[0].name = "Another GPU";
  return report;
}

std::vector<std::string> work_titles(const Report& report) {
  std::vector<std::string> titles;
  for (const KindOfWork& work : report.analysis->side_by_side.value().work)
    titles.push_back(work.title);
  return titles;
}

const BestRate& first_rate(const Report& report, std::size_t device) {
  return report.analysis->side_by_side.value().work.at(0).rates.at(device);
}

TEST(SideBySide, LinesUpTheBestVerifiedRateAtAnySize) {
  Report small = other_gpu("b", 1);
  small.results = {gemm_result("b", "fp32", 512, 1e12), gemm_result("b", "fp32", 1024, 5e12),
                   gemm_result("b", "fp32", 2048, 9e12)};
  small.results[2].verified = false;
  const Report report = compare(node("a"), small);
  EXPECT_EQ(report.verdict, Verdict::kPass);
  EXPECT_THAT(codes(report), IsEmpty());
  EXPECT_EQ(first_rate(report, 1).size, "1024");
  for (const std::string& text : {to_text(report), to_markdown(report), to_html(report)})
    EXPECT_THAT(text, AllOf(HasSubstr("50.0 TFLOP/s (100%)"), HasSubstr("5.00 TFLOP/s (10%)")));
}

TEST(SideBySide, ThinProductsBatchesAndCachedDataAreOtherKindsOfWork) {
  Report report = node("a");
  report.results.assign(4, gemm_result("a", "fp32", 4096, 1e12));
  report.results[1].params["m"] = std::uint64_t{1};
  report.results[2].params["m"] = std::uint64_t{8};
  report.results[3].params["batch"] = std::uint64_t{16};
  for (const char* level : {"L2", "memory"})
    report.results.emplace_back(memory_result("a", "read", 1 << 20, 1e12)).level = level;
  report.results.push_back(memory_result("a", "alloc", 1 << 20, 1e12));
  EXPECT_THAT(work_titles(side_by_side({report, report})),
              ElementsAre("gemm fp32", "gemm fp32 1 row", "gemm fp32 8 rows", "gemm fp32 batched",
                          "memory read in L2", "memory read"));
}

TEST(SideBySide, WattsAreOneDevicesAndThePriceIsTheWholeMachines) {
  Report two = node("b");
  two.devices.push_back({"b", "cuda:1", "cuda", "GPU", true});
  two.results.emplace_back(gemm_result("b", "fp32", 4096, 30e12)).device = "cuda:1";
  set_metric(two.results[0], Metric::kPowerWatts, 500.0);
  const Report report = side_by_side({node("a"), two}, {1, 4});
  EXPECT_EQ(first_rate(report, 0).per_watt, std::nullopt);
  EXPECT_EQ(first_rate(report, 1).per_watt, 1e11);
  EXPECT_EQ(first_rate(report, 0).per_price, 50e12);
  EXPECT_EQ(first_rate(report, 1).per_price, 20e12);
  EXPECT_THAT(to_text(report), AllOf(HasSubstr("2 x GPU"), HasSubstr("100 GFLOP/s/W")));
}

TEST(SideBySide, OnlyUnlikeHardwareIsSparedARegression) {
  using Edit = std::function<void(Report&)>;
  const auto verdict_after = [](const Edit& edit) {
    Report older = node("a");
    Host& host = older.hosts[0];
    host.id = "1", host.cores = 64, host.cpu_generation = "Zen 4", host.instance_type = "large";
    older.devices[0].uuid = "GPU-1";
    Report newer = older;
    newer.results = node("a", 0.3).results;
    edit(newer);
    return compare(older, newer).verdict;
  };
  for (const Edit& unlike : std::vector<Edit>{
           [](Report& each) { each.hosts[0].cpu_model = "Another CPU"; },
           [](Report& each) { each.hosts[0].cpu_generation = "Zen 3"; },
           [](Report& each) { each.hosts[0].instance_type = "small"; },
           [](Report& each) { each.hosts[0].cores = 8, each.hosts[0].id = "2"; },
           [](Report& each) { each.hosts[0].cores = 8, each.hosts[0].hypervisor = "KVM"; },
           [](Report& each) { each.devices = other_gpu("a", 1).devices; }})
    EXPECT_EQ(verdict_after(unlike), Verdict::kPass);
  for (const Edit& same :
       std::vector<Edit>{[](Report& each) { each.hosts[0].id = "2"; },
                         [](Report& each) { each.hosts[0].cores = 32; },
                         [](Report& each) { each.hosts[0].memory_bytes = 1 << 30; },
                         [](Report& each) { each.hosts[0].cpu_generation.reset(); },
                         [](Report& each) { each.devices[0].name = "Renamed by a driver"; }})
    EXPECT_EQ(verdict_after(same), Verdict::kFail);
}

TEST(SideBySide, FewerThreadsAreALossOnOneHostAndAnotherSizeOfMachineOnTwo) {
  const auto on_cpu = [](const char* host, std::uint32_t threads, std::uint64_t n) {
    Report report = node(host);
    report.devices = {{.host = host, .id = "cpu", .backend = "cpu", .threads = threads}};
    report.results = {gemm_result(host, "fp32", n, 1e11 * threads)};
    report.results[0].device = "cpu";
    return report;
  };
  const Report large = on_cpu("a", 16, 4096);
  EXPECT_EQ(compare(large, on_cpu("a", 2, 4096)).verdict, Verdict::kFail);
  EXPECT_EQ(compare(large, on_cpu("b", 2, 4096)).verdict, Verdict::kPass);
  EXPECT_THAT(work_titles(compare(large, on_cpu("a", 2, 1024))), ElementsAre("gemm fp32"));
  EXPECT_THAT(codes(compare(large, on_cpu("a", 16, 1024))), Contains("nothing-to-compare"));
}

TEST(SideBySide, SaysWhoseRatesCannotBeTrusted) {
  Report failed = node("a");
  make_fail(failed);
  Report injected = node("a");
  injected.injected = Fault::kSlow;
  Report idle = node("c");
  idle.results.clear();
  const Report report = side_by_side({failed, injected, idle, read_report(kScriptOutput)});
  EXPECT_THAT(codes(report),
              ElementsAre("host-failed", "injected-report", "missing-result", "unverified"));
  EXPECT_EQ(report.findings[0].host, "a#1");
  EXPECT_THAT(to_markdown(report), HasSubstr("8.00 TFLOP/s (16%, unverified)"));
  EXPECT_EQ(side_by_side({node("a"), idle}).verdict, Verdict::kError);
}

TEST(SideBySide, RefusesBadPricesAndAnalyses) {
  const std::vector both{node("a"), node("b")};
  EXPECT_THAT([&] { side_by_side(both, {1}); },
              ThrowsMessage<PlanError>(HasSubstr("1 amount for 2 reports")));
  EXPECT_THAT([&] { side_by_side(both, {1, 0}); }, ThrowsMessage<PlanError>(HasSubstr("above 0")));
  const std::vector mixed{node("a"), side_by_side(both)};
  EXPECT_THAT([&] { side_by_side(mixed); }, ThrowsMessage<PlanError>(HasSubstr("report 2")));
}

TEST(Reading, TheScriptsDeviceInfoShowsTheDevices) {
  const std::string json = R"({
  "timestamp": "2025-06-02T14:05:09.123456", "pytorch_version": "2.4.0", "hip_version": "6.1",
  "gpu_count": 1, "devices": [{"index": 0, "name": "Made-up GPU", "total_memory_gb": 16.0}]
})";
  const Scratch folder;
  for (const std::string& text :
       {json, "GPU detected\r\n\r\n> Device Information\r\n==\r\n" + json}) {
    const Report report = read_report(folder.write("info.json", text));
    EXPECT_FALSE(report.measuring);
    EXPECT_THAT(to_text(report), AllOf(HasSubstr("Device hip:0: Made-up GPU"), HasSubstr("16 GiB"),
                                       Not(HasSubstr("cgroup"))));
  }
}

}  // namespace
}  // namespace assay::testing
