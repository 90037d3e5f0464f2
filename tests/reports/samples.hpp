// Made-up reports.
#pragma once

#include <gmock/gmock.h>

#include <assay/assay.hpp>
#include <assay/stored.hpp>

#include "core/utc.hpp"
#include "support/process.hpp"

namespace assay::testing {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::ThrowsMessage;

inline const std::string kScriptOutput = ASSAY_SOURCE_DIRECTORY "/tests/reports/script_output.json";

inline Result measured(const std::string& host, const std::string& check, Values params,
                       Rate rate) {
  Result result{check, host, 0, "cuda:0", "native", std::move(params), Status::kPass, true};
  result.seconds = Seconds{1, 0.99, 1.01, 10};
  result.rate = std::move(rate);
  result.level = "memory";
  return result;
}

inline Result gemm_result(const std::string& host, const char* dtype, std::uint64_t n,
                          double rate) {
  return measured(host, "gemm", {{"op", "matmul"}, {"dtype", dtype}, {"m", n}, {"n", n}, {"k", n}},
                  {rate, "flop/s"});
}

inline Result memory_result(const std::string& host, const char* op, std::uint64_t bytes,
                            double rate) {
  return measured(host, "memory", {{"op", op}, {"bytes", bytes}}, {rate, "B/s"});
}

/// A passing host with one GPU, whose GEMMs run at `speed` times the usual rate.
inline Report node(const std::string& name, double speed = 1) {
  Report report{.started = "2026-01-31T09:30:00Z", .complete = true, .verdict = Verdict::kPass};
  report.hosts = {{.name = name, .cpu_model = "CPU", .memory_bytes = std::uint64_t{256} << 30}};
  report.hosts[0].libraries["CUDA driver"] = "12.4";
  report.devices = {{name, "cuda:0", "cuda", "GPU", true}};
  report.results = {gemm_result(name, "fp32", 4096, 50e12 * speed),
                    gemm_result(name, "fp64", 4096, 25e12 * speed),
                    memory_result(name, "copy", 1 << 30, 2e12),
                    memory_result(name, "fill", 1 << 30, 2e12)};
  return report;
}

inline std::vector<Report> nodes(std::size_t count) {
  std::vector<Report> reports;
  for (std::size_t i = 0; i < count; ++i) reports.push_back(node("n" + std::to_string(i)));
  return reports;
}

inline void make_fail(Report& report) {
  report.verdict = Verdict::kFail;
  report.findings = {{"wrong-result", Severity::kFail, report.hosts[0].name, "cuda:0",
                      "A bit is wrong.", "Replay it: assay gemm"}};
  report.findings[0].command = "assay gemm";
}

/// As the ranks of one job would give it.
inline Report one_job(const std::vector<Report>& reports) {
  Report job{.started = "2026-01-31T09:30:00Z", .complete = true, .verdict = Verdict::kPass};
  for (const Report& each : reports) {
    job.hosts.push_back(each.hosts[0]);
    job.devices.push_back(each.devices[0]);
    job.results.insert(job.results.end(), each.results.begin(), each.results.end());
  }
  return job;
}

inline std::vector<std::string> store(const Scratch& folder, const std::vector<Report>& reports) {
  std::vector<std::string> paths;
  paths.reserve(reports.size());
  for (const Report& each : reports)
    paths.push_back(folder.write(std::to_string(paths.size()) + ".json", to_json(each)));
  return paths;
}

/// An hour after `node`'s report.
inline const double kNow = *utc_seconds("2026-01-31T10:30:00Z");

inline Report days_ago(double days, Report report) {
  report.started = utc_text(kNow - days * kSecondsPerDay);
  return report;
}

inline Report fleet_over(const std::vector<Report>& reports, FleetOptions options = {}) {
  const Scratch folder;
  options.now = kNow;
  return fleet(store(folder, reports), options);
}

inline std::vector<std::string> bad_hosts(const Report& report) {
  return report.analysis->fleet->bad_hosts;
}

inline std::string replaced(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

}  // namespace assay::testing
