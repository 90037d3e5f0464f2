#include "measure/gemm_measurement.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/clock.hpp"
#include "core/sizes.hpp"
#include "measure/engines.hpp"
#include "measure/roofline.hpp"
#include "model/dtype.hpp"
#include "model/metrics.hpp"

namespace assay {
namespace {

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

void measure_with_engine(CheckContext& context, const GemmSpec& spec, double expected_rate,
                         Result& result) {
  const double start = now_seconds();
  GemmProblem problem(context, spec, expected_rate);
  result.kernel = problem.job().kernel();
  result.accumulator = problem.storage().accumulator;
  Sampling sampling =
      sampling_of(context, problem.workload(), operations(spec), rate_unit(spec.dtype));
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
  apply_roofline(context, problem, result);
}

}  // namespace

void name_product(Result& result, const GemmSpec& spec) {
  result.params["m"] = spec.shape.m;
  result.params["n"] = spec.shape.n;
  result.params["k"] = spec.shape.k;
  if (spec.batch > 1) result.params["batch"] = spec.batch;
  if (spec.transposed_a || spec.transposed_b)
    result.params["transpose"] = !spec.transposed_b ? "a" : spec.transposed_a ? "ab" : "b";
}

void measure_gemm(CheckContext& context, GemmSpec spec, Result& result) {
  const std::vector<std::string> engines = supporting_engines(
      context, spec, spec.engine == "auto" ? context.info().engines : std::vector{spec.engine});
  result.engine = spec.engine = engines[0];
  require_memory_for(context, spec);
  const EngineChoice choice = autotune(context, spec, engines, result);
  result.engine = spec.engine = choice.engine;
  require_memory_for(context, spec);
  measure_with_engine(context, spec, choice.rate, result);
  confirm_slow_blas(context, spec, engines.size(), result);
  accept(result);
}

Case gemm_case(const CheckContext& context, const GemmSpec& spec, const Result& result) {
  const double usual_rate = context.info().gpu ? 5e13 : std::min(1e11 * context.threads, 5e12);
  const auto iterations = static_cast<double>(context.plan.iterations.value_or(5) + 3);
  // Generating and checking the data takes about thirty passes over it.
  const double usual_bandwidth = context.info().gpu ? 1e12 : 2e10 * context.threads;
  return {{result},
          0.7 + iterations * operations(spec) / usual_rate +
              (iterations + 30) * working_set_bytes(spec) / usual_bandwidth,
          [spec](CheckContext& on, Results& results) { measure_gemm(on, spec, results[0]); }};
}

}  // namespace assay
