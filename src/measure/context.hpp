// The context that a check runs in, and the cases that it consists of.
#pragma once

#include <assay/plan.hpp>
#include <assay/report.hpp>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "core/statistics.hpp"
#include "device/open_device.hpp"
#include "model/levels.hpp"
#include "verify/fault_injector.hpp"

namespace assay {

using Results = std::vector<Result>;

/// A worker's connection to its supervisor.
class SupervisorChannel : public sdk::Interface {
 public:
  /// The current case's results so far. They are kept if the worker dies.
  virtual void update(const Results& results) = 0;
  /// Follows an update whose result at `index` has closed a report interval.
  virtual void interval(std::size_t index, const Interval& interval) = 0;
  /// How far a long case has got, and how long it still needs if that is known.
  virtual void progress(const std::string& /*stage*/, std::optional<double> /*seconds_left*/) {}
  /// Returns when every device that is measured with this one has got this far.
  virtual void wait_for_others() = 0;
  /// Waits for exclusive use of the host, which lasts until this worker's next case has ended.
  virtual void wait_for_turn() {}
  virtual bool stop_requested() = 0;
  /// Where this worker's threads may run, and have run.
  virtual void report_threads(const std::vector<Thread>& /*threads*/) {}
};

/// An engine's result in autotuning.
struct Trial {
  double rate = 0;
  std::string kernel;
  bool confirmed = false;  // it was slow, and has been repeated later
};

/// A trial's type, shape and batch, and whether A and B are transposed.
using TrialKey = std::tuple<Dtype, Shape, std::uint64_t, bool, bool>;

struct CheckContext {
  OpenDevice& device;
  const Plan& plan;
  const Host& host;
  SupervisorChannel& supervisor;
  std::uint32_t threads;
  /// This worker's share of the host's free memory.
  std::function<std::uint64_t()> free_host_bytes;
  FaultInjector injector{plan.inject, plan.seed};
  StoppingRule stopping{};
  std::shared_ptr<SensorGuard> guard =
      std::make_shared<SensorGuard>(device.target().device.gpu, max_celsius_of(plan));
  /// By the work, then by engine.
  std::map<TrialKey, std::map<std::string, Trial>> trials{};
  /// When the BLAS was first found slow, if no repeated trial has cleared it since.
  std::optional<double> blas_slow_since{};

  [[nodiscard]] const Device& info() const { return device.target().device; }
  [[nodiscard]] bool is_cpu() const { return info().backend == "cpu"; }
};

/// One measurement, before it is made.
struct Case {
  Results results;          // say what is measured, and are filled in; several only in a burn
  double expected_seconds;  // a rough guess, for the time left
  std::function<void(CheckContext&, Results&)> measure;
};

using Cases = std::vector<Case>;

/// A result with nothing measured yet. Its engine is the one that does all work but GEMM.
Result blank_result(const CheckContext& context, const std::string& check, Values params);

/// Marks a result as measured and checked, unless it has failed.
void accept(Result& result);

/// Runs `body`. Whatever it throws becomes the status, cause and reason of the results.
void attempt(const std::vector<Result*>& results, const std::function<void()>& body);

/// Runs the measurement. Device errors and wrong results go into its results, and are not thrown.
void run_case(CheckContext& context, Case& measurement);

}  // namespace assay
