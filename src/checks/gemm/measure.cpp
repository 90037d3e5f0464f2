#include <algorithm>

#include "checks/gemm/gemm.hpp"
#include "checks/gemm/shape_search.hpp"
#include "core/clock.hpp"
#include "core/sizes.hpp"
#include "measure/gemm_measurement.hpp"
#include "measure/sizing.hpp"
#include "model/metrics.hpp"
#include "model/names.hpp"

namespace assay {
namespace {

/// Spends most of the budget on short trials, and the rest on a sustained run of the best shape.
void search(CheckContext& context, GemmSpec spec, double budget_seconds, Result& result) {
  const double end = now_seconds() + 0.8 * budget_seconds;
  Plan brief = context.plan;
  brief.iterations.reset();
  CheckContext trial_context{context.device,     brief,           context.host,
                             context.supervisor, context.threads, context.free_host_bytes};
  trial_context.guard = context.guard;
  trial_context.stopping = {3, 0.05, 0.2};
  ShapeSearch shapes(spec.shape);
  double rate = 0;
  while (const auto next = shapes.next()) {
    spec.shape = *next;
    if (rate > 0) {
      if (now_seconds() > end) break;
      // A trial takes about five iterations, and must not use up the budget.
      const double seconds = 5 * operations(spec) / rate;
      if (seconds > budget_seconds / 8 ||
          !fits(storage_of(context, spec).footprint, free_memory_of(context))) {
        shapes.record(spec.shape, 0);
        continue;
      }
    }
    name_product(result, spec);
    measure_gemm(trial_context, spec, result);
    spec.engine = result.engine;  // autotune only once
    rate = result.rate->value;
    shapes.record(spec.shape, rate);
  }
  spec.shape = shapes.best();
  name_product(result, spec);
  trial_context.stopping = {5, 0.2 * budget_seconds, 0.2 * budget_seconds};
  measure_gemm(trial_context, spec, result);
  set_metric(result, Metric::kShapesTried, std::uint64_t{shapes.tried()});
}

Case case_of(const CheckContext& context, const GemmSpec& spec,
             std::optional<double> search_seconds) {
  const GemmOp op = spec.contraction ? GemmOp::kTensordot : GemmOp::kMatmul;
  Result result =
      blank_result(context, "gemm", {{"op", name_of(op)}, {"dtype", name_of(spec.dtype)}});
  name_product(result, spec);
  if (spec.engine != "auto") result.engine = spec.engine;
  if (spec.contraction) {
    result.params["tensors"] = spec.contraction->tensors_text();
    result.params["axes"] = spec.contraction->axes_text();
  }
  if (search_seconds) {
    return {{result}, *search_seconds, [spec, search_seconds](CheckContext& on, Results& results) {
              search(on, spec, *search_seconds, results[0]);
            }};
  }
  return gemm_case(context, spec, result);
}

std::vector<GemmSpec> products_of(const CheckContext& context, const GemmTask& task) {
  if (task.search_seconds) return {{{}, cube(busy_size(context) / 2)}};
  std::vector<Shape> sizes = task.sizes.empty() ? gemm_sweep() : task.sizes;
  if (!task.a.extents.empty()) sizes = {contract(task.a, task.b, {}).shape};
  std::vector<GemmSpec> specs;
  for (const GemmOp op : task.ops) {
    for (const Shape& size : sizes) {
      specs.push_back({{}, size});
      if (op == GemmOp::kTensordot) specs.back().contraction = contract(task.a, task.b, size);
    }
  }
  return specs;
}

}  // namespace

Cases cases_of(CheckContext& context, const GemmTask& task) {
  const std::vector<std::string> engines =
      context.plan.engine == "all" ? context.info().engines : std::vector{context.plan.engine};
  Cases cases;
  for (const Dtype dtype : task.dtypes) {
    for (GemmSpec& spec : products_of(context, task)) {
      spec.dtype = dtype;
      spec.batch = task.batch;
      spec.transposed_a = task.transposed_a;
      spec.transposed_b = task.transposed_b;
      for (const std::string& engine : engines) {
        spec.engine = engine;
        cases.push_back(case_of(context, spec, task.search_seconds));
      }
    }
  }
  return cases;
}

}  // namespace assay
