#include "model/check.hpp"

#include <fmt/format.h>

#include <memory>

#include "checks/pipeline/pipeline.hpp"
#include "core/format.hpp"
#include "diagnose/floors.hpp"
#include "diagnose/specification.hpp"
#include "measure/sizing.hpp"
#include "model/parse.hpp"
#include "model/result.hpp"
#include "model/validate.hpp"

namespace assay::checks::pipeline {
namespace {

Command pipeline_command(Plan& plan) {
  auto task = std::make_shared<PipelineTask>();
  return {"pipeline",
          "Measure an element-wise pipeline: D = A + B; E = D * C + B; sum(E)",
          "assay pipeline\nassay pipeline --n 1e7 --iters 100 --mode all",
          {{"--n,--N", "N", "Number of elements in each vector (default: 1e8)",
            [=](Text text) { task->n = parse_count(text); }},
           {"--mode", "MODE",
            "How to run it: fused (one pass), reduce (only the sum), staged (three passes) or all "
            "(default: fused)",
            [=](Text text) { task->modes = parse_names<PipelineMode>(text); },
            words_of<PipelineMode>()}},
          [=, &plan] {
            plan.iterations = plan.iterations.value_or(10);
            plan.tasks = {*task};
          }};
}

void validate_task(const Task& any) {
  const auto& task = std::get<PipelineTask>(any);
  require("--n", task.n, 1, kMaxElements);
}

std::vector<Task> pipeline_tasks(CheckContext& context, Level level) {
  PipelineTask task;
  // Even three vectors must be much larger than the caches, or the rate cannot be judged.
  task.n = std::max(task.n, (context.info().gpu ? 8 : 4) * last_cache_bytes(context) / 12 + 1);
  task.n = std::min(task.n, uncached_bytes(context, 6) / 4);
  if (level != Level::kQuick) task.modes = all_of<PipelineMode>();
  return {task};
}

std::string title(const Result& result) {
  return title_from({result.check, text_in(result.params, "mode"),
                     format_count(number_in(result.params, "n").value_or(0))});
}

/// What scripts for this pipeline usually print.
std::string pipeline_totals(const ResultList& results, bool /*color*/) {
  std::string text;
  for (const Result* result : results) {
    if (check_of(*result).details != pipeline_totals || !result->verified) return "";
    const auto metric = [&](Metric key) { return metric_of(*result, key).value_or(0); };
    text +=
        fmt::format("  {}: {} iterations in {}, sum {:.9g}, nominal rate {}{}\n",
                    printable(text_in(result->params, "mode")), metric(Metric::kIterations),
                    format_seconds(metric(Metric::kTotalSeconds)), metric(Metric::kResult),
                    format_rate(metric(Metric::kNominalRate), "B/s"),
                    metric(Metric::kTransferSeconds) > 0
                        ? ", inputs copied in " + format_seconds(metric(Metric::kTransferSeconds))
                        : "");
  }
  return text.empty() ? "" : "\n" + text;
}

}  // namespace

Check describe() {
  return {
      .name = "pipeline",
      .parameters = {{"mode", "--mode"}, {"n", "--n"}},
      .command = pipeline_command,
      .owns = is_task_of<PipelineTask>,
      .validate = validate_task,
      .cases = [](CheckContext& context,
                  const Task& task) { return cases_of(context, std::get<PipelineTask>(task)); },
      .first_level = Level::kQuick,
      .tasks_at = pipeline_tasks,
      .expect_key = {"mode", "MODE", expect_value<PipelineMode>},
      .minimum = stream_minimum,
      .title = title,
      .kind_of_work = [](const Result& each) { return stream_kind(each, "mode"); },
      .note = specification_note,
      .details = pipeline_totals,
      .plot = Plot::kRooflineOnly,
      .operations =
          [](const Result& result) { return 4 * number_in(result.params, "n").value_or(0); },
  };
}

}  // namespace assay::checks::pipeline
