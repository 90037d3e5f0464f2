#include "model/check.hpp"

#include <fmt/format.h>

#include <memory>

#include "checks/placement/placement.hpp"
#include "core/format.hpp"
#include "model/parse.hpp"
#include "model/result.hpp"
#include "model/validate.hpp"
#include "report/table.hpp"
#include "report/text_job.hpp"

namespace assay::checks::placement {
namespace {

void refuse_benchmark_options(const PlacementTask& task, const Plan& plan) {
  const PlacementTask usual;
  for (const auto& [option, given] : {std::pair("--n", task.n != usual.n),
                                      {"--dtype", task.dtype != usual.dtype},
                                      {"--op", task.ops != usual.ops},
                                      {"--threads", plan.threads.has_value()},
                                      {"--blas", plan.blas.has_value()},
                                      {"--engine", !plan.engine.empty()},
                                      {"--isa", plan.isa.has_value()},
                                      {"--device", !plan.devices.empty()},
                                      {"--iters", plan.iterations.has_value()},
                                      {"--warmup", plan.warmup.has_value()},
                                      {"--timeout", plan.timeout_seconds.has_value()},
                                      {"--inject", plan.inject.has_value()}}) {
    if (given) {
      throw PlanError(fmt::format(
          "{} is for assay's own benchmark, which does not run with a command after `--`", option));
    }
  }
}

Command placement_command(Plan& plan) {
  auto task = std::make_shared<PlacementTask>();
  return {"placement",
          "Check where ranks and threads run, in a benchmark or in your own program (-- COMMAND)",
          "mpirun -np 4 assay placement\nsrun assay placement --affinity-only\n"
          "assay placement --n 2048 --dtype c128 --threads 8\n"
          "mpirun -np 4 assay placement -- ./app",
          {{"--n,--N", "N", "Matrix size (default: 4096)",
            [=](const std::string& text) { task->n = parse_count(text); }},
           {"--dtype",
            "TYPE",
            "Data type: fp32, fp64, c64 or c128 (default: fp32)",
            [=](const std::string& text) { task->dtype = parse_dtype(text); },
            {"fp32", "fp64", "c64", "c128"}},
           {"--op",
            "OP",
            "Operation: matmul, tensordot or both (default: both)",
            [=](const std::string& text) { task->ops = parse_gemm_ops(text); },
            {"matmul", "tensordot", "both"}},
           {"--affinity-only", "", "Check the placement without running the benchmark",
            [=](const std::string&) { task->affinity_only = true; }}},
          [=, &plan] {
            if (!plan.devices.empty()) plan.devices.emplace_back("cpu");
            plan.tasks = {*task};
            if (!task->program.empty()) refuse_benchmark_options(*task, plan);
          },
          CommandKind::kMeasures,
          [=](std::vector<std::string> words) { task->program = std::move(words); }};
}

void validate_task(const Task& any) {
  const auto& task = std::get<PlacementTask>(any);
  // With this limit, the memory plan of a million ranks still fits in 64 bits.
  require("--n", task.n, 1, 500'000);
  if (!contains(std::array{Dtype::kFp32, Dtype::kFp64, Dtype::kC64, Dtype::kC128}, task.dtype)) {
    throw PlanError("--dtype takes fp32, fp64, c64 or c128, not " + name_of(task.dtype));
  }
}

/// Records how much longer each rank took than the fastest one.
std::vector<Finding> record_imbalance(Report& report) {
  std::map<std::string, std::vector<Result*>> by_op;
  for (Result& result : report.results) {
    if (check_of(result).job == JobKind::kRanks && result.seconds)
      by_op[text_in(result.params, "op")].push_back(&result);
  }
  for (const auto& [op, results] : by_op) {
    double least = results[0]->seconds->median;
    for (const Result* result : results) least = std::min(least, result->seconds->median);
    for (Result* result : results)
      set_metric(*result, Metric::kImbalance, result->seconds->median / least - 1);
  }
  return {};
}

std::string placement_table(const Report& /*report*/, const ResultList& results, bool color) {
  constexpr std::size_t kMostRows = 64;
  if (results.size() > kMostRows) return summary_table(results, color);
  std::vector<Row> rows{{"work", "rank", "engine", "wall", "CPU", "CPU/wall", "rate", "imbalance",
                         "checksum", "answer"}};
  for (const Result* result : results) {
    const auto shown = [&](Metric key, const auto& format) -> std::string {
      const auto value = metric_of(*result, key);
      return value && result->verified ? format(*value) : "";
    };
    rows.push_back(
        {text_in(result->params, "op") + " " + text_in(result->params, "dtype"),
         std::to_string(result->rank), result->engine, shown(Metric::kTotalSeconds, format_seconds),
         shown(Metric::kCpuSeconds, format_seconds),
         shown(Metric::kCpuOverWall, [](double value) { return fmt::format("{:.2f}", value); }),
         result->rate ? format_rate(result->rate->value, result->rate->unit) : "",
         shown(Metric::kImbalance, format_percent), metric_text(*result, Metric::kChecksum),
         result->verified ? Cell("verified", Color::kGreen)
                          : Cell(name_of(result->status), Color::kRed)});
  }
  std::stable_sort(rows.begin() + 1, rows.end(),
                   [](auto& a, auto& b) { return a[0].text < b[0].text; });
  return "\n" + table(rows, "lrlrrrrrll", color);
}

}  // namespace

Check describe() {
  return {
      .name = "placement",
      .kind = CheckKind::kCompute,
      .job = JobKind::kRanks,
      .parameters = {{"dtype", "--dtype"}, {"op", "--op"}, {"n", "--n"}},
      .command = placement_command,
      .owns = is_task_of<PlacementTask>,
      .validate = validate_task,
      .cases = [](CheckContext& context,
                  const Task& task) { return cases_of(context, std::get<PlacementTask>(task)); },
      .host_rule = assay::placement::findings_of,
      .job_rule = record_imbalance,
      .title = product_title,
      .own_table = placement_table,
  };
}

}  // namespace assay::checks::placement
