#include "measure/sampling.hpp"

#include <sys/resource.h>

#include <algorithm>

#include "core/clock.hpp"
#include "device/sensor_log.hpp"
#include "measure/specified_rate.hpp"
#include "model/metrics.hpp"
#include "placement/threads.hpp"

namespace assay {
namespace {

/// Shorter iterations are timed in batches, so that the timer and the launch do not count.
constexpr double kShortestSample = 0.002;
constexpr std::uint64_t kMostSamples = 10'000;
/// With --iters, short work gets at most this many samples that are longer than was asked for.
constexpr std::uint64_t kMostLengthenedSamples = 100;
constexpr double kProbeSeconds = 0.01;
constexpr double kSensorPeriod = 0.1;

std::uint64_t major_faults() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<std::uint64_t>(usage.ru_majflt);
}

/// Warms up, and returns how many iterations are long enough for a sample.
std::uint64_t warm_up(CheckContext& context, const Sampling& sampling,
                      const std::function<void()>& meanwhile) {
  const Plan& plan = context.plan;
  const double wanted = plan.warmup ? 0 : context.info().gpu ? 0.2 : 0.05;  // for clocks to rise
  if (plan.warmup > 0U) {
    for (std::uint64_t left = *plan.warmup, most = 1; left > 0;) {
      const std::uint64_t now = std::min({left, sampling.max_batch, most});
      // Steps stay short, so that the sensors are read during a long warm-up too.
      if (sampling.step(now, meanwhile).seconds < kSensorPeriod) most = 2 * now;
      left -= now;
    }
  }
  std::uint64_t batch = 1;
  const double start = now_seconds() - sampling.warmed_seconds;
  // With --iters and --warmup 0, nothing runs but what was asked for.
  bool sized =
      (plan.iterations && plan.warmup == 0U) || sampling.warmed_seconds > 10 * kShortestSample;
  while (!sized || now_seconds() - start < wanted) {
    const double began = now_seconds();
    double seconds = sampling.step(batch, meanwhile).seconds;
    // Nor does a short run wait for a device that takes far longer than its own timer says.
    if (plan.iterations) seconds = std::max(seconds, (now_seconds() - began) / 2);
    sized = seconds >= kShortestSample || batch == sampling.max_batch;
    if (!sized) batch = std::min(2 * batch, sampling.max_batch);
  }
  return batch;
}

struct Batches {
  std::uint64_t size;
  std::optional<std::uint64_t> iterations;  // in all; absent if the stopping rule decides
};

Batches batches_for(std::optional<std::uint64_t> asked, std::uint64_t least, std::uint64_t most) {
  if (!asked) return {least};
  const std::uint64_t size = std::clamp((*asked + kMostSamples - 1) / kMostSamples, least, most);
  return {size, std::max(*asked, least * std::min(*asked, kMostLengthenedSamples))};
}

/// On unlike cores or memory, the threads that finish first sleep. Only the time that they wait for
/// a CPU tells that apart from other load, and a guest does not see all of that time.
class WaitingTime {
 public:
  explicit WaitingTime(const CheckContext& context)
      : wanted_(context.is_cpu() && !context.host.hypervisor &&
                (context.host.cpu_kinds.size() > 1 || context.host.numa_nodes.size() > 1) &&
                placement::times_of_thread("/proc/self")) {
    if (wanted_) log_.add(placement::snapshot_threads());
  }

  void record(Result& result) {
    if (!wanted_) return;
    log_.add(placement::snapshot_threads());
    set_metric(result, Metric::kWaitingOverWall, log_.waiting_seconds() / (now_seconds() - start_));
  }

 private:
  bool wanted_;
  double start_ = now_seconds();
  placement::ThreadLog log_;
};

/// Measures the ceiling between samples, so that both see the same clocks and background load.
/// Noise can only slow a probe, so the best one counts.
class CeilingProbes {
 public:
  explicit CeilingProbes(Job* job) : job_(job) {}

  void take_turn(double sampled_seconds) {
    if (job_ == nullptr || (count_ >= 2 && seconds_ > sampled_seconds / 4)) return;
    const double start = now_seconds();
    const std::optional<Ceiling> found = job_->ceiling(kProbeSeconds);
    seconds_ += now_seconds() - start;
    ++count_;
    if (found && (!best_ || found->value > best_->value)) best_ = found;
    if (!found || found->source != CeilingSource::kMeasured) job_ = nullptr;
  }

  [[nodiscard]] const std::optional<Ceiling>& best() const { return best_; }

