#include "checks/burn/loop.hpp"

#include <algorithm>
#include <limits>
#include <thread>
#include <utility>

#include "checks/burn/pulse.hpp"
#include "host/os.hpp"
#include "model/metrics.hpp"

namespace assay {
namespace {

constexpr std::uint64_t kWarmUps = 5;
/// The exact passes and the reference result count as warm-ups.
constexpr std::uint64_t kCheckedWarmUps = 4;
/// Between sensor readings, and between updates to the supervisor.
constexpr double kUpdateSeconds = 0.5;
/// Enough queued work to outlast a status update, or a time slice of the host's scheduler.
constexpr double kQueuedSeconds = 0.15;

class BurnLoop {
 public:
  BurnLoop(CheckContext& context, const BurnTask& task, std::vector<BurnWorkload*> workloads,
           Results& results)
      : context_(context),
        task_(task),
        workloads_(std::move(workloads)),
        results_(results),
        duration_(task.duration_seconds.value_or(std::numeric_limits<double>::infinity())) {
    if (task.pulse_seconds) pulse_.emplace(*task.pulse_seconds);
  }

  void run() {
    std::erase_if(workloads_, [&](BurnWorkload* workload) { return !warm_up(*workload); });
    context_.supervisor.wait_for_others();
    if (workloads_.empty()) return;
    read_sensors(*workloads_[0]);
    context_.injector.interrupt();
    earlier_suspended_seconds_ = clock_.suspended_seconds();
    send_update();
    start_ = since_ = clock_.now();
    at_start_ = at_step_ = usage();
    turn_end_ = interval_seconds(task_);
    while (!pulse_ || wait_for_pulse()) {
      for (top_up(); !queue_.empty(); top_up()) collect();
      if (!pulse_) break;
    }
    for (BurnWorkload* workload : workloads_) close_interval(*workload);
    const double end = elapsed();
    for (BurnWorkload* workload : workloads_) {
      attempt({&workload->result()}, [&] { workload->finish(!stopping_); });
      workload->publish(end);
    }
  }

 private:
  struct Entry {
    BurnWorkload* workload;
    double seconds;
    bool ends_turn;
  };

  /// Both leave out the pauses between pulses.
  struct Usage {
    double cpu_seconds = 0, wall_seconds = 0;

    [[nodiscard]] double cpus_since(const Usage& earlier) const {
      return (cpu_seconds - earlier.cpu_seconds) / (wall_seconds - earlier.wall_seconds);
    }
  };

  /// Since the warm-up ended.
  double elapsed() { return start_ ? clock_.now() - *start_ : 0; }
  Usage usage() { return {cpu_seconds() - idle_.cpu_seconds, elapsed() - idle_.wall_seconds}; }

  bool goes_on() {
    stopping_ = stopping_ || context_.supervisor.stop_requested();
    return !stopping_;
  }

  bool in_time() { return goes_on() && elapsed() + queued_seconds_ < duration_; }

  /// False if no correct reference result was obtained.
  bool warm_up(BurnWorkload& workload) {
    bool ready = false;
    workload.publish(elapsed());
    attempt({&workload.result()}, [&] {
      if (goes_on()) workload.exact_passes();
      if (!goes_on()) return;
      workload.compute_reference();
      // A short burn gets a short warm-up.
      for (std::uint64_t done = kCheckedWarmUps;
           done < context_.plan.warmup.value_or(kWarmUps) && goes_on() &&
           clock_.now() + workload.iteration_seconds() < duration_ / 2;
           ++done) {
        workload.queue(false);
        workload.collect(clock_, since_);
        if (context_.info().gpu) read_sensors(workload);
      }
      if (pulse_) workload.require_shorter_than(*task_.pulse_seconds / 2);
      ready = true;
    });
    if (workload.result().cause == Cause::kWrongResult && !ready) {
      workload.stats().add_error();
      workload.publish(elapsed());
    }
    context_.supervisor.update(results_);
    return ready;
  }

  [[nodiscard]] bool has_work(const BurnWorkload& workload) const {
    return !context_.plan.iterations || workload.timed_iterations() < *context_.plan.iterations;
  }

  /// Idles until the next period begins. False if the burn is over first.
  bool wait_for_pulse() {
    const auto unfinished = [&](const BurnWorkload* each) { return has_work(*each); };
    if (std::ranges::none_of(workloads_, unfinished)) return false;
    const Usage before = usage();
    const double until = pulse_->next_start(Pulse::now());
    // The wait also ends if the system's clock is set back.
    for (double left = until - Pulse::now(); left > 0 && left <= *task_.pulse_seconds && in_time();
         left = until - Pulse::now()) {
      context_.device.expect(0);
      std::this_thread::sleep_for(std::chrono::duration<double>(std::min(left, 0.05)));
    }
    const Usage after = usage();
    idle_.cpu_seconds += after.cpu_seconds - before.cpu_seconds;
    idle_.wall_seconds += after.wall_seconds - before.wall_seconds;
    since_ = clock_.now();
    if (!in_time()) return false;
    ++pulses_;
    return true;
  }

  [[nodiscard]] bool queue_is_full() const {
    if (!context_.device.target().has(ASSAY_DEVICE_ASYNCHRONOUS)) return !queue_.empty();
    const std::size_t most = ASSAY_MAX_QUEUED / (context_.injector.repeats() + 2);
    return queue_.size() >= most || (queue_.size() >= 2 && queued_seconds_ >= kQueuedSeconds);
  }

