#include "model/validate.hpp"

#include "core/suggest.hpp"
#include "core/text.hpp"
#include "model/findings.hpp"
#include "model/levels.hpp"
#include "model/names.hpp"

namespace assay {
namespace {

void validate_check_task(const CheckTask& task) {
  require("--max-temp", task.max_celsius, 1, 150, " degrees Celsius");
  for (const Check& check : all_checks()) {
    if (includes(task, check)) return;
  }
  throw PlanError("--only and --skip leave nothing to run at --level " + name_of(task.level));
}

void validate_host_name(const std::string& name) {
  constexpr std::size_t kLongest = 253;  // as in DNS
  if (trim(name).empty() || name.size() > kLongest || printable(name) != name)
    throw PlanError("--host-name takes a name of 1 to 253 printable characters");
}

void validate_one(const Task& task) {
  if (const auto* check_task = std::get_if<CheckTask>(&task))
    return validate_check_task(*check_task);
  const Check* check = check_of(task);
  // A check with a task type of its own reads no other.
  if (check == nullptr || (check->owns != nullptr && !check->owns(task)))
    throw PlanError("no check runs as the NamedTask '" + std::get<NamedTask>(task).check + "'");
  if (check->validate != nullptr) check->validate(task);
}

void validate_codes(const char* option, const std::vector<std::string>& codes) {
  const auto known = texts_of(kFindings, [](const FindingInfo& each) { return each.name; });
  for (const std::string& code : codes) {
    if (contains(known, code)) continue;
    const std::string shown = code.substr(0, 80);
    throw PlanError(fmt::format("{} has the unknown finding code '{}'. {}", option, shown,
                                suggestion(shown, known, "`assay explain` lists the codes.")));
  }
}

void validate_policy(const Plan& plan) {
  validate_codes("--fail-on", plan.fail_on);
  validate_codes("--ignore", plan.ignore);
  for (const std::string& code : plan.fail_on) {
    if (contains(plan.ignore, code))
      throw PlanError(fmt::format("'{}' is in both --fail-on and --ignore", code));
  }
}

}  // namespace

void validate(const Plan& plan) {
  require("--threads", plan.threads, 1, kMaxThreads);
  require("--iters", plan.iterations, 1, kMaxIterations);
  require("--warmup", plan.warmup, 0, kMaxIterations);
  require("--timeout", plan.timeout_seconds, 0.1, kMaxSeconds, " seconds");
  validate_policy(plan);
  if (plan.host_name) validate_host_name(*plan.host_name);
  const bool solitary = has_job(plan, JobKind::kRanks) || has_job(plan, JobKind::kLinks);
  if (solitary && plan.tasks.size() > 1)
    throw PlanError("placement and link cannot be combined with other tasks");
  if (has_job(plan, JobKind::kProbe) && plan.tasks.size() > 1)
    throw PlanError("health cannot be combined with other tasks");
  if (std::ranges::count_if(plan.tasks, is_task_of<ModelTask>) > 1)
    throw PlanError("a report has room for only one model");
  if (plan.blas && has_job(plan, JobKind::kSustained)) {
    throw PlanError(
        "burn cannot use --blas, because a library cannot move its work from core to core. Leave "
        "it out, or test the library with `assay gemm --blas PATH --iters N`");
  }
  for (const Task& task : plan.tasks) validate_one(task);
}

}  // namespace assay
