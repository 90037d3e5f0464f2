#include "model/check.hpp"

#include <memory>

#include "checks/memtest/memtest.hpp"
#include "model/parse.hpp"
#include "model/validate.hpp"

namespace assay::checks::memtest {
namespace {

Command memtest_command(Plan& plan) {
  auto task = std::make_shared<MemtestTask>();
  return {"memtest",
          "Test the memory of any device with patterns",
          "assay memtest\nassay memtest --device gpu --memory 100% --passes 10\n"
          "assay memtest --device cpu --memory 16GiB --duration 1h",
          {{"--memory", "SIZE|PERCENT",
            "Test this much of the free memory (default: 90% of a GPU's, 50% of the host's)",
            [=](Text text) { parse_memory(text, task->memory_bytes, task->memory_share); }},
           {"--passes", "N", "How many times to run all patterns (default: 1)",
            [=](Text text) { task->passes = parse_count(text); }},
           {"--duration", "DURATION",
            "Repeat the patterns on each device for this long, or until --passes are done",
            [=](Text text) { task->duration_seconds = parse_duration(text); }}},
          [=, &plan] { plan.tasks = {*task}; }};
}

void validate_task(const Task& any) {
  const auto& task = std::get<MemtestTask>(any);
  require("--memory", task.memory_bytes, 4096, kMaxElements, " bytes");
  if (task.memory_share) require("--memory", 100 * *task.memory_share, 0.001, 100, "%");
  require("--passes", task.passes, 1, kMaxIterations);
  require("--duration", task.duration_seconds, 0.001, kMaxSeconds, " seconds");
}

}  // namespace

Check describe() {
  return {
      .name = "memtest",
      .parameters = {{"bytes", "--memory"},
                     {"memory", "--memory"},
                     {"passes", "--passes", Role::kSetting},
                     {"duration_seconds", "--duration", Role::kSetting}},
      .command = memtest_command,
      .owns = is_task_of<MemtestTask>,
      .validate = validate_task,
      .cases = [](CheckContext& context,
                  const Task& task) { return cases_of(context, std::get<MemtestTask>(task)); },
      .first_level = Level::kStandard,
      .tasks_at = [](CheckContext& context,
                     Level level) { return std::vector<Task>{task_at(context, level)}; },
      .minimum =
          [](const Device& /*device*/, const Result& /*result*/) {
            return Minimum{0, "this test judges the contents, and `assay memory` the rate"};
          },
      .device_rule = partly_tested,
      .note = coverage_text,
  };
}

}  // namespace assay::checks::memtest
