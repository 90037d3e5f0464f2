#include "model/check.hpp"

#include <algorithm>
#include <memory>

#include "checks/memory/memory.hpp"
#include "core/sizes.hpp"
#include "diagnose/floors.hpp"
#include "diagnose/specification.hpp"
#include "measure/sizing.hpp"
#include "model/parse.hpp"
#include "model/result.hpp"
#include "model/validate.hpp"

namespace assay::checks::memory {
namespace {

void add_sizes(MemoryTask& task, Text text) {
  for (const std::string& piece : split_list(text)) {
    task.caches |= piece == "caches";
    if (piece == "caches") continue;
    append(task.bytes, piece == "sweep"      ? memory_sweep()
                       : piece == "standard" ? memory_standard()
                                             : std::vector{parse_bytes(piece)});
  }
}

Command memory_command(Plan& plan) {
  struct Asked {
    MemoryTask task;
    bool ops = false, numa = false;
  };
  auto asked = std::make_shared<Asked>();
  return {"memory",
          "Measure memory allocation time, bandwidth and latency",
          "assay memory --sizes 1GiB\nassay memory --op read,latency --sizes caches\n"
          "assay memory --device gpu --op h2d,d2h --sizes 256MiB\nassay memory --numa",
          {{"--op", "LIST",
            "Operations: all, or some of " + choices<MemoryOp>() + " (default: alloc,fill,copy)",
            [=](Text text) {
              asked->task.ops = parse_names<MemoryOp>(text);
              asked->ops = true;
            },
            words_of<MemoryOp>()},
           {"--sizes",
            "LIST",
            "Buffer sizes: bytes such as 1GiB, sweep (4 to 362 MiB), standard (256 MiB to 4 GiB) "
            "or caches (default: sweep)",
            [=](Text text) { add_sizes(asked->task, text); },
            {"sweep", "standard", "caches"}},
           {"--numa", "",
            "Measure from each NUMA node's CPUs to each node's memory (included in --op all)",
            [=](Text) { asked->numa = true; }}},
          [=, &plan] {
            const MemoryTask& task = asked->task;
            if (!asked->numa || asked->ops || task.caches || !task.bytes.empty())
              plan.tasks = {task};
            if (asked->numa || task.ops == all_of<MemoryOp>())
              plan.tasks.emplace_back(NumaTask{asked->numa});
          }};
}

void validate_task(const Task& any) {
  const auto* task = std::get_if<MemoryTask>(&any);
  if (task == nullptr) return;
  for (const std::uint64_t bytes : task->bytes)
    require("--sizes", bytes, 4, kMaxElements, " bytes");
}

Cases cases(CheckContext& context, const Task& task) {
  const auto* plain = std::get_if<MemoryTask>(&task);
  return plain != nullptr ? cases_of(context, *plain) : cases_of(context, std::get<NumaTask>(task));
}

std::vector<Task> memory_tasks(CheckContext& context, Level level) {
  const bool quick = level == Level::kQuick;
  const std::uint64_t bytes = uncached_bytes(context, quick ? 2 : 3);
  MemoryTask within{{MemoryOp::kCopy, MemoryOp::kFill}, {bytes}};
  MemoryTask across{{MemoryOp::kH2d}, {std::min(bytes, 256 * kMiB)}};
  if (!quick) {
    within.ops = {MemoryOp::kAlloc, MemoryOp::kCopy,  MemoryOp::kFill,
                  MemoryOp::kRead,  MemoryOp::kTriad, MemoryOp::kLatency};
    across.ops.push_back(MemoryOp::kD2h);
  }
  if (!context.device.target().has(ASSAY_DEVICE_TRANSFERS)) return {within};
  return {within, across};
}

std::vector<Skipped> skipped_at(Level level, const Report& report, int /*ranks*/) {
  if (level == Level::kQuick) return {{"latency", "need --level standard"}};
  std::vector<Skipped> skipped;
  if (std::none_of(report.devices.begin(), report.devices.end(), std::mem_fn(&Device::gpu)))
    skipped.push_back({"transfers", "need a GPU"});
  if (report.hosts[0].numa_nodes.size() < 2)
    skipped.push_back({"NUMA matrix", "the host has only one NUMA node"});
  if (report.hosts[0].numa_nodes.size() > kMostNodesInFullMatrix)
    skipped.push_back({"some pairs of NUMA nodes", "`assay memory --numa` measures all of them"});
  return skipped;
}

/// --numa chooses its operations and its size itself.
std::optional<std::string> unless_numa(const Result& result, const char* key) {
  if (result.params.contains("cpu_node")) return std::nullopt;
  return text_in(result.params, key);
}

RateSource rate_source(const Result& result) {
  const auto op = named<MemoryOp>(text_in(result.params, "op"));
  // The time of an allocation depends on what the allocator did before.
  if (op == MemoryOp::kAlloc) return RateSource::kErratic;
  const bool pageable = text_in(result.params, "host_memory") == "pageable";
  return op == MemoryOp::kLatency || pageable ? RateSource::kHost : RateSource::kDevice;
}

Minimum minimum(const Device& device, const Result& result) {
  if (rate_source(result) != RateSource::kDevice)
    return {0, "this kind of work has no known minimum"};
  if (!is_pinned_transfer(result)) return stream_minimum(device, result);
  if (!result.ceiling) return {0, "the speed of the link to the host is not known"};
  return {kMinimumOfHealthy * result.ceiling->healthy_share.value_or(0),
          "the copy is too short, or the link is shared"};
}

std::string title(const Result& result) {
  const auto param = [&](const char* key) { return text_in(result.params, key); };
  return title_from({result.check, param("op"), param("host_memory"), size_text(result),
                     param("cpu_node").empty()
                         ? ""
                         : "node " + param("cpu_node") + " to " + param("memory_node")});
}

}  // namespace

Check describe() {
  return {
      .name = "memory",
      .parameters = {{"op", "--op", Role::kWork,
                      [](const Result& each) { return unless_numa(each, "op"); }},
                     {"bytes", "--sizes", Role::kWork,
                      [](const Result& each) { return unless_numa(each, "bytes"); }},
                     {"cpu_node", "--numa", Role::kWork,
                      [](const Result&) { return std::optional<std::string>(""); }}},
      .command = memory_command,
      .owns = is_task_of<MemoryTask, NumaTask>,
      .validate = validate_task,
      .cases = cases,
      .first_level = Level::kQuick,
      .tasks_at = memory_tasks,
      .skipped_at = skipped_at,
      .expect_key = {"op", "OP", expect_value<MemoryOp>},
      .minimum = minimum,
      .rate_source = rate_source,
      .host_rule = judge_memory_layout,
      .title = title,
      .kind_of_work = [](const Result& each) { return stream_kind(each, "op"); },
      .note = specification_note,
      .details = memory_details,
      .plot = Plot::kByWorkingSet,
  };
}

}  // namespace assay::checks::memory
