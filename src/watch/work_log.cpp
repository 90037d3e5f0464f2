#include "watch/work_log.hpp"

#include <algorithm>

namespace assay::watch {
namespace {

/// A thread works if it wants a CPU for this share of the time, and of the busiest thread's time.
constexpr double kLeastShare = 0.02, kLeastOfBusiest = 0.25;
constexpr double kLeastRunSeconds = 2e-4;
constexpr double kMainPhaseShare = 0.1;
/// Loading a program takes less, and the scheduler's account lags by a few milliseconds.
constexpr double kLeastWorkSeconds = 0.1;

/// A thread that shares its CPU runs little, but wants to run all the time.
double demand_of(const placement::ThreadTimes& times) {
  return times.cpu_seconds + times.waiting_seconds.value_or(0);
}

}  // namespace

bool is_idle(const placement::ThreadTimes& times, double seconds) {
  // A thread that has just been started has often waited, and has hardly run.
  return demand_of(times) < kLeastShare * seconds || times.cpu_seconds < kLeastRunSeconds;
}

std::vector<ThreadWork> working_threads(std::vector<ThreadWork> threads) {
  double least = 0;
  for (const ThreadWork& each : threads)
    least = std::max(least, kLeastOfBusiest * demand_of(each.times));
  std::erase_if(threads, [&](const ThreadWork& each) { return demand_of(each.times) < least; });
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
    phase.cpu_seconds += each.times.cpu_seconds;
    if (const auto waited = each.times.waiting_seconds)
      phase.waiting_seconds = phase.waiting_seconds.value_or(0) + *waited;
  }
}

std::optional<Phase> WorkLog::main_phase() const {
  double all_seconds = 0;
  for (const auto& [count, phase] : phases_) all_seconds += phase.seconds;
  const Phase* longest = nullptr;
  double seconds = 0;
  double cpu_seconds = 0;
  for (const auto& [count, phase] : phases_) {
    if (longest == nullptr || phase.seconds > longest->seconds) longest = &phase;
    seconds += phase.seconds;
    cpu_seconds += phase.cpu_seconds;
    if (seconds >= kMainPhaseShare * all_seconds && cpu_seconds >= kLeastWorkSeconds)
      return *longest;
  }
  return std::nullopt;
}

}  // namespace assay::watch
