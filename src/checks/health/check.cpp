#include "model/check.hpp"

#include <assay/expectations.hpp>
#include <memory>

#include "checks/health/health.hpp"
#include "model/parse.hpp"
#include "model/validate.hpp"

namespace assay::checks::health {
namespace {

Command health_command(Plan& plan) {
  auto task = std::make_shared<HealthTask>();
  const auto path_for = [](std::optional<std::string>& path) {
    return [&path](Text text) {
      if (text.empty()) throw_bad_value(text, "a path");
      if (path) throw PlanError("can be given only once");
      path = text;
    };
  };
  return {
      "health",
      "Read the machine's error records and link states, without putting load on it",
      "assay health\nassay health --since 24h --quiet",
      {{"--root", "DIR", "Read sys, proc and dev/kmsg under this folder (default: /)",
        path_for(task->root)},
       {"--kernel-log", "FILE",
        "Judge saved output of dmesg or journalctl -k, or a syslog file (- for standard input)",
        path_for(task->kernel_log)},
       {"--nvidia-smi", "FILE", "Judge saved output of nvidia-smi -q, or of -q -x",
        path_for(task->nvidia_smi)},
       {"--since", "DURATION",
        "Leave out faults that were last logged longer ago than this; a saved log counts back from "
        "its last line",
        [=](Text text) { task->since_seconds = parse_duration(text); }},
       {"--expect", "FILE", "TOML file with the number of GPUs, and the number and rate of ports",
        [&](Text text) { append(plan.expectations, read_expectations(text)); }}},
      [=, &plan] {
        if (plan.threads || plan.isa || plan.blas)
          throw PlanError("health measures nothing, so it takes no --threads, --isa or --blas");
        plan.tasks = {*task};
      },
      CommandKind::kDescribes};
}

void validate_health_task(const Task& any) {
  const auto& task = std::get<HealthTask>(any);
  constexpr double kTenYears = 3650 * 86400.0;
  require("--since", task.since_seconds, 1, kTenYears, " seconds");
  if (task.kernel_log == "-" && task.nvidia_smi == "-")
    throw PlanError("only one of --kernel-log and --nvidia-smi can read standard input");
  if (task.since_seconds && task.nvidia_smi && !task.kernel_log)
    throw PlanError("--since applies to the kernel log; give one with --kernel-log");
}

std::vector<Finding> judge_health(const Report& report) {
  std::vector<Finding> findings;
  for (const Host& host : report.hosts) {
    append(findings, unmet_port_expectations(report, host));
    if (!host.health) continue;
    Records records(report, host);
    for (const auto rule : {judge_faults, judge_gpus, judge_counters, judge_ports, judge_host})
      rule(records);
    append(findings, records.findings);
  }
  return findings;
}

}  // namespace

Check describe() {
  return {
      .name = "health",
      .kind = CheckKind::kState,
      .job = JobKind::kProbe,
      .command = health_command,
      .owns = is_task_of<HealthTask>,
      .validate = validate_health_task,
      .first_level = Level::kQuick,
      .host_rule = judge_health,
  };
}

}  // namespace assay::checks::health
