#include "measure/engines.hpp"

#include <algorithm>
#include <utility>

#include "core/clock.hpp"
#include "core/text.hpp"
#include "measure/trial_size.hpp"
#include "model/dtype.hpp"
#include "model/metrics.hpp"
#include "model/workloads.hpp"

namespace assay {
namespace {

/// Another engine has to beat the first by more than the noise of a short trial.
constexpr double kWinningMargin = 1.03;
constexpr int kRetries = 2;
/// A BLAS is slow only if it still is this long after its first slow trial, of any product.
constexpr double kConfirmingSeconds = 2;

/// Slower than any engine on such a device.
double slowest_rate(const CheckContext& context) { return context.info().gpu ? 5e9 : 2e8; }

/// The best of a few iterations, since noise only ever slows one.
Trial run_trial(CheckContext& context, const GemmSpec& spec) {
  GemmProblem problem(context, spec, slowest_rate(context));
  double best = problem.exact_pass([&] { return problem.job().run(1).seconds; });
  problem.load_random();
  const double start = now_seconds();
  for (int i = 0; i < 100 && now_seconds() - start < (i < 3 ? 0.2 : 0.02); ++i) {
    best = std::min(best, problem.job().run(1).seconds);
  }
  return {operations(spec) / best, problem.job().kernel()};
}

std::string fastest_engine(const std::vector<std::string>& candidates,
                           const std::map<std::string, Trial>& trials) {
  const auto score = [&](const std::string& engine) {
    return trials.at(engine).rate * (engine == candidates[0] ? kWinningMargin : 1);
  };
  return *std::max_element(candidates.begin(), candidates.end(),
                           [&](auto& a, auto& b) { return score(a) < score(b); });
}

bool has_slow_blas(const Result& result) {
  const auto native = metric_of(result, Metric::kTrialRate, "native");
  const auto blas = metric_of(result, Metric::kTrialRate, "blas");
  return native && blas && *blas < kSlowLibrary * *native &&
         least_extent(result) >= kComparedExtent;
}

/// Calls `body` on each engine, and returns those that are available and support the work.
template <class Body>
std::vector<std::string> filter_supported(const std::vector<std::string>& engines,
                                          const Body& body) {
  std::vector<std::string> supporting;
  std::vector<std::string> refusals;
  assay_status status = ASSAY_UNSUPPORTED;
  for (const std::string& engine : engines) {
    try {
      body(engine);
      supporting.push_back(engine);
    } catch (const DeviceError& error) {
      const bool missing = error.status() == ASSAY_UNAVAILABLE;
      if (!missing && error.status() != ASSAY_UNSUPPORTED) throw;
      if (missing) status = ASSAY_UNAVAILABLE;  // the user can fix that
      if (!contains(refusals, error.what())) refusals.emplace_back(error.what());
    }
  }
  if (supporting.empty()) throw DeviceError(status, join(refusals, "; "));
  return supporting;
}

}  // namespace

std::vector<std::string> allowed_engines(const CheckContext& context) {
  const bool any = context.plan.engine == "auto" || context.plan.engine == "all";
  return any ? context.info().engines : std::vector{context.plan.engine};
}

std::vector<std::string> supporting_engines(CheckContext& context, GemmSpec spec,
                                            const std::vector<std::string>& engines) {
  return filter_supported(engines, [&](const std::string& engine) {
    spec.engine = engine;
    storage_of(context, spec);
  });
}

EngineChoice autotune(CheckContext& context, GemmSpec spec, const std::vector<std::string>& engines,
                      Result& result) {
  if (engines.size() == 1 && operations(spec) < slowest_rate(context)) {
    return {engines[0], slowest_rate(context)};
  }
  const double started = now_seconds();
  spec = trial_version(context, spec, engines.size());
  std::map<std::string, Trial>& trials = context.trials[trial_key(spec)];
  const auto try_engine = [&](const std::string& engine) {
    result.engine = spec.engine = engine;
    const Trial trial = run_trial(context, spec);
    if (trial.rate > trials[engine].rate) trials[engine] = trial;
  };
  bool fresh = false;
  const std::vector<std::string> candidates =
      filter_supported(engines, [&](const std::string& engine) {
        if (trials.contains(engine)) return;
        try_engine(engine);
        fresh = true;
        // Retry, so that one disturbed trial does not mark an engine as slow.
        const auto first = trials.find(engines[0]);
        if (first != trials.end() && trials[engine].rate < 0.8 * first->second.rate)
          try_engine(engine);
      });
  // For the same reason, an engine that beats the first one must do so again.
  for (int i = 0; fresh && i < kRetries && fastest_engine(candidates, trials) != candidates[0];
       ++i) {
    const std::string challenger = fastest_engine(candidates, trials);
    try_engine(candidates[0]);
    try_engine(challenger);
  }
  for (const std::string& engine : candidates) {
    if (candidates.size() == 1) continue;
    set_metric(result, Metric::kTrialRate, trials[engine].rate, engine);
    set_metric(result, Metric::kTrialKernel, trials[engine].kernel, engine);
  }
  if (!context.blas_slow_since && has_slow_blas(result)) context.blas_slow_since = started;
  const std::string chosen = fastest_engine(candidates, trials);
  return {chosen, trials[chosen].rate};
}

void confirm_slow_blas(CheckContext& context, GemmSpec spec, std::size_t engines, Result& result) {
  if (engines == 1 || !has_slow_blas(result)) return;
  spec = trial_version(context, spec, engines);
  spec.engine = "blas";
  Trial& trial = context.trials[trial_key(spec)][spec.engine];
  if (std::exchange(trial.confirmed, true)) return;
  const std::string chosen = std::exchange(result.engine, spec.engine);  // for a wrong result
  const double end = context.blas_slow_since.value_or(now_seconds()) + kConfirmingSeconds;
  do {
    trial.rate = std::max(trial.rate, run_trial(context, spec).rate);
    set_metric(result, Metric::kTrialRate, trial.rate, spec.engine);
  } while (has_slow_blas(result) && now_seconds() < end);
  if (!has_slow_blas(result)) context.blas_slow_since.reset();
  result.engine = chosen;
}

}  // namespace assay
