#include "model/check.hpp"

#include <algorithm>
#include <memory>

#include "checks/gemm/gemm.hpp"
#include "core/contraction.hpp"
#include "core/sizes.hpp"
#include "diagnose/floors.hpp"
#include "diagnose/specification.hpp"
#include "measure/footprint.hpp"
#include "measure/sizing.hpp"
#include "model/parse.hpp"
#include "model/result.hpp"
#include "model/validate.hpp"

namespace assay::checks::gemm {
namespace {

/// Each product is generated and checked by itself, in some tens of microseconds at least.
constexpr std::uint64_t kMaxBatch = 1 << 20;

void add_sizes(GemmTask& task, Text text) {
  for (const std::string& piece : split_list(text)) {
    append(task.sizes, piece == "sweep"      ? gemm_sweep()
                       : piece == "standard" ? gemm_standard()
                                             : parse_shapes(piece));
  }
}

void set_transposed(GemmTask& task, Text text) {
  const std::string which = lower(trim(text));
  if (which != "a" && which != "b" && which != "ab") throw_bad_value(text, "a, b or ab");
  task.transposed_a = which != "b";
  task.transposed_b = which != "a";
}

std::vector<std::string> two_sides(Text text, char separator, std::string_view wanted) {
  std::vector<std::string> sides = split(text, separator);
  if (sides.size() != 2) throw_bad_value(text, wanted);
  return sides;
}

Command gemm_command(Plan& plan) {
  auto task = std::make_shared<GemmTask>();
  auto given = std::make_shared<std::vector<std::string>>();
  const auto contracts = [=](const char* option) {
    given->emplace_back(option);
    if (!contains(*given, "--op")) task->ops = {GemmOp::kTensordot};
  };
  return {
      "gemm",
      "Measure the rate of matrix multiplication",
      "assay gemm --dtype fp32,bf16 --sizes 2048,4096\nassay gemm --sizes 8x8x200000 --engine all\n"
      "assay gemm --dtype all --sizes standard --json gemm.json\nassay gemm --tensors "
      "64x128x32,32x96x128 --axes 1,2:2,0\n"
      "assay gemm --sizes 1..64x4096x4096 --transpose b\n"
      "assay gemm --sizes 128x128x64 --batch 96\n"
      "assay gemm --dtype bf16 --search",
      {{"--dtype", "LIST", "Data types: all, or some of " + choices<Dtype>() + " (default: fp32)",
        [=](Text text) { task->dtypes = parse_names<Dtype>(text, parse_dtype); },
        words_of<Dtype>()},
       {"--sizes,--n,--N",
        "LIST",
        "Matrix sizes: N, MxNxK, sweep (20 from 256 to 6888) or standard (1024 to 8192). A "
        "dimension may be a range that doubles, such as 1..64 (default: sweep)",
        [=](Text text) { add_sizes(*task, text); },
        {"sweep", "standard"}},
       {"--batch", "N", "Number of products in one call, each with its own data (default: 1)",
        [=](Text text) { task->batch = parse_count(text); }},
       {"--transpose",
        "WHICH",
        "Store these operands transposed: a, b or ab (default: neither)",
        [=](Text text) { set_transposed(*task, text); },
        {"a", "b", "ab"}},
       {"--op",
        "OP",
        "Operation: matmul, tensordot or both (default: matmul)",
        [=](Text text) {
          given->emplace_back("--op");
          task->ops = parse_gemm_ops(text);
        },
        {"matmul", "tensordot", "both"}},
       {"--tensors", "A,B", "Shapes of the two tensors for tensordot (default: two matrices)",
        [=](Text text) {
          const auto sides = two_sides(text, ',', "two shapes, such as 64x32x16,16x8");
          task->a.extents = parse_extents(sides[0]);
          task->b.extents = parse_extents(sides[1]);
          contracts("--tensors");
        }},
       {"--axes", "A:B", "Axes that tensordot contracts (default: -1:0)",
        [=](Text text) {
          const auto sides = two_sides(text, ':', "the axes of A and of B, such as 1,2:2,0");
          task->a.axes = parse_axes(sides[0]);
          task->b.axes = parse_axes(sides[1]);
          contracts("--axes");
        }},
       {"--search", "", "Find the shape with the highest sustained rate",
        [=](Text) { task->search_seconds = task->search_seconds.value_or(30); }},
       {"--search-time", "DURATION", "Time limit for each search (default: 30s)",
        [=](Text text) { task->search_seconds = parse_duration(text); }}},
      [=, &plan] {
        if (task->search_seconds &&
            (!task->sizes.empty() || contains(task->ops, GemmOp::kTensordot))) {
          throw PlanError(
              "--search chooses its own matmul sizes, and cannot be used with --sizes or "
              "tensordot");
        }
        if (!task->sizes.empty() && contains(*given, "--tensors")) {
          throw PlanError("--tensors and --sizes both set the size; use only one of them");
        }
        plan.tasks = {*task};
      }};
}

void validate_task(const Task& any) {
  const auto& task = std::get<GemmTask>(any);
  require("--batch", task.batch, 1, kMaxBatch);
  for (const Shape& size : task.sizes) {
    require_shape("--sizes", size);
    if (std::max({size.m * size.k, size.k * size.n, size.m * size.n}) > kMaxElements / task.batch)
      throw PlanError("--batch and --sizes together give an operand of over 2^52 elements");
  }
  if (contains(task.ops, GemmOp::kTensordot) &&
      (task.batch > 1 || task.transposed_a || task.transposed_b)) {
    throw PlanError("--batch and --transpose are only for matmul; tensordot has --axes");
  }
  if (task.search_seconds && task.batch > 1)
    throw PlanError("--search looks for one large product, and cannot be used with --batch");
  require_shape("--tensors", contract(task.a, task.b, {1, 1, 1}).shape);
  require("--search-time", task.search_seconds, 0.1, kMaxSeconds, " seconds");
}

std::vector<Task> gemm_tasks(CheckContext& context, Level level) {
  std::vector dtypes{Dtype::kFp64, Dtype::kFp32};
  if (context.info().gpu) dtypes.insert(dtypes.end(), {Dtype::kFp16, Dtype::kBf16});
  if (level != Level::kQuick) dtypes = all_of<Dtype>();
  const std::uint64_t room = free_memory_of(context).device_bytes;
  std::vector<Task> tasks;
  for (const Dtype dtype : dtypes) {
    std::uint64_t n = busy_size(context);
    // Most GPUs do these at a small fraction of their fp32 rate.
    if (context.info().gpu && info_of(dtype).input_bits > 24) n /= 2;
    while (n > 256 && 2 * 3 * 8 * parts_of(dtype) * n * n > room) n /= 2;
    tasks.emplace_back(GemmTask{{dtype}, {cube(n)}});
  }
  return tasks;
}

std::vector<Skipped> skipped_at(Level level, const Report& /*report*/, int /*ranks*/) {
  if (level != Level::kQuick) return {};
  return {{"other types", "need --level standard"}};
}

std::optional<std::string> op_argument(const Result& result) {
  const std::string op = text_in(result.params, "op");
  return op == name_of(GemmOp::kMatmul) ? std::nullopt : std::optional(op);
}

std::optional<std::string> sizes_argument(const Result& result) {
  return result.params.contains("tensors") ? std::nullopt : std::optional(shape_text(result));
}

}  // namespace

Check describe() {
  return {
      .name = "gemm",
      .kind = CheckKind::kCompute,
      .parameters = {{"dtype", "--dtype"},
                     {"op", "--op", Role::kWork, op_argument},
                     {"tensors", "--tensors"},
                     {"axes", "--axes"},
                     {"n", "--sizes", Role::kShape, sizes_argument},
                     {"m", "", Role::kShape},
                     {"k", "", Role::kShape},
                     {"batch", "--batch"},
                     {"transpose", "--transpose"}},
      .command = gemm_command,
      .owns = is_task_of<GemmTask>,
      .validate = validate_task,
      .cases = [](CheckContext& context,
                  const Task& task) { return cases_of(context, std::get<GemmTask>(task)); },
      .first_level = Level::kQuick,
      .tasks_at = gemm_tasks,
      .skipped_at = skipped_at,
      .expect_key = kExpectByType,
      .minimum = product_minimum,
      .device_rule = blas_slow,
      .title = product_title,
      .kind_of_work = product_kind,
      .note = specification_note,
      .plot = Plot::kByMatrixSize,
  };
}

}  // namespace assay::checks::gemm
