// Measures each core alone, to identify one that is slow or gives wrong results.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "checks/cores/cores.hpp"
#include "core/sizes.hpp"
#include "host/topology.hpp"
#include "measure/gemm_problem.hpp"
#include "model/dtype.hpp"
#include "verify/evidence.hpp"

namespace assay {
namespace {

/// About a millisecond's work: short enough to fit between another process's slices of the core.
constexpr std::uint64_t kCoreSize = 288;
constexpr int kCoreSamples = 8;
/// With more, each first gets two samples.
constexpr std::size_t kManyCores = 64;
/// A core that looks slow is measured this many more times, each longer than the last.
constexpr int kRetries = 3;

class PerCoreTest {
 public:
  PerCoreTest(CheckContext& context, Result& result) : context_(context), result_(result) {}

  void run() {
    const assay_options team = options_of(context_.plan, context_.threads);
    // While a device is open, the plug-in holds this thread on one of the CPUs.
    context_.device.reopen(team, [&] { allowed_ = topology_.allowed_cpus(); });
    attempt({&result_}, [&] { visit_all(); });
    context_.device.reopen(team, [&] { static_cast<void>(topology_.confine(allowed_)); });
  }

 private:
  void visit_all() {
    const CpuList cores = topology_.one_per_core(allowed_);
    for (const int cpu : cores) visit(cpu, cores.size() > kManyCores ? 2 : kCoreSamples);
    for (int retry = 1; retry <= kRetries; ++retry) {
      for (const SlowCore& core : slow_cores(context_.host, result_))
        visit(core.cpu, kCoreSamples << 2 * retry);
    }
    std::vector<double> times;
    for (const auto& [cpu, seconds] : best_seconds_) times.push_back(seconds);
    result_.seconds = summarize(times);
    result_.rate = Rate{operations(spec_.dtype, spec_.shape) / result_.seconds->median, "flop/s"};
    accept(result_);
  }

  void visit(int cpu, int samples) {
    bool confined = false;
    context_.device.reopen(options_of(context_.plan, 1),
                           [&] { confined = topology_.confine({cpu}); });
    if (!confined)
      throw DeviceError(ASSAY_UNSUPPORTED,
                        "this system does not support pinning a thread to a core");
    try {
      GemmProblem problem(context_, spec_, 1e8);
      const auto once = [&] { return execute(context_, problem.workload(), 1).seconds; };
      problem.exact_passes(once);
      context_.injector.interrupt();
      problem.load_random();
      double& best = best_seconds_.try_emplace(cpu, 1e9).first->second;
      for (int i = 0; i < samples; ++i) {
        problem.poison();
        best = std::min(best, once());
        problem.check_sample();
      }
      problem.check();
      result_.kernel = problem.job().kernel();
      set_metric(result_, Metric::kRateOnCpu, operations(spec_.dtype, spec_.shape) / best,
                 std::to_string(cpu));
    } catch (const WrongResult& wrong) {
      std::optional<Mismatch> mismatch = wrong.mismatch;
      if (mismatch) mismatch->cpu = cpu;
      throw WrongResult(fmt::format("on CPU {} alone, {}", cpu, wrong.what()), mismatch);
    }
  }

  CheckContext& context_;
  Result& result_;
  GemmSpec spec_{Dtype::kFp32, cube(kCoreSize), "native"};
  Topology topology_;
  CpuList allowed_;
  std::map<int, double> best_seconds_;
};

}  // namespace

Case cores_case(const CheckContext& context) {
  const Values params{{"dtype", "fp32"},
                      {"m", kCoreSize},
                      {"n", kCoreSize},
                      {"k", kCoreSize},
                      {"threads", std::uint64_t{1}}};
  return {{blank_result(context, "cores", params)},
          0.02 * std::min(context.threads, context.host.cores),
          [](CheckContext& on, Results& results) { PerCoreTest(on, results[0]).run(); }};
}

}  // namespace assay
