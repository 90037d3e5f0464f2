// Turns the tests of an nccl-tests log into a report.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/format.hpp"
#include "core/text.hpp"
#include "model/metrics.hpp"
#include "model/result.hpp"
#include "reading/foreign.hpp"
#include "reading/nccl_log.hpp"

namespace assay::nccl_log {
namespace {

/// Rates have two decimals, so that below this the time is the more exact figure.
constexpr double kExactRate = 100e9;

/// An old log does not name its program. Its columns and its two rates identify two of them.
std::string operation_of(const Test& test) {
  std::string name = test.program.substr(0, test.program.rfind("_perf"));
  std::ranges::replace(name, '_', '-');
  if (!name.empty()) return name == "alltoall" ? "all-to-all" : name;
  if (test.rows.empty()) return std::string(kUnnamedCollective);
  const Row& row = *std::ranges::max_element(test.rows, {}, &Row::rate);
  const auto gpus = static_cast<double>(test.gpus.size());
  if (!row.reduction.empty() && !row.has_root && gpus > 2 &&
      std::abs(row.bus_rate / row.rate - 2 * (gpus - 1) / gpus) < 0.1)
    return "all-reduce";
  if (row.reduction.empty() && contains(test.columns, "redop") && !contains(test.columns, "root"))
    return "all-to-all";
  return std::string(kUnnamedCollective);
}

class Converter {
 public:
  explicit Converter(const std::string& unnamed_host) : unnamed_host_(unnamed_host) {
    report_.tool = {std::string(kNcclTestsTool), ""};
    report_.complete = true;
    report_.measuring = true;
  }

  void add(const Test& test) {
    const std::vector<std::string> hosts = add_gpus(test);
    const std::string op = operation_of(test);
    Result common{.check = "link",
                  .host = hosts[0],
                  .device = test.gpus.empty() ? "gpu" : id_of(test.gpus[0]),
                  .engine = !test.gpus.empty() && is_amd(test.gpus[0]) ? "rccl" : "nccl",
                  .params = {{"op", op},
                             {"gpus", std::uint64_t{test.gpus.size()}},
                             {"hosts", std::uint64_t{hosts.size()}}}};
    for (const Row& row : test.rows) add_row(common, row);

    // A collective does not show which of its hosts is at fault.
    const std::string host = hosts.size() == 1 ? hosts[0] : "";
    const std::string what =
        fmt::format("The {} on {}", op, hosts.size() == 1 ? host : list_of_hosts(hosts));
    const auto wrong =
        std::ranges::find_if(test.rows, [](const Row& row) { return row.wrong > 0; });
    if (test.wrong || wrong != test.rows.end()) {
      const std::string where =
          wrong == test.rows.end()
              ? ""
              : ", first at " + format_bytes(static_cast<double>(wrong->bytes));
      add_finding(Code::kWrongResult, Severity::kFail, host,
                  fmt::format("{} gave wrong values{}, says its log.", what, where));
    } else if (!test.ended) {
      add_finding(
          Code::kNotMeasured, Severity::kError, host,
          fmt::format("{} did not end: {}.", what,
                      test.error.empty() ? "its log stops before the summary" : test.error));
    }
    report_.complete &= test.ended;
  }

  Report finish() {
    if (report_.results.empty() && report_.findings.empty())
      throw PlanError("it is an nccl-tests log, but has no row with a size and a time");
    const auto has = [&](Severity severity) {
      return std::ranges::count(report_.findings, severity, &Finding::severity) > 0;
    };
    report_.verdict = has(Severity::kFail)    ? Verdict::kFail
                      : has(Severity::kError) ? Verdict::kError
                                              : Verdict::kWarn;
    for (const Host& host : report_.hosts)
      report_.findings.push_back(unverified_finding(report_, host));
    return std::move(report_);
  }

 private:
  static bool is_amd(const Gpu& gpu) {
    return gpu.name.find("AMD") != std::string::npos ||
           gpu.name.find("Instinct") != std::string::npos;
  }
  static std::string backend_of(const Gpu& gpu) { return is_amd(gpu) ? "hip" : "cuda"; }
  static std::string id_of(const Gpu& gpu) { return backend_of(gpu) + ":" + gpu.index; }

  static std::string list_of_hosts(const std::vector<std::string>& hosts) {
    constexpr std::size_t kShown = 4;
    if (hosts.size() <= kShown) return join(hosts);
    return fmt::format("{} and {} more", join({hosts.begin(), hosts.begin() + kShown}),
                       hosts.size() - kShown);
  }

  /// Returns the test's hosts, at least one.
  std::vector<std::string> add_gpus(const Test& test) {
    std::vector<std::string> hosts;
    std::set<std::string> listed;
    for (const Gpu& gpu : test.gpus) {
      const std::string& host = gpu.host == "localhost" ? unnamed_host_ : gpu.host;
      if (listed.insert(host).second) hosts.push_back(host);
      if (devices_.emplace(host, id_of(gpu)).second)
        report_.devices.push_back({host, id_of(gpu), backend_of(gpu), gpu.name, true});
    }
    if (hosts.empty()) hosts = {unnamed_host_};
    for (const std::string& host : hosts) {
      if (hosts_.insert(host).second) report_.hosts.push_back({.name = host});
    }
    return hosts;
  }

  void add_row(Result result, const Row& row) {
    const auto bytes = static_cast<double>(row.bytes);
    const double rate = row.rate >= kExactRate ? row.rate : bytes / row.seconds;
    if (row.bytes == 0 || !std::isnormal(rate)) return;
    result.params["bytes"] = row.bytes;
    if (row.wrong > 0) {
      reject(result, Status::kFail, Cause::kWrongResult,
             fmt::format("the log counts {:g} wrong values", row.wrong));
    } else {
      result.status = Status::kWarn;
      result.rate = Rate{rate, "B/s"};
      result.seconds = Seconds{bytes / rate, bytes / rate, bytes / rate, 1};
      if (row.bus_rate > 0) set_metric(result, Metric::kBusRate, row.bus_rate);
    }
    report_.results.push_back(std::move(result));
  }

  void add_finding(Code code, Severity severity, const std::string& host,
                   const std::string& evidence) {
    report_.findings.push_back(with_command(
        {name_of(code), severity, host, std::nullopt, evidence,
         "Find the part at fault with a verified run on the same hosts, under your launcher:"},
        std::string(kVerifiedCollectives)));
  }

  const std::string& unnamed_host_;
  Report report_;
  std::set<std::string> hosts_;
  std::set<std::pair<std::string, std::string>> devices_;
};

}  // namespace

Report report_of(const std::vector<Test>& tests, const std::string& unnamed_host) {
  Converter converter(unnamed_host);
  for (const Test& test : tests) converter.add(test);
  return converter.finish();
}

}  // namespace assay::nccl_log
