#include "watch/sampler.hpp"

#include <algorithm>
#include <bit>

#include "core/clock.hpp"
#include "core/text.hpp"

namespace assay::watch {
namespace {

/// An interval must span many time slices, or threads that share a CPU are not all seen in it.
constexpr double kShortestInterval = 0.05, kLongestInterval = 1;
/// Of one CPU, however many threads and processes there are to read.
constexpr double kMostCpuShare = 0.003;
/// Beyond that share, so that a short run gets several looks.
constexpr double kFirstLooksSeconds = 0.02;

}  // namespace

double seconds_to_next_look(double run_seconds, double spent_seconds) {
  return std::max(std::clamp(run_seconds / 3, kShortestInterval, kLongestInterval),
                  (spent_seconds - kFirstLooksSeconds) / kMostCpuShare - run_seconds);
}

Sampler::Sampler(WatchedRank own)
    : own_(std::move(own)),
      started_at_(now_seconds()),
      looked_at_(started_at_),
      due_at_(started_at_ + kShortestInterval) {}

double Sampler::seconds() const { return now_seconds() - started_at_; }

double Sampler::look_if_due() {
  const double now = now_seconds();
  if (now < due_at_) return due_at_ - now;
  const double cpu_before = cpu_seconds();
  look(now - std::exchange(looked_at_, now));
  spent_seconds_ += cpu_seconds() - cpu_before;
  due_at_ = now + seconds_to_next_look(now - started_at_, spent_seconds_);
  return due_at_ - now;
}

WatchedRank& Sampler::rank_of(const Path& folder, const Texts& variables) {
  Texts of_launcher = variables;
  of_launcher.erase("ASSAY_MPI");
  const LaunchInfo launch = detect_launcher(of_launcher);
  if (own_.launch.local_size > 1 || launch.launcher == own_.launch.launcher ||
      launch.launcher == Launcher::kNone) {
    return own_;
  }
  const auto [place, is_new] = inner_.try_emplace(launch.rank);
  if (is_new) {
    const auto pid = leading_number(folder.filename().string()).value_or(0);
    place->second = {
        launch, static_cast<std::int64_t>(pid), {}, variables, words_in(folder / "cmdline")};
    // OpenMP may have bound the main thread by now, but the other threads then show the rest.
    if (const auto main = placement::snapshot_thread(folder)) place->second.cpus = main->allowed;
  }
  return place->second;
}

Sampler::Process& Sampler::process_at(const Path& folder) {
  Process& process = processes_[folder];
  // A new name comes with `exec`, and so may new variables.
  std::string name = read_text(folder / "comm");
  if (process.rank != nullptr && (name == process.name || name.empty())) return process;
  process = {std::move(name), variables_of(words_in(folder / "environ"))};
  // The variables of a program that is setuid, or that has just ended, cannot be read.
  if (process.variables.empty()) process.variables = own_.variables;
  process.rank = &rank_of(folder, process.variables);
  return process;
}

void Sampler::look(double seconds) {
  struct Seen {
    std::vector<ThreadWork> threads;
    const Process* busiest = nullptr;
    double most_seconds = -1;
  };
  std::map<WatchedRank*, Seen> by_rank;
  const std::vector<Path> folders = descendants_.find();
  const std::set<Path> living(folders.begin(), folders.end());
  std::erase_if(processes_, [&](const auto& each) { return !living.contains(each.first); });
  for (const Path& folder : folders) {
    const std::vector<ThreadWork> threads = meter_.read(folder, seconds);
    // A rank counts even if it sleeps.
    if (threads.empty() && processes_.contains(folder)) continue;
    Process& process = process_at(folder);
    if (threads.empty()) continue;
    // A program may load its libraries late, but the list is long.
    if (std::has_single_bit(++process.busy_looks))
      note_libraries(*process.rank, read_text(folder / "maps"));
    Seen& seen = by_rank[process.rank];
    append(seen.threads, threads);
    double cpu = 0;
    for (const ThreadWork& each : threads) cpu += each.times.cpu_seconds;
    if (cpu > seen.most_seconds) seen.busiest = &process;
    seen.most_seconds = std::max(seen.most_seconds, cpu);
  }
  meter_.end_round();
  for (auto& [rank, seen] : by_rank) {
    rank->work.add(seconds, working_threads(std::move(seen.threads)), seen.busiest->variables);
  }
}

std::vector<const WatchedRank*> Sampler::ranks() const {
  if (inner_.empty()) return {&own_};
  std::vector<const WatchedRank*> ranks;
  ranks.reserve(inner_.size());
  for (const auto& [number, rank] : inner_) ranks.push_back(&rank);
  return ranks;
}

}  // namespace assay::watch
