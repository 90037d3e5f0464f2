#include <fmt/format.h>

#include "checks/gemm/gemm.hpp"
#include "checks/gemm/shape_search.hpp"
#include "core/clock.hpp"
#include "core/sizes.hpp"
#include "measure/engines.hpp"
#include "measure/sizing.hpp"
#include "model/metrics.hpp"
#include "model/names.hpp"

namespace assay {
namespace {

void name_shape(Result& result, const Shape& shape) {
  result.params["m"] = shape.m;
  result.params["n"] = shape.n;
  result.params["k"] = shape.k;
}

void require_memory_for(CheckContext& context, GemmSpec spec) {
  const FreeMemory room = free_memory_of(context);
  require_memory(storage_of(context, spec).footprint, room, [&]() -> std::string {
    if (spec.shape != cube(spec.shape.m)) return "";
    const std::uint64_t largest = largest_fitting(spec.shape.m, room, [&](std::uint64_t n) {
      spec.shape = cube(n);
      return storage_of(context, spec).footprint;
    });
    return largest == 0 ? "" : fmt::format("; the largest size that fits is {}", largest);
  });
}

/// The engine "auto" selects the fastest one.
void measure(CheckContext& context, GemmSpec spec, Result& result) {
  const std::vector<std::string> engines = supporting_engines(
      context, spec, spec.engine == "auto" ? context.info().engines : std::vector{spec.engine});
  result.engine = spec.engine = engines[0];
  require_memory_for(context, spec);
  const EngineChoice choice = autotune(context, spec, engines, result);
  result.engine = spec.engine = choice.engine;
  require_memory_for(context, spec);

  const double start = now_seconds();
  GemmProblem problem(context, spec, choice.rate);
  result.kernel = problem.job().kernel();
  result.accumulator = problem.storage().accumulator;
  Sampling sampling = sampling_of(context, problem.workload(), operations(spec.dtype, spec.shape),
                                  rate_unit(spec.dtype));
  double exact_seconds = 0;
  sampling.warmed_seconds = problem.exact_passes([&] {
    const double seconds = sampling.step(1, {}).seconds;
    exact_seconds += seconds;
    return seconds;
  });
  problem.load_random();
  double sampled_seconds = -now_seconds();
  const auto untimed = [&](auto member) {
    return [&, member] {
      sampled_seconds += now_seconds();
      (problem.*member)();
      sampled_seconds -= now_seconds();
    };
  };
  sampling.before_each = untimed(&GemmProblem::poison);
  sampling.after_each = untimed(&GemmProblem::check_sample);
  sample(context, sampling, result);
  sampled_seconds += now_seconds();
  problem.check();
  set_metric(result, Metric::kExactPassSeconds, exact_seconds);
  set_metric(result, Metric::kVerificationSeconds,
             now_seconds() - start - sampled_seconds - exact_seconds);
  accept(result);
}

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
      const double seconds = 5 * operations(spec.dtype, spec.shape) / rate;
      if (seconds > budget_seconds / 8 ||
          !fits(storage_of(context, spec).footprint, free_memory_of(context))) {
        shapes.record(spec.shape, 0);
        continue;
      }
    }
    name_shape(result, spec.shape);
    measure(trial_context, spec, result);
    spec.engine = result.engine;  // autotune only once
    rate = result.rate->value;
    shapes.record(spec.shape, rate);
  }
  spec.shape = shapes.best();
  name_shape(result, spec.shape);
  trial_context.stopping = {5, 0.2 * budget_seconds, 0.2 * budget_seconds};
  measure(trial_context, spec, result);
  set_metric(result, Metric::kShapesTried, std::uint64_t{shapes.tried()});
}

Case case_of(const CheckContext& context, const GemmSpec& spec,
             std::optional<double> search_seconds) {
  const GemmOp op = spec.contraction ? GemmOp::kTensordot : GemmOp::kMatmul;
  Result result =
      blank_result(context, "gemm", {{"op", name_of(op)}, {"dtype", name_of(spec.dtype)}});
  name_shape(result, spec.shape);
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
  const double usual_rate = context.info().gpu ? 5e13 : 1e11 * context.threads;
  const auto iterations = static_cast<double>(context.plan.iterations.value_or(5) + 3);
  return {{result},
          0.7 + iterations * operations(spec.dtype, spec.shape) / usual_rate,
          [spec](CheckContext& on, Results& results) { measure(on, spec, results[0]); }};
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
      for (const std::string& engine : engines) {
        spec.engine = engine;
        cases.push_back(case_of(context, spec, task.search_seconds));
      }
    }
  }
  return cases;
}

}  // namespace assay
