#include "model/levels.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "model/names.hpp"

namespace assay {
namespace {

bool is_chosen(const CheckTask& task, const Check& check) {
  const auto names_it = [&](const std::vector<Open<CheckName>>& names) {
    return std::any_of(names.begin(), names.end(),
                       [&](auto& each) { return name_of(each) == check.name; });
  };
  return !names_it(task.skip) && (task.only.empty() || names_it(task.only));
}

}  // namespace

bool includes(const CheckTask& task, const Check& check) {
  return check.first_level && task.level >= *check.first_level && is_chosen(task, check);
}

std::vector<std::string> check_names() {
  std::vector<std::string> names;
  for (const Check& check : all_checks()) {
    if (check.first_level) names.emplace_back(check.name);
  }
  return names;
}

bool measures_devices(const Plan& plan) {
  return std::any_of(plan.tasks.begin(), plan.tasks.end(), [](const Task& task) {
    const auto* check_task = std::get_if<CheckTask>(&task);
    return std::any_of(all_checks().begin(), all_checks().end(), [&](const Check& check) {
      return check.job != JobKind::kLinks && check.job != JobKind::kProbe &&
             (check_task != nullptr ? includes(*check_task, check) : check_of(task) == &check);
    });
  });
}

std::optional<HealthTask> health_of(const Plan& plan) {
  if (const auto* own = task_in<HealthTask>(plan)) return *own;
  const auto* check = task_in<CheckTask>(plan);
  const bool wanted = check != nullptr ? includes(*check, *check_of(Task{HealthTask{}}))
                                       : has_job(plan, JobKind::kSustained);
  return wanted ? std::optional(HealthTask{}) : std::nullopt;
}

bool reads_only_health(const Plan& plan) {
  const auto* task = task_in<CheckTask>(plan);
  if (task == nullptr) return has_job(plan, JobKind::kProbe);
  return plan.tasks.size() == 1 &&
         std::all_of(all_checks().begin(), all_checks().end(), [&](const Check& check) {
           return check.job == JobKind::kProbe || !includes(*task, check);
         });
}

std::optional<double> max_celsius_of(const Plan& plan) {
  if (const auto* check = task_in<CheckTask>(plan)) return check->max_celsius;
  const auto* burn = task_in<BurnTask>(plan);
  return burn != nullptr ? burn->max_celsius : std::nullopt;
}

std::vector<Skipped> skipped_parts(const Plan& plan, const Report& report, int ranks) {
  const auto* task = task_in<CheckTask>(plan);
  if (task == nullptr) return {};
  std::vector<Skipped> skipped;
  if (report.hosts[0].gpus.empty() && plan.devices.empty() && !reads_only_health(plan))
    skipped.push_back({"GPUs", "none found; see `assay info`"});
  for (const Check& check : all_checks()) {
    if (!check.first_level) continue;
    const std::string name(check.name);
    if (!is_chosen(*task, check)) {
      skipped.push_back({name, "excluded by --only or --skip"});
    } else if (!includes(*task, check)) {
      skipped.push_back({name, "need --level " + name_of(*check.first_level)});
    } else if (check.skipped_at != nullptr) {
      append(skipped, check.skipped_at(task->level, report, ranks));
    }
  }
  return skipped;
}

}  // namespace assay