 private:
  Job* job_;
  std::optional<Ceiling> best_;
  int count_ = 0;
  double seconds_ = 0;
};

}  // namespace

assay_outcome execute(CheckContext& context, const Workload& workload, std::uint64_t iterations,
                      const std::function<void()>& meanwhile) {
  const int repeats = context.injector.repeats();
  for (int i = 0; i < repeats; ++i) {
    for (Job* job : workload.jobs) job->queue(job->operands(), iterations);
  }
  if (meanwhile) meanwhile();
  assay_outcome outcome{};
  double seconds = 0;
  for (int i = 0; i < repeats; ++i) {
    for (Job* job : workload.jobs) {
      outcome = job->collect(iterations);
      seconds += outcome.seconds;
    }
  }
  outcome.seconds = seconds;
  if (workload.output) {
    context.injector.corrupt(context.device, *workload.output, 0);
  } else {
    context.injector.corrupt(outcome);
  }
  return outcome;
}

Sampling sampling_of(CheckContext& context, const Workload& workload, double work,
                     std::string_view unit) {
  const auto step = [&context, workload](std::uint64_t iterations, const auto& meanwhile) {
    return execute(context, workload, iterations, meanwhile);
  };
  return {work, unit, step, workload.jobs.back()};
}

Totals sample(CheckContext& context, const Sampling& sampling, Result& result) {
  SensorLog sensors;
  double sensed_at = 0;
  const std::function<void()> sense = [&] {
    if (now_seconds() - sensed_at < kSensorPeriod) return;
    const Readings readings = context.device.sensors();
    sensors.add(readings);
    context.guard->check(readings);
    sensed_at = now_seconds();
  };
  const bool asynchronous = context.device.target().has(ASSAY_DEVICE_ASYNCHRONOUS);
  const auto [batch, asked] =
      batches_for(context.plan.iterations,
                  warm_up(context, sampling, asynchronous ? sense : nullptr), sampling.max_batch);
  // The result shows the sensors of the timed work alone.
  sensors = {};
  sensed_at = 0;
  context.injector.interrupt();

  CeilingProbes probes(sampling.job);
  std::vector<double> samples;
  Totals totals;
  double cpu = 0;
  double wall = 0;
  StoppingRule rule = context.stopping;
  --rule.min_samples;  // one more is taken once the rule is met
  WaitingTime waiting(context);
  const std::uint64_t faults_before = major_faults();
  const double start = now_seconds();
  for (bool last = false; !last;) {
    const std::uint64_t count = asked ? std::min(batch, *asked - totals.iterations) : batch;
    last = asked ? totals.iterations + count == *asked
                 : samples.size() + 1 >= kMostSamples ||
                       rule.satisfied(samples, now_seconds() - start);
    probes.take_turn(totals.seconds);
    if (last && sampling.before_last) sampling.before_last();
    if (sampling.before_each) sampling.before_each();
    const double wall_before = now_seconds();
    const double cpu_before = cpu_seconds();
    const assay_outcome outcome = sampling.step(count, asynchronous ? sense : nullptr);
    cpu += cpu_seconds() - cpu_before;
    wall += now_seconds() - wall_before;
    sense();
    if (sampling.after_each) sampling.after_each();
    samples.push_back(outcome.seconds / static_cast<double>(count));
    totals = {totals.iterations + count, totals.seconds + outcome.seconds, totals.sum + outcome.sum,
              outcome, count};
  }

  result.seconds = summarize(samples);
  result.rate = Rate{sampling.work / result.seconds->median, std::string(sampling.unit)};
  result.ceiling = probes.best();
  waiting.record(result);
  if (sampling.job != nullptr)
    record_compute_specification(context.host, context.info(), sampling.job->best_cores(), result);
  if (sampling.job != nullptr && !sampling.job->kernel().empty())
    result.kernel = sampling.job->kernel();
  set_metric(result, Metric::kIterations, totals.iterations);
  set_metric(result, Metric::kTotalSeconds, totals.seconds);
  set_metric(result, Metric::kSpread, relative_spread(samples));
  // The kernel accounts for other threads' time only at scheduler ticks. PyTorch's threads are in
  // another process.
  if (context.is_cpu() && sampling.job != nullptr && wall > 0.02 && result.engine != "torch")
    set_metric(result, Metric::kCpuOverWall, cpu / wall);
  if (const auto faults = major_faults() - faults_before)
    set_metric(result, Metric::kMajorFaults, faults);
  sensors.annotate(result);
  return totals;
}

}  // namespace assay
