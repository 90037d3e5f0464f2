// A worker's part of `placement`: the same product on every rank, started together.
#include <fmt/format.h>

#include <algorithm>

#include "checks/placement/placement.hpp"
#include "core/clock.hpp"
#include "core/sizes.hpp"
#include "measure/engines.hpp"
#include "measure/gemm_problem.hpp"
#include "model/metrics.hpp"
#include "model/names.hpp"
#include "placement/threads.hpp"

namespace assay {
namespace {

constexpr std::uint64_t kPlacementWarmups = 2, kPlacementIterations = 4;
/// For the watchdog: the rate of a rank whose threads all share one busy core.
constexpr double kOversubscribedRate = 5e8;

/// Prefer BLAS, since that is what the user's program calls. Autotuning could give each rank a
/// different engine, which would look like an imbalance.
std::string placement_engine(CheckContext& context, const GemmSpec& spec) {
  std::vector<std::string> engines = allowed_engines(context);
  std::stable_partition(engines.begin(), engines.end(), [](auto& each) { return each == "blas"; });
  return supporting_engines(context, spec, engines)[0];
}

void measure_placed(CheckContext& context, GemmSpec spec, Result& result) {
  result.engine = spec.engine = placement_engine(context, spec);
  require_memory(storage_of(context, spec).footprint, free_memory_of(context));
  GemmProblem problem(context, spec, kOversubscribedRate);
  result.accumulator = problem.storage().accumulator;
  const Workload workload = problem.workload();
  Sampling sampling = sampling_of(context, workload, operations(spec.dtype, spec.shape), "flop/s");
  // A BLAS with threads of its own ends the team's, so the threads that remain after a product are
  // those that computed it. The team's come back to check the answer, and must not be counted.
  placement::ThreadSnapshots team;
  // The exact passes are the first warm-up.
  problem.exact_passes([&] {
    const double seconds = sampling.step(1, {}).seconds;
    team = placement::snapshot_threads();
    return seconds;
  });
  problem.load_random();
  for (std::uint64_t i = 1; i < context.plan.warmup.value_or(kPlacementWarmups); ++i) {
    sampling.step(1, {});
    // The first check may be a long one, which is better made before the ranks are timed.
    problem.check_sample();
  }
  context.supervisor.wait_for_others();

  Plan timed = context.plan;
  timed.warmup = 0;
  timed.iterations = timed.iterations.value_or(kPlacementIterations);
  CheckContext warm{context.device,     timed,           context.host,
                    context.supervisor, context.threads, context.free_host_bytes};
  // Threads are sampled outside the timed work: before the first and last samples, and at the end.
  placement::ThreadLog log;
  const auto look = [&] {
    placement::ThreadSnapshots now = placement::snapshot_threads();
    std::erase_if(now, [&](const auto& each) { return !team.contains(each.first); });
    log.add(now);
  };
  sampling.before_last = look;
  sampling.before_each = [&] { problem.poison(); };
  sampling.after_each = [&] { problem.check_sample(); };
  // Some libraries start their threads for each call, and only the process's clock counts those.
  const auto clocks = team.size() < context.threads ? placement::ThreadSnapshots{} : team;
  double cpu = 0;
  double wall = 0;
  sampling.step = [&, step = sampling.step](std::uint64_t count, const auto& meanwhile) {
    wall -= now_seconds();
    cpu -= placement::cpu_seconds_of(clocks);
    const assay_outcome outcome = step(count, meanwhile);
    cpu += placement::cpu_seconds_of(clocks);
    wall += now_seconds();
    return outcome;
  };
  look();
  const double start = now_seconds();
  const Totals totals = sample(warm, sampling, result);
  look();
  const double elapsed = now_seconds() - start;
  const std::vector<Thread> threads = log.threads();
  context.supervisor.report_threads(threads);
  // A rank that checked its answer now would take CPUs from those that are still being timed.
  context.supervisor.wait_for_others();

  problem.check();
  const assay_outcome sum =
      context.device.audit({.rule = ASSAY_RULE_CHECKSUM, .subject = *workload.output});
  set_metric(result, Metric::kChecksum, fmt::format("{:08x}", sum.checksum));
  set_metric(result, Metric::kCpuOverWall, cpu / wall);
  set_metric(result, Metric::kCpuSeconds, cpu / wall * totals.seconds);
  if (!threads.empty())
    set_metric(result, Metric::kWaitingOverWall, log.waiting_seconds() / elapsed);
  accept(result);
}

}  // namespace

Cases cases_of(CheckContext& context, const PlacementTask& task) {
  placement::ThreadLog log;
  log.add(placement::snapshot_threads());
  context.supervisor.report_threads(log.threads());
  if (task.affinity_only) return {};
  Cases cases;
  for (const GemmOp op : task.ops) {
    GemmSpec spec{task.dtype, cube(task.n)};
    if (op == GemmOp::kTensordot)
      spec.contraction = contract(GemmTask{}.a, GemmTask{}.b, spec.shape);
    const Values params{{"op", name_of(op)},
                        {"dtype", name_of(task.dtype)},
                        {"m", task.n},
                        {"n", task.n},
                        {"k", task.n}};
    const auto products = static_cast<double>(
        context.plan.iterations.value_or(kPlacementIterations) + kPlacementWarmups);
    cases.push_back(
        {{blank_result(context, "placement", params)},
         products * operations(spec.dtype, spec.shape) / (1e11 * context.threads),
         [spec](CheckContext& on, Results& results) { measure_placed(on, spec, results[0]); }});
  }
  return cases;
}

}  // namespace assay
