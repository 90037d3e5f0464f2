#include "model/check.hpp"

#include <fmt/format.h>

#include <memory>

#include "checks/burn/burn.hpp"
#include "core/format.hpp"
#include "diagnose/floors.hpp"
#include "diagnose/specification.hpp"
#include "measure/sizing.hpp"
#include "model/parse.hpp"
#include "model/result.hpp"
#include "model/validate.hpp"
#include "model/workloads.hpp"

namespace assay::checks::burn {
namespace {

Command burn_command(Plan& plan) {
  auto task = std::make_shared<BurnTask>();
  return {
      "burn",
      "Run a sustained, verified load on all devices at once",
      "assay burn --duration 1h --memory 80% --json burn.json\nassay burn --dtype fp16,fp32 "
      "--max-temp 85\n"
      "assay burn --duration 10m --pulse 2s\nassay burn --duration 10 --inject bitflip",
      {{"--duration", "DURATION", "How long to run, such as 90s or 1h30m (default: until stopped)",
        [=](Text text) { task->duration_seconds = parse_duration(text); }},
       {"--n,--N", "N",
        "Matrix size (default: 40960 on a GPU if it fits, else sized for the device)",
        [=](Text text) { task->n = parse_count(text); }},
       {"--dtype", "LIST",
        "Data types to alternate between (default: fp16 on a GPU, fp32 on a CPU)",
        [=](Text text) { task->dtypes = parse_names<Dtype>(text, parse_dtype); },
        words_of<Dtype>()},
       {"--report", "SECS", "Time between status lines, or 0 for none (default: 5)",
        [=](Text text) { task->report_seconds = parse_duration(text); }},
       {"--memory", "SIZE|PERCENT", "Use this much of the free memory, and verify its contents",
        [=](Text text) { parse_memory(text, task->memory_bytes, task->memory_share); }},
       {"--max-temp", "CELSIUS", "Stop and fail a device that exceeds this temperature",
        [=](Text text) { task->max_celsius = parse_number(text); }},
       {"--pulse", "PERIOD",
        "Switch all devices between full load and idle, in step, to test the power supply",
        [=](Text text) { task->pulse_seconds = parse_duration(text); }}},
      [=, &plan] { plan.tasks = {*task}; }};
}

void validate_task(const Task& any) {
  const auto& task = std::get<BurnTask>(any);
  if (task.n) require_shape("--n", {*task.n, *task.n, *task.n});
  require("--duration", task.duration_seconds, 0.001, kMaxSeconds, " seconds");
  if (task.report_seconds != 0) {
    require("--report", task.report_seconds, 0.01, kMaxSeconds, " seconds, or 0");
  }
  require("--memory", task.memory_bytes, 1, kMaxElements, " bytes");
  if (task.memory_share) require("--memory", 100 * *task.memory_share, 0.001, 100, "%");
  require("--max-temp", task.max_celsius, 1, 150, " degrees Celsius");
  require("--pulse", task.pulse_seconds, 0.02, 3600, " seconds");
  if (task.pulse_seconds && task.duration_seconds &&
      *task.duration_seconds < 2 * *task.pulse_seconds)
    throw PlanError("--duration must be at least two periods of --pulse");
}

std::vector<Task> burn_tasks(CheckContext& context, Level level) {
  BurnTask task{.duration_seconds = 60, .n = busy_size(context)};
  if (level == Level::kLong) {
    task.duration_seconds = 28 * 60;
    task.memory_share = 0.8;
    task.report_seconds = 30;
  }
  return {task};
}

std::vector<Skipped> skipped_at(Level level, const Report& /*report*/, int /*ranks*/) {
  if (level == Level::kLong) return {};
  return {{"burn over most of memory", "needs --level long"}};
}

/// As many iterations as it took to get to the first wrong one.
std::optional<std::string> iterations_argument(const Result& result) {
  const auto all = count_in(result.metrics, name_of(Metric::kIterations)).value_or(0);
  const std::uint64_t needed = result.mismatch ? result.mismatch->iteration.value_or(all) : all;
  return std::to_string(std::max<std::uint64_t>(needed, 1));
}

Minimum minimum(const Device& device, const Result& result) {
  // Verifying an iteration reads three times the size of its output. On the GPUs with the most
  // arithmetic per byte of bandwidth, that takes as long as this many more rows of the product.
  constexpr double kCheckRows = 2000;
  Minimum least = product_minimum(device, result);
  if (device.gpu && least.share_of_ceiling > 0)
    least.share_of_ceiling /= 1 + kCheckRows / least_extent(result);
  return least;
}

std::vector<Column> columns() {
  using Unit = std::string_view;
  return {
      {"for", Metric::kTotalSeconds, [](double seconds, Unit) { return format_clock(seconds); }},
      {"iterations", Metric::kIterations},
      {"errors", Metric::kErrors},
      {"sustained", Metric::kSustainedRate, format_rate},
      {"best", Metric::kBestIntervalRate, format_rate},
      {"worst", Metric::kWorstIntervalRate, format_rate},
      {"drop", Metric::kDropFromStart,
       [](double drop, Unit) { return fmt::format("{:.1f}%", 100 * drop); }},
      {"hottest", Metric::kTemperatureCelsius,
       [](double celsius, Unit) { return fmt::format("{:.0f} C", celsius); }},
      {"energy", Metric::kJoulesPerOperation, [](double joules, Unit unit) {
         return fmt::format("{:.3g} pJ/{}", 1e12 * joules, unit.substr(0, unit.find('/')));
       }}};
}

}  // namespace

Check describe() {
  return {
      .name = "burn",
      .kind = CheckKind::kCompute,
      .job = JobKind::kSustained,
      .parameters = {{"dtype", "--dtype"},
                     {"n", "--n"},
                     {"memory", "--memory", Role::kSetting},
                     {"max_celsius", "--max-temp"},
                     {"pulse_seconds", "--pulse"},
                     {"duration_seconds", "", Role::kSetting},
                     {"dtype", "--iters", Role::kWork, iterations_argument}},
      .command = burn_command,
      .owns = is_task_of<BurnTask>,
      .validate = validate_task,
      .cases = [](CheckContext& context,
                  const Task& task) { return cases_of(context, std::get<BurnTask>(task)); },
      .first_level = Level::kStandard,
      .tasks_at = burn_tasks,
      .skipped_at = skipped_at,
      .expect_key = kExpectByType,
      .minimum = minimum,
      .device_rule = burn_rules,
      .title = product_title,
      .kind_of_work = product_kind,
      .note = specification_note,
      .columns = columns(),
      .table_note = "The sustained rate includes the time of the checks.",
  };
}

}  // namespace assay::checks::burn