  void top_up() {
    while (!queue_is_full() && in_time()) {
      for (std::size_t passed = 0; !has_work(*workloads_[turn_]);
           turn_ = (turn_ + 1) % workloads_.size()) {
        if (++passed == workloads_.size()) return;
      }
      BurnWorkload& workload = *workloads_[turn_];
      Entry entry{&workload, workload.iteration_seconds(), false};
      if (pulse_ && !pulse_->has_room(Pulse::now() + queued_seconds_, entry.seconds)) return;
      const double finish = elapsed() + queued_seconds_ + entry.seconds;
      workload.queue(true);
      queued_seconds_ += entry.seconds;
      if (finish >= turn_end_ || !has_work(workload)) {
        entry.ends_turn = true;
        turn_ = (turn_ + 1) % workloads_.size();
        // Keep to the schedule, unless it has slipped by half an interval.
        const double length = interval_seconds(task_);
        turn_end_ =
            std::abs(finish - turn_end_) < length / 2 ? turn_end_ + length : finish + length;
      }
      queue_.push_back(entry);
    }
  }

  void collect() {
    const Entry entry = queue_.front();
    queue_.pop_front();
    queued_seconds_ = queue_.empty() ? 0 : queued_seconds_ - entry.seconds;
    const bool first_error = entry.workload->collect(clock_, since_);
    const bool first_result = entry.workload->stats().verified_iterations() > 0 &&
                              entry.workload->result().status == Status::kError;
    if (!first_error && !first_result && !entry.ends_turn && elapsed() < next_update_) return;
    // Refill the queue first, so that the device does not wait for the sensors or the report.
    if (context_.device.target().has(ASSAY_DEVICE_ASYNCHRONOUS)) top_up();
    read_sensors(*entry.workload);
    close_step();
    if (entry.ends_turn) {
      close_interval(*entry.workload);
    } else {
      send_update();
    }
  }

  void read_sensors(BurnWorkload& workload) {
    const Readings readings = context_.device.sensors();
    workload.stats().add_readings(readings);
    attempt({&workload.result()}, [&] { context_.guard->check(readings); });
    stopping_ |= context_.guard->has_tripped();
  }

  void close_step() {
    const Usage now = usage();
    if (now.wall_seconds - at_step_.wall_seconds < kUpdateSeconds / 2) return;
    Interval step{.elapsed_seconds = elapsed()};
    if (context_.is_cpu()) {
      step.cpu_over_wall = now.cpus_since(at_step_);
      if (CpuList cpus = os::cpus_of_all_threads(); cpus.size() < cpu_count_)
        step.cpus = std::move(cpus);
    }
    for (BurnWorkload* workload : workloads_) workload->stats().close_step(step);
    at_step_ = now;
  }

  void send_update() {
    const Usage now = usage();
    const double suspended = clock_.suspended_seconds() - earlier_suspended_seconds_;
    for (BurnWorkload* workload : workloads_) {
      workload->publish(elapsed());
      Result& result = workload->result();
      if (context_.is_cpu() && now.wall_seconds > kUpdateSeconds)
        set_metric(result, Metric::kCpuOverWall, now.cpus_since(at_start_));
      if (suspended > 0) set_metric(result, Metric::kSuspendedSeconds, suspended);
      if (pulse_) set_metric(result, Metric::kPulses, pulses_);
    }
    const double before = clock_.now();
    context_.supervisor.update(results_);
    // That waits if the supervisor alone has been stopped.
    if (const double waited = clock_.now() - before; waited > LoadClock::kShortestGap)
      clock_.leave_out(waited);
    next_update_ = elapsed() + kUpdateSeconds;
  }

  void close_interval(BurnWorkload& workload) {
    const std::optional<Interval> interval = workload.stats().close_interval(elapsed());
    send_update();
    if (interval && task_.report_seconds > 0) {
      context_.supervisor.interval(static_cast<std::size_t>(&workload.result() - results_.data()),
                                   *interval);
    }
  }

  CheckContext& context_;
  const BurnTask& task_;
  std::vector<BurnWorkload*> workloads_;
  Results& results_;
  double duration_;
  std::optional<Pulse> pulse_;
  std::uint64_t pulses_ = 0;
  LoadClock clock_;
  std::optional<double> start_;
  double earlier_suspended_seconds_ = 0;
  Usage idle_, at_start_, at_step_;
  std::size_t cpu_count_ = os::cpus_of_all_threads().size();
  double since_ = 0;  // when the last iteration ended
  std::deque<Entry> queue_;
  double queued_seconds_ = 0;
  std::size_t turn_ = 0;
  double turn_end_ = 0, next_update_ = 0;
  bool stopping_ = false;
};

}  // namespace

double interval_seconds(const BurnTask& task) {
  const double asked = task.report_seconds > 0 ? task.report_seconds : BurnTask{}.report_seconds;
  if (!task.duration_seconds || task.dtypes.size() < 2) return asked;
  // Every type gets two turns.
  return std::min(asked, *task.duration_seconds / static_cast<double>(2 * task.dtypes.size()));
}

void burn(CheckContext& context, const BurnTask& task, std::vector<BurnWorkload*> workloads,
          Results& results) {
  BurnLoop(context, task, std::move(workloads), results).run();
}

}  // namespace assay
