#include <assay/expectations.hpp>
#include <assay/stored.hpp>
#include <memory>

#include "cli/options.hpp"
#include "core/sizes.hpp"
#include "model/levels.hpp"
#include "model/parse.hpp"

namespace assay::cli {
namespace {

void add_parts_named(std::vector<Open<CheckName>>& list, Text text) {
  const std::vector<std::string> parts = check_names();
  for (const std::string& name : lower(trim(text)) == "all" ? parts : split_list(text)) {
    if (!contains(parts, name)) throw_bad_value(name, "all, or some of " + join(parts));
    list.emplace_back(name);
  }
}

/// The flags of the usual PyTorch benchmark script.
struct ScriptFlags {
  bool info = false, memory = false, compute = false;
};

void plan_script(Invocation& invocation, const ScriptFlags& flags) {
  std::vector<Task>& tasks = invocation.plan.tasks;
  if (flags.memory) tasks.emplace_back(MemoryTask{.bytes = memory_standard()});
  if (flags.compute) {
    tasks.emplace_back(GemmTask{{Dtype::kFp32}, gemm_standard()});
    tasks.emplace_back(GemmTask{{Dtype::kFp16}, {cube(4096), cube(8192)}});
  }
  invocation.show_machine = flags.info;
  if (!invocation.out_dir) invocation.out_dir = "benchmark/results";
}

Command check_command(Invocation& invocation) {
  auto task = std::make_shared<CheckTask>();
  auto script = std::make_shared<ScriptFlags>();
  return {
      "check",
      "Test every device, and give a verdict with causes (the default command)",
      "assay\nassay --level standard --out-dir reports\nassay --device cuda:0 --only "
      "gemm\nassay --inject bitflip",
      {{"--level", "LEVEL",
        "How much to test: quick (seconds), standard (about 2 minutes) or long (30 minutes) "
        "(default: quick)",
        [=](Text text) { task->level = parse_name<Level>(text); }, words_of<Level>()},
       {"--only", "LIST", "Run only these checks: " + join(check_names()),
        [=](Text text) { add_parts_named(task->only, text); }, check_names()},
       {"--skip", "LIST", "Skip these checks",
        [=](Text text) { add_parts_named(task->skip, text); }, check_names()},
       {"--baseline", "FILE", "Compare with an earlier report",
        [&](Text text) {
          append(invocation.plan.expectations, expectations_from(read_report(text), text));
        }},
       {"--expect", "FILE", "TOML file with minimum rates and device counts",
        [&](Text text) { append(invocation.plan.expectations, read_expectations(text)); }},
       {"--max-temp", "CELSIUS", "Stop and fail a device that exceeds this temperature",
        [=](Text text) { task->max_celsius = parse_number(text); }},
       {"--device-info", "", "Run `info` instead, and save the report in benchmark/results/",
        [=](Text) { script->info = true; }},
       {"--memory", "", "Run `memory` at the standard sizes instead, and save the report there too",
        [=](Text) { script->memory = true; }},
       {"--compute", "",
        "Run `gemm` at the standard sizes and in fp16 instead, and save the report there too",
        [=](Text) { script->compute = true; }},
       {"--all", "", "Same as --device-info --memory --compute",
        [=](Text) {
          *script = {true, true, true};
        }}},
      [=, &invocation] {
        if (script->info || script->memory || script->compute)
          return plan_script(invocation, *script);
        invocation.plan.tasks = {*task};
      }};
}

Command info_command(Plan& plan) {
  return {"info",
          "Show devices, topology and libraries, and why a back end is unavailable",
          "assay info\nassay info --engine torch\nassay info --json -",
          {{"--engine",
            "NAME",
            "With torch, also describe the active environment's PyTorch",
            [&](const std::string& text) { plan.engine = lower(text); },
            {"torch"}}},
          [] {},
          CommandKind::kDescribes};
}

}  // namespace

std::vector<Command> measuring_commands(Invocation& invocation) {
  std::vector<Command> commands{check_command(invocation), info_command(invocation.plan)};
  for (const Check& check : all_checks()) {
    if (check.command != nullptr) commands.push_back(check.command(invocation.plan));
  }
  return commands;
}

}  // namespace assay::cli
