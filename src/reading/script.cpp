#include "reading/script.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/parse.hpp"
#include "reading/foreign.hpp"
#include "reading/limits.hpp"

namespace assay::script {

using Figure = std::optional<double>;

struct Card {
  std::uint32_t index = 0;
  std::string name;
  Figure total_memory_gb;
  std::optional<std::uint32_t> multi_processor_count;
};

struct Machine {
  std::optional<std::string> pytorch_version, hip_version;
  std::vector<Card> devices;
};

struct MemoryTest {
  Figure size_mb, alloc_ms, fill_ms, bandwidth_gbps, copy_d2d_ms;
};

struct ComputeTest {
  Value matrix_size;  // 4096 for fp32, else such as "4096_fp16"
  Figure avg_ms, tflops;
};

template <class Test>
struct Section {
  std::vector<Test> tests;
};

struct Output {
  std::string benchmark_version, timestamp;
  Machine device_info;
  Section<MemoryTest> memory;
  Section<ComputeTest> compute;
};

ASSAY_FIELDS(Card, index, name, total_memory_gb, multi_processor_count);
ASSAY_FIELDS(Machine, pytorch_version, hip_version, devices);
ASSAY_FIELDS(MemoryTest, size_mb, alloc_ms, fill_ms, bandwidth_gbps, copy_d2d_ms);
ASSAY_FIELDS(ComputeTest, matrix_size, avg_ms, tflops);
ASSAY_FIELDS(Section<MemoryTest>, tests);
ASSAY_FIELDS(Section<ComputeTest>, tests);
ASSAY_FIELDS(Output, benchmark_version, timestamp, device_info, memory, compute);

namespace {

// The script's "mb", "gb" and "gbps" are powers of 1024.
constexpr double kMebi = 1 << 20, kGibi = 1 << 30;

std::uint64_t whole_bytes(const Figure& size, double unit, const char* key) {
  if (!(size > 0 && *size * unit < 0x1p63))
    throw PlanError(fmt::format("a {} is missing or out of range", key));
  return static_cast<std::uint64_t>(*size * unit);
}

/// The script rounds its times to two decimals, so its own rate is used where it gives one.
void add_result(Report& report, Result result, double work, const char* unit, const Figure& rate,
                const Figure& milliseconds) {
  result.host = report.hosts[0].name;
  result.device = report.devices[0].id;
  result.engine = "torch";
  const double value = rate > 0 ? *rate : milliseconds > 0 ? work / (*milliseconds / 1e3) : 0;
  if (std::isnormal(value)) {
    result.status = Status::kWarn;
    result.rate = Rate{value, unit};
    result.metrics["mean_seconds"] = work / value;
  } else {
    result.cause = Cause::kNotMeasured;
    result.reason = "the script gave no figure";
  }
  report.results.push_back(std::move(result));
}

Figure scale(const Figure& figure, double factor) {
  return figure ? Figure(*figure * factor) : std::nullopt;
}

void add_test(Report& report, const MemoryTest& test) {
  const std::uint64_t bytes = whole_bytes(test.size_mb, kMebi, "size_mb");
  const auto size = static_cast<double>(bytes);
  const auto on = [&](const char* op) {
    return Result{.check = "memory", .params = {{"op", op}, {"bytes", bytes}}};
  };
  add_result(report, on("alloc"), size, "B/s", {}, test.alloc_ms);
  add_result(report, on("fill"), size, "B/s", scale(test.bandwidth_gbps, kGibi), test.fill_ms);
  add_result(report, on("copy"), 2 * size, "B/s", {}, test.copy_d2d_ms);
}

void add_test(Report& report, const ComputeTest& test) {
  const std::string size =
      std::visit([](const auto& each) { return fmt::format("{}", each); }, test.matrix_size);
  const std::size_t cut = size.find('_');
  std::uint64_t n = 0;
  Dtype dtype = Dtype::kFp32;
  try {
    n = parse_count(size.substr(0, cut));
    if (cut != std::string::npos) dtype = parse_dtype(size.substr(cut + 1));
  } catch (const PlanError& error) {
    throw PlanError(std::string("matrix_size ") + error.what());
  }
  if (n == 0) throw PlanError("a matrix_size is missing or 0");
  const Values params{{"op", "matmul"}, {"dtype", name_of(dtype)}, {"m", n}, {"n", n}, {"k", n}};
  add_result(report, {.check = "gemm", .params = params}, operations(dtype, {n, n, n}),
             is_floating(dtype) ? "flop/s" : "op/s", scale(test.tflops, 1e12), test.avg_ms);
}

void add_machine(Report& report, const Machine& machine, const std::string& name) {
  Host& host = report.hosts.emplace_back(Host{.name = name});
  if (machine.pytorch_version) host.libraries["PyTorch"] = *machine.pytorch_version;
  if (machine.hip_version) host.libraries["HIP"] = *machine.hip_version;
  const std::string backend = machine.hip_version ? "hip" : "cuda";
  std::vector<Card> cards = machine.devices;
  // The script measures only device 0.
  std::stable_sort(cards.begin(), cards.end(),
                   [](const Card& a, const Card& b) { return a.index < b.index; });
  for (const Card& card : cards) {
    Device& device = report.devices.emplace_back(
        Device{name, fmt::format("{}:{}", backend, card.index), backend, card.name, true});
    device.compute_units = card.multi_processor_count;
    if (card.total_memory_gb)
      device.memory_bytes = whole_bytes(card.total_memory_gb, kGibi, "total_memory_gb");
  }
}

/// With --device-info, the script prints that part alone.
bool is_device_info(Element json) {
  return member_of(json, "pytorch_version") && member_of(json, "gpu_count") &&
         member_of(json, "devices");
}

}  // namespace
}  // namespace assay::script

namespace assay {

std::string without_script_banner(std::string text) {
  const std::size_t start = text.find_first_not_of(" \t\r\n");
  if (start == std::string::npos || text[start] == '{') return text;
  const std::size_t json = text.find("\n{", text.find(" Device Information"));
  return json == std::string::npos ? text : text.substr(json + 1);
}

bool is_script_output(Element json) {
  return script::is_device_info(json) ||
         (member_of(json, "benchmark_version") &&
          (member_of(json, "device_info") || member_of(json, "memory") ||
           member_of(json, "compute")));
}

Report report_of_script(Element json, const std::string& host, ListBudget& budget) {
  script::Output output;
  decode(json, output, budget);
  script::Machine& machine = output.device_info;
  if (script::is_device_info(json)) decode(json, machine, budget);
  if (machine.hip_version == "N/A") machine.hip_version.reset();
  if (machine.devices.empty() && !(output.memory.tests.empty() && output.compute.tests.empty()))
    machine.devices.push_back({.name = kUnnamedGpu});
  // A memory test gives three results.
  require_few_results(3 * output.memory.tests.size() + output.compute.tests.size());
  Report report;
  report.tool = {std::string(kScriptTool), output.benchmark_version};
  report.started = output.timestamp;
  report.complete = true;
  script::add_machine(report, machine, host);
  for (const auto& test : output.memory.tests) script::add_test(report, test);
  for (const auto& test : output.compute.tests) script::add_test(report, test);
  report.measuring = !report.results.empty();
  const bool any_rate = std::any_of(report.results.begin(), report.results.end(),
                                    [](const Result& each) { return each.rate.has_value(); });
  report.verdict = !report.measuring ? Verdict::kPass : any_rate ? Verdict::kWarn : Verdict::kError;
  if (report.measuring) report.findings.push_back(unverified_finding(report, report.hosts[0]));
  return report;
}

}  // namespace assay
