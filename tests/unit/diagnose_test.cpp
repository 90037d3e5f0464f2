#include "made_up_reports.hpp"

namespace assay {
namespace {

TEST(Diagnose, HealthyDevicesHaveNoFindings) {
  EXPECT_THAT(codes_of(cpu_report()), IsEmpty());
  EXPECT_THAT(codes_of(gpu_report({0.7, 0.68, 0.72})), IsEmpty());
  EXPECT_EQ(verdict_on(cpu_report()), Verdict::kPass);
}

TEST(Diagnose, NothingMeasuredIsNeverAPass) {
  Report report = cpu_report();
  reject(report.results[0], Status::kUnsupported, {}, "no tf32");
  EXPECT_THAT(codes_of(report), ElementsAre("unsupported"));
  EXPECT_EQ(verdict_on(report), Verdict::kError);
  report.results.clear();
  EXPECT_EQ(verdict_on(report), Verdict::kError);
}

TEST(Diagnose, AWrongAnswerOutranksAMeasurementError) {
  Report report = gpu_report({0.7, 0.7, 0.7});
  reject(report.results[0], Status::kError, Cause::kNotMeasured, "an API error");
  EXPECT_EQ(verdict_on(report), Verdict::kError);
  reject(report.results[1], Status::kFail, Cause::kWrongResult, "wrong");
  reject(report.results[2], Status::kFail, Cause::kDeviceFault, "lost");
  EXPECT_THAT(codes_of(report), ElementsAre("wrong-result", "device-fault", "not-measured"));
  EXPECT_EQ(verdict_on(report), Verdict::kFail);
}

TEST(Diagnose, NoiseWarnsAndOnlyStrictFailsIt) {
  Report report = cpu_report();
  report.results[0].metrics["spread"] = 0.4;
  EXPECT_THAT(codes_of(report), ElementsAre("noisy"));
  EXPECT_EQ(diagnose(report).results[0].status, Status::kWarn);
  EXPECT_EQ(verdict_on(report), Verdict::kWarn);
  report.strict = true;
  EXPECT_EQ(verdict_on(report), Verdict::kFail);
}

TEST(Diagnose, SmallWorkIsNotJudged) {
  Report report = cpu_report(0.02);
  report.results[0].params["m"] = std::uint64_t{8};
  report.results[0].metrics["cpu_over_wall"] = 1.0;
  EXPECT_THAT(codes_of(report), IsEmpty());
}

TEST(Diagnose, AShortfallIsSplitIntoFactorsThatMultiply) {
  Report report = cpu_report(0.125);
  report.hosts[0].cpu_quota = 1;
  report.results[0].metrics["cpu_over_wall"] = 0.5;
  report.results[0].metrics["measurements"] = std::uint64_t{2};
  EXPECT_THAT(codes_of(report), ElementsAre("cpu-quota", "cpus-busy", "below-expected"));
  EXPECT_THAT(finding(diagnose(report), "below-expected").evidence,
              HasSubstr("quota is 1 CPUs (x0.50), other processes or guests took 50% of the CPU "
                        "time (x0.50), and the "
                        "rest is unexplained (x0.50)"));
  EXPECT_EQ(verdict_on(report), Verdict::kWarn) << "the hardware is not to blame";
}

TEST(Diagnose, AShortfallFailsOnlyIfItIsLargeAndRepeats) {
  Report report = cpu_report(0.1);
  EXPECT_EQ(verdict_on(report), Verdict::kWarn);
  report.results[0].metrics["measurements"] = std::uint64_t{2};
  EXPECT_EQ(verdict_on(report), Verdict::kFail);
  report.results[0].rate->value = 0.4 * 400e9;
  EXPECT_EQ(verdict_on(report), Verdict::kWarn);
}

TEST(Diagnose, ARateAboveItsCeilingIsImplausible) {
  EXPECT_THAT(codes_of(gpu_report({1.5})), ElementsAre("implausible"));
}

TEST(Diagnose, AStreamMayPassACeilingThatWasProbedOnBusyCpus) {
  Report report = cpu_report(1.6);
  Result& result = report.results[0];
  result.metrics["cpu_over_wall"] = 1.0;
  EXPECT_THAT(codes_of(report), ElementsAre("cpus-busy", "implausible")) << "a GEMM may not";
  result.check = "memory";
  result.params = {{"op", "fill"}, {"threads", std::uint64_t{2}}};
  result.level = "memory";
  result.rate->unit = "B/s";
  EXPECT_THAT(codes_of(report), ElementsAre("cpus-busy"));
  result.metrics["cpu_over_wall"] = 2.0;
  EXPECT_THAT(codes_of(report), ElementsAre("implausible"));
}

TEST(Diagnose, AMaskIsNamedBeforeWhatItCosts) {
  Report report = cpu_report();
  report.ranks[0].cpus = {1};
  report.results[0].metrics["cpu_over_wall"] = 1.0;
  EXPECT_THAT(codes_of(report), ElementsAre("threads-exceed-cpus", "narrow-mask"));
}

TEST(Diagnose, ASlowLibraryIsNamedWithItsKernelAndWhatForcedIt) {
  Report report = cpu_report();
  report.hosts[0].environment["OPENBLAS_CORETYPE"] = "Haswell";
  Values& metrics = report.results[0].metrics;
  metrics.insert({{"trial_rate.native", 100.0},
                  {"trial_rate.blas", 52.0},
                  {"trial_kernel.blas", "OpenBLAS Haswell"}});
  EXPECT_THAT(codes_of(report), ElementsAre("blas-slow"));
  EXPECT_THAT(diagnose(report).findings[0].evidence,
              ::testing::ContainsRegex("OpenBLAS Haswell.*x0.52.*OPENBLAS_CORETYPE=Haswell"));
  EXPECT_THAT(diagnose(report).findings[0].remedy, HasSubstr("unset OPENBLAS_CORETYPE"));
  EXPECT_EQ(diagnose(report).findings[0].command, "unset OPENBLAS_CORETYPE");
  metrics["cpu_over_wall"] = 1.0;
  EXPECT_THAT(codes_of(report), ElementsAre("cpus-busy")) << "a crowded race proves nothing";
  metrics["cpu_over_wall"] = 2.0;
  metrics["trial_rate.blas"] = 85.0;
  EXPECT_THAT(codes_of(report), IsEmpty());
}

/// A result of `native`, and the same work through a library at that share of its rate.
Report with_library(const std::string& engine, double share) {
  Report report = cpu_report();
  Result& library = report.results.emplace_back(report.results[0]);
  library.engine = engine;
  library.rate->value *= share;
  return report;
}

std::string slow_library_advice(const Report& report) {
  EXPECT_THAT(codes_of(report), ElementsAre("blas-slow"));
  const Finding finding = diagnose(report).findings.at(0);
  return finding.evidence + " " + finding.remedy;
}

TEST(Diagnose, ASlowOnednnHasItsOwnRemedy) {
  Report report = with_library("onednn", 0.4);
  report.hosts[0].environment["OPENBLAS_CORETYPE"] = "Haswell";
  EXPECT_THAT(slow_library_advice(report), HasSubstr("ASSAY_ONEDNN=PATH"));
  report.hosts[0].environment["ONEDNN_MAX_CPU_ISA"] = "SSE41";
  EXPECT_EQ(diagnose(report).findings.at(0).command, "unset ONEDNN_MAX_CPU_ISA");
  EXPECT_THAT(codes_of(with_library("onednn", 0.8)), IsEmpty());
}

TEST(Diagnose, ABlasThatWasBuiltForFewerThreadsHasItsLimitNamed) {
  Report report = with_library("blas", 0.33);
  report.hosts[0].libraries = {{"OpenBLAS", "0.3.21"}, {"BLAS thread limit", "1"}};
  EXPECT_THAT(slow_library_advice(report),
              ::testing::ContainsRegex("OpenBLAS 0.3.21.*threads to 1, .*NUM_THREADS=2"));
}

TEST(Diagnose, ASlowPytorchHasARemedyForItsCause) {
  Report report = with_library("torch", 0.3);
  Host& host = report.hosts[0];
  host.libraries = {{"PyTorch", "2.8.0"}, {"PyTorch BLAS", "generic"}};
  EXPECT_THAT(slow_library_advice(report), ::testing::ContainsRegex("PyTorch 2.8.0.*'generic'"));
  host.libraries["PyTorch BLAS"] = "mkl";
  host.cpu_model = "AMD EPYC 7763";
  host.environment["OPENBLAS_CORETYPE"] = "Haswell";
  EXPECT_THAT(slow_library_advice(report), HasSubstr("built with OpenBLAS or BLIS"));
  for (Result& result : report.results) result.params["dtype"] = "int32";
  EXPECT_THAT(slow_library_advice(report), HasSubstr("no tuned kernel for int32"));
  host.environment["ATEN_CPU_CAPABILITY"] = "default";
  EXPECT_THAT(slow_library_advice(report), HasSubstr("unset ATEN_CPU_CAPABILITY"));
  EXPECT_THAT(codes_of(with_library("torch", 0.6)), IsEmpty());
}

TEST(Diagnose, ASlowLibraryDoesNotFailAMachineThatReachesItsMinimum) {
  Report report = with_library("torch", 0.3);
  const double native = report.results[0].rate->value;
  report.expectations = {{.device = "cpu", .floors = {{.check = "gemm", .rate = 0.9 * native}}}};
  EXPECT_THAT(codes_of(report), ElementsAre("blas-slow"));
  report.results.erase(report.results.begin());
  EXPECT_EQ(diagnose(report).verdict, Verdict::kFail) << "the user asked for that engine alone";
}

TEST(Diagnose, AClockLimitCountsOnlyIfTheClockStayedBelowIt) {
  Report report = cpu_report();
  report.hosts[0].clock_limit_hertz = 2e9;
  report.hosts[0].clock_max_hertz = 3.5e9;
  report.results[0].metrics["clock_hertz"] = 3.1e9;
  EXPECT_THAT(codes_of(report), IsEmpty());
  report.results[0].metrics["clock_hertz"] = 2e9;
  EXPECT_THAT(codes_of(report), ElementsAre("slow-clock"));
  EXPECT_THAT(diagnose(report).findings[0].command.value_or(""), HasSubstr("cpupower "));
}

TEST(Diagnose, EachSensorHasItsFinding) {
  struct Row {
    Values metrics;
    std::map<std::string, std::uint64_t> throttle;
    std::vector<std::string> codes;
    Verdict verdict;
  };
  for (const Row& row : std::vector<Row>{
           {{{"new_ecc_corrected", 3.0}, {"new_ecc_uncorrected", 0.0}},
            {{"power-cap", 500}},
            {},
            Verdict::kPass},
           {{}, {{"software-thermal", 9}}, {"throttled"}, Verdict::kWarn},
           {{}, {{"hardware-slowdown", 1}}, {"throttled"}, Verdict::kWarn},
           {{}, {{"hardware-slowdown", 3}}, {"throttled"}, Verdict::kFail},
           {{}, {{"power-brake", 1}}, {"throttled"}, Verdict::kFail},
           {{{"new_ecc_uncorrected", 1.0}}, {}, {"ecc-errors"}, Verdict::kFail},
           {{{"earlier_ecc_uncorrected", 2.0}}, {}, {"ecc-errors"}, Verdict::kFail},
           {{{"new_ecc_corrected", 1000.0}}, {}, {"ecc-corrected"}, Verdict::kWarn},
           {{{"temperature_celsius", 95.0}}, {}, {"too-hot"}, Verdict::kWarn},
           {{{"temperature_celsius", 95.0}, {"temperature_limit_celsius", 100.0}},
            {},
            {},
            Verdict::kPass},
           {{{"pcie_generation", 1.0}, {"pcie_max_generation", 5.0}}, {}, {}, Verdict::kPass},
           {{{"power_limit_watts", 400.0}, {"default_power_limit_watts", 700.0}},
            {},
            {"power-limit"},
            Verdict::kWarn},
           {{{"pcie_width", 8.0}, {"pcie_max_width", 16.0}}, {}, {"pcie-narrow"}, Verdict::kWarn},
           {{{"other_processes", 1.0}}, {}, {"gpu-busy"}, Verdict::kWarn},
           {{{"major_faults", 5000.0}}, {}, {"swapping"}, Verdict::kWarn}}) {
    Report report = gpu_report({0.7});
    for (const auto& [name, value] : row.metrics) report.results[0].metrics[name] = value;
    report.results[0].throttle = row.throttle;
    EXPECT_EQ(codes_of(report), row.codes);
    EXPECT_EQ(verdict_on(report), row.verdict);
  }
}

TEST(Diagnose, OnlyIdenticalDevicesMakeAnOutlier) {
  Report report = gpu_report({0.7, 0.71, 0.6, 0.69});
  EXPECT_THAT(codes_of(report), ElementsAre("outlier"));
  EXPECT_EQ(diagnose(report).findings[0].device, "cuda:2");
  report.devices[2].name = "Some GPU 40GB";
  EXPECT_THAT(codes_of(report), IsEmpty());
}

TEST(Diagnose, AnEfficiencyCoreIsNotASlowCore) {
  Report report = cpu_report();
  report.results[0].metrics.insert({{"rate_on_cpu.0", 100.0},
                                    {"rate_on_cpu.1", 98.0},
                                    {"rate_on_cpu.2", 40.0},
                                    {"rate_on_cpu.3", 101.0}});
  EXPECT_THAT(finding(diagnose(report), "slow-core").evidence, HasSubstr("CPU 2"));
  EXPECT_THAT(finding(diagnose(report), "slow-core").command.value_or(""),
              HasSubstr("taskset -c 2 "));
  report.hosts[0].cpu_kinds = {{2}, {0, 1, 3}};
  EXPECT_THAT(codes_of(report), ElementsAre("not-judged"));
  EXPECT_THAT(diagnose(report).findings[0].evidence, HasSubstr("CPU 2 "));
  EXPECT_EQ(verdict_on(report), Verdict::kPass);
  report.hosts[0].cpu_kinds = {{2, 4}, {0, 1, 3}};
  report.results[0].metrics["rate_on_cpu.4"] = 41.0;
  EXPECT_THAT(codes_of(report), IsEmpty());
}

}  // namespace
}  // namespace assay
