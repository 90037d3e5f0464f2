#include "watch/work_log.hpp"

#include <algorithm>

namespace assay::watch {
namespace {

/// A thread works if it wants a CPU for this share of the time, and of the busiest thread's time.
constexpr double kLeastShare = 0.02, kLeastOfBusiest = 0.25;
constexpr double kMainPhaseShare = 0.1;
/// Loading a program takes less, and the scheduler's account lags by a few milliseconds.
constexpr double kLeastWorkSeconds = 0.1;

/// A thread that shares its CPU runs little, but wants to run all the time.
double demand_of(const ThreadWork& work) {
  return work.times.cpu_seconds + work.times.waiting_seconds.value_or(0);
}

void add_times(Phase& phase, double cpu_seconds, std::optional<double> waiting_seconds) {
  phase.cpu_seconds += cpu_seconds;
  if (waiting_seconds) phase.waiting_seconds = phase.waiting_seconds.value_or(0) + *waiting_seconds;
}

}  // namespace

std::vector<ThreadWork> working_threads(std::vector<ThreadWork> threads, double seconds) {
  double least = kLeastShare * seconds;
  for (const ThreadWork& each : threads) least = std::max(least, kLeastOfBusiest * demand_of(each));
  std::erase_if(threads, [&](const ThreadWork& each) { return demand_of(each) < least; });
  return threads;
}

void WorkLog::add(double seconds, const std::vector<ThreadWork>& threads, const Texts& variables) {
  if (threads.empty()) return;
  Phase& phase = phases_[threads.size()];
  phase.seconds += seconds;
  phase.variables = variables;
  phase.threads.clear();
  for (const ThreadWork& each : threads) {
    phase.threads.push_back(each.thread);
    add_times(phase, each.times.cpu_seconds, each.times.waiting_seconds);
  }
}

std::optional<Phase> WorkLog::main_phase() const {
  Phase all;
  for (const auto& [count, phase] : phases_) {
    all.seconds += phase.seconds;
    add_times(all, phase.cpu_seconds, phase.waiting_seconds);
  }
  if (all.cpu_seconds < kLeastWorkSeconds) return std::nullopt;
  Phase main;
  for (const auto& [count, phase] : phases_) {
    if (main.seconds >= kMainPhaseShare * all.seconds && main.cpu_seconds >= kLeastWorkSeconds)
      break;
    main.threads = phase.threads;
    main.variables = phase.variables;
    main.seconds += phase.seconds;
    add_times(main, phase.cpu_seconds, phase.waiting_seconds);
  }
  return main;
}

}  // namespace assay::watch
