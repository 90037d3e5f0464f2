// A CPU's results against what it is made for.
#include "model/cpu_specification.hpp"

#include <assay/assay.hpp>

#include "host/machine.hpp"
#include "made_up_reports.hpp"
#include "measure/specified_rate.hpp"

namespace assay {
namespace {

/// Two cores of a Zen 4 with a base clock of 2.4 GHz, whose product reaches 90% of what they do on
/// registers, in both of two measurements.
Report zen4_report(double clock_hertz, double per_cycle,
                   const std::function<void(Host&)>& change = {}) {
  Report report = cpu_report();
  Host& host = report.hosts[0];
  host.cpu_model = "AMD EPYC 9654 96-Core Processor";
  host.cpu_generation = "Zen 4";
  host.base_clock_hertz = 2.4e9;
  if (change) change(host);
  report.devices[0].instruction_sets = {"avx512", "avx2", "baseline"};
  Result& result = report.results[0];
  result.ceiling->value = 2 * clock_hertz * per_cycle;
  result.rate->value = 0.9 * result.ceiling->value;
  result.metrics["measurements"] = std::uint64_t{2};
  record_compute_specification(
      host, report.devices[0],
      {.cores = 2, .clock_hertz = clock_hertz, .operations_per_cycle = per_cycle}, result);
  return report;
}

std::string text_of_run(const Report& report) {
  std::string text = to_text(diagnose(report));
  for (std::size_t at = 0; (at = text.find("\n  ")) != std::string::npos;) text.replace(at, 3, " ");
  return text;
}

TEST(CpuSpecification, AHealthyCpuPassesAndShowsItsClockAndItsWorkPerCycle) {
  EXPECT_THAT(codes_of(zen4_report(3.3e9, 31.8)), IsEmpty());
  EXPECT_THAT(codes_of(zen4_report(2.0e9, 30)), IsEmpty()) << "wide instructions lower the clock";
  EXPECT_THAT(text_of_run(zen4_report(3.3e9, 31.8)),
              HasSubstr("3.30 GHz under load, 31.8 of 32 operations per cycle and core; the peak "
                        "of 2 cores at the base clock is 154 GFLOP/s"));
}

TEST(CpuSpecification, HalfTheSpeedIsAFindingThatNamesTheClockOrTheWork) {
  EXPECT_THAT(codes_of(zen4_report(1.6e9, 32)), ElementsAre("slow-clock"));
  EXPECT_THAT(diagnose(zen4_report(1.6e9, 32)).findings[0].evidence,
              HasSubstr("1.60 GHz under load, but their base clock is 2.40 GHz"));
  EXPECT_THAT(codes_of(zen4_report(3.3e9, 16)), ElementsAre("low-work-per-cycle"));
  EXPECT_EQ(verdict_on(zen4_report(1.6e9, 32)), Verdict::kWarn);
}

TEST(CpuSpecification, AStuckClockFailsUnlessAPolicySetsItOrItWasSeenOnce) {
  Report stuck = zen4_report(0.4e9, 32);
  EXPECT_EQ(verdict_on(stuck), Verdict::kFail);
  EXPECT_THAT(finding(diagnose(stuck), "below-expected").evidence,
              HasSubstr("is 15% of the peak of 2 cores at the base clock (154 GFLOP/s), in the "
                        "better of two measurements: the cores ran at 0.40 GHz"));
  stuck.results[0].metrics.erase("measurements");
  EXPECT_EQ(verdict_on(stuck), Verdict::kWarn);

  const Report limited = zen4_report(0.4e9, 32, [](Host& host) {
    host.clock_limit_hertz = 0.4e9;
    host.clock_max_hertz = 3.7e9;
  });
  EXPECT_THAT(codes_of(limited), ElementsAre("slow-clock", "below-expected"));
  EXPECT_EQ(verdict_on(limited), Verdict::kWarn);
}

TEST(CpuSpecification, OneLowReadingAmongSeveralIsNoFinding) {
  Report report = zen4_report(3.3e9, 32);
  report.results.push_back(zen4_report(1.6e9, 32).results[0]);
  report.results[1].params["m"] = std::uint64_t{8192};
  EXPECT_THAT(codes_of(report), IsEmpty());
}

TEST(CpuSpecification, AGuestNeverFailsAndTheReportSaysWhatIsNotKnown) {
  const auto guest = [](Host& host) { host.hypervisor = "KVM"; };
  EXPECT_THAT(codes_of(zen4_report(1.6e9, 12, guest)), IsEmpty());
  EXPECT_THAT(codes_of(zen4_report(0.4e9, 12, guest)), ElementsAre("slow-clock"));
  EXPECT_EQ(verdict_on(zen4_report(0.4e9, 12, guest)), Verdict::kWarn);
  EXPECT_THAT(text_of_run(zen4_report(3e9, 32, guest)), HasSubstr("a virtual machine may share"));

  const Report unknown = zen4_report(0.4e9, 4, [](Host& host) { host.cpu_generation.reset(); });
  EXPECT_THAT(codes_of(unknown), IsEmpty());
  EXPECT_THAT(text_of_run(unknown), HasSubstr("no specification for this CPU"));

  const Report no_base = zen4_report(0.4e9, 16, [](Host& host) { host.base_clock_hertz.reset(); });
  EXPECT_THAT(codes_of(no_base), ElementsAre("low-work-per-cycle"));
  EXPECT_THAT(text_of_run(no_base), HasSubstr("does not give the base clock"));
}

TEST(CpuSpecification, TheWidthFollowsTheModelAndTheInstructions) {
  for (const auto& [generation, model, isa, width] :
       {std::tuple{"Skylake-SP", "Intel(R) Xeon(R) Gold 6148 CPU", "avx512", 32},
        {"Skylake-SP", "Intel(R) Xeon(R) Gold 5118 CPU", "avx512", 16},
        {"Skylake-SP", "Intel Xeon Processor (Skylake)", "avx512", 16},
        {"Ice Lake-SP", "Intel(R) Xeon(R) Silver 4314 CPU", "avx512", 32},
        {"Sapphire Rapids", "Intel(R) Xeon(R) Bronze 3408U", "avx512", 16},
        {"Emerald Rapids", "INTEL(R) XEON(R) PLATINUM 8570", "avx2", 16},
        {"Emerald Rapids", "INTEL(R) XEON(R) PLATINUM 8570", "baseline", 0},
        {"Zen", "AMD EPYC 7601", "avx2", 8},
        {"Zen 5", "AMD EPYC 9755", "avx512", 32},
        {"Zen 5", "AMD Ryzen AI 9 365", "avx512", 16},
        {"Raptor Lake", "Intel(R) Core(TM) i9-14900K", "avx2", 8},
        {"Neoverse V2", "", "neon", 16}}) {
    const Host host{.cpu_model = model, .cpu_generation = generation};
    EXPECT_EQ(compute_specification(host, {isa}).fp64_per_cycle, width) << model << " " << isa;
  }
}

Host host_with_files(const Texts& files, const std::string& cpuinfo = "") {
  const testing::Scratch root;
  root.write("proc/cpuinfo", cpuinfo);
  for (const auto& [name, text] : files) root.write("sys/devices/system/cpu/cpu0/" + name, text);
  return describe_machine(Topology("pack:1 core:2 pu:1"), {0, 1}, root.path(), {}).host;
}

TEST(CpuSpecification, TheBaseClockComesFromTheBestSource) {
  const std::string epyc =
      "vendor_id : AuthenticAMD\ncpu family : 25\nmodel : 17\nbogomips : 4799.62\n";
  EXPECT_EQ(host_with_files({}, epyc).base_clock_hertz, 2.4e9);
  EXPECT_EQ(host_with_files({{"acpi_cppc/nominal_freq", "2\n"}}, epyc).base_clock_hertz, 2.4e9);
  EXPECT_EQ(host_with_files({{"acpi_cppc/nominal_freq", "2300\n"}}, epyc).base_clock_hertz, 2.3e9);
  EXPECT_EQ(host_with_files(
                {{"acpi_cppc/nominal_freq", "2300\n"}, {"cpufreq/base_frequency", "2100000\n"}})
                .base_clock_hertz,
            2.1e9);
  // A hybrid CPU's time stamp counter runs faster than its base clock.
  EXPECT_FALSE(host_with_files(
                   {}, "vendor_id : GenuineIntel\ncpu family : 6\nmodel : 170\nbogomips : 5376\n")
                   .base_clock_hertz);
}

TEST(CpuSpecification, AnEpycsBoostIsNoClockThatItsPolicyWithholds) {
  const auto codes_with_limit = [](double hertz) {
    const Host host =
        host_with_files({{"cpufreq/scaling_driver", "acpi-cpufreq\n"},
                         {"cpufreq/scaling_governor", "schedutil\n"},
                         {"cpufreq/cpuinfo_max_freq", "3700000\n"},
                         {"cpufreq/scaling_available_frequencies", "2400000 1900000 1500000 \n"},
                         {"cpufreq/scaling_max_freq", std::to_string(hertz / 1e3)}});
    Report report = cpu_report();
    report.hosts[0].clock_limit_hertz = host.clock_limit_hertz;
    report.hosts[0].clock_max_hertz = host.clock_max_hertz;
    report.results[0].metrics["clock_hertz"] = hertz;
    return codes_of(report);
  };
  EXPECT_THAT(codes_with_limit(2.4e9), IsEmpty());
  EXPECT_THAT(codes_with_limit(1.5e9), ElementsAre("slow-clock"));
}

TEST(CpuSpecification, HeatIsJudgedByItsTimeAndOnlyWarns) {
  Report report = cpu_report();
  Result& result = report.results[0];
  result.throttle = {{"hardware-thermal", 1}};
  EXPECT_EQ(verdict_on(report), Verdict::kWarn) << "an old kernel counts only interrupts";
  result.metrics.insert({{"case_seconds", 60.0}, {"throttled_seconds", 0.3}});
  EXPECT_THAT(codes_of(report), IsEmpty());
  result.metrics["throttled_seconds"] = 20.0;
  EXPECT_THAT(finding(diagnose(report), "throttled").evidence, HasSubstr("for 20.0 s of "));
  EXPECT_EQ(verdict_on(report), Verdict::kWarn);
}

}  // namespace
}  // namespace assay
