#include "checks/gemm/slow_libraries.hpp"

#include <map>

#include "measure/engines.hpp"
#include "model/metrics.hpp"
#include "model/pytorch.hpp"
#include "model/workloads.hpp"

namespace assay {
namespace {

/// PyTorch does not tune its choice of kernel for the shape, nor place its threads.
constexpr double kSlowTorch = 0.5;
/// For a product that is not large, but takes far longer than a call from Python.
constexpr double kVerySlowTorch = 0.2, kLongCallSeconds = 2e-3;
constexpr double kFreeShare = 0.85;

bool is_measured_product(const Result& result) { return result.check == "gemm" && result.rate; }

/// On a GPU, the vendor's libraries are assay's own choice.
bool is_own_engine(const Device& device, const std::string& engine) {
  return device.backend == "cpu" ? engine == "native" : engine != kTorch;
}

void add_slow_trials(const Result& result, std::vector<SlowLibrary>& slow) {
  const auto native = metric_of(result, Metric::kTrialRate, "native");
  if (!native || least_extent(result) < kComparedExtent) return;
  for (const auto& [engine, rate] : metrics_by_name(result, Metric::kTrialRate)) {
    if (rate >= kSlowLibrary * *native) continue;
    slow.push_back({nullptr, &result, engine, metric_text(result, Metric::kTrialKernel, engine),
                    "native", rate / *native});
  }
}

}  // namespace

double slow_share_for(const Device& device, const Result& result) {
  if (!is_measured_product(result) || is_own_engine(device, result.engine)) return 0;
  const bool large = least_extent(result) >= kComparedExtent;
  if (result.engine != kTorch) return large ? kSlowLibrary : 0;
  if (large && !device.gpu) return kSlowTorch;
  const bool lasts = result.seconds && result.seconds->median >= kLongCallSeconds;
  return fills_device(device, result) ? kSlowTorch : lasts ? kVerySlowTorch : 0;
}

bool is_fair_reference(const Result& own) {
  const double threads = number_in(own.params, "threads").value_or(1);
  if (threads <= 1) return true;
  const auto cpus = metric_of(own, Metric::kCpuOverWall);
  return cpus ? *cpus >= kFreeShare * threads : least_extent(own) >= kComparedExtent;
}

std::vector<SlowLibrary> slow_libraries(const Device& device,
                                        const std::vector<const Result*>& results) {
  std::vector<SlowLibrary> slow;
  for (const Result* result : results) {
    if (device.backend == "cpu" && is_measured_product(*result)) add_slow_trials(*result, slow);
    const double limit = slow_share_for(device, *result);
    if (limit == 0) continue;
    std::map<std::string, double> own_rates = metrics_by_name(*result, Metric::kOwnRate);
    for (const Result* own : results) {
      if (own->rate && is_own_engine(device, own->engine) && own->params == result->params &&
          is_fair_reference(*own))
        own_rates[own->engine] = own->rate->value;
    }
    SlowLibrary worst{result, result, result->engine, result->kernel.value_or(""), "", limit};
    for (const auto& [engine, rate] : own_rates) {
      if (result->rate->value >= worst.share * rate) continue;
      worst.own_engine = engine;
      worst.share = result->rate->value / rate;
    }
    if (!worst.own_engine.empty()) slow.push_back(worst);
  }
  return slow;
}

}  // namespace assay
