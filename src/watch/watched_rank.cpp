#include "watch/watched_rank.hpp"

#include <algorithm>

#include "placement/cpus.hpp"
#include "placement/setup.hpp"

namespace assay::watch {
namespace {

/// Of several variables, the one whose count the program has is the one that it read.
void record_count(Rank& rank, const Phase& phase) {
  const auto threads = static_cast<std::uint32_t>(phase.threads.size());
  for (const char* name : placement::kCountVariables) {
    if (rank.threads_asked == threads || placement::count_in(rank, name) != threads) continue;
    rank.threads_asked = threads;
    rank.threads_from = name;
  }
  // Some libraries start no more threads than there are CPUs, whatever a variable says.
  const std::uint32_t asked = placement::threads_to_start(rank);
  rank.program->own_count |= threads != asked && (threads > asked || threads != rank.cpus.size());
  rank.threads_used = threads;
}

}  // namespace

void note_libraries(WatchedRank& rank, std::string_view maps) {
  const auto has_any = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::any_of(names, [&](auto name) { return maps.find(name) != maps.npos; });
  };
  rank.threaded |= has_any({"/libgomp", "/libomp.", "/libomp-", "/libiomp5", "/libnvomp",
                            "openblas", "/libmkl_", "/libblis"});
  rank.uses_gpu |= has_any({" /dev/nvidia", " /dev/kfd"});
}

Rank describe_rank(const WatchedRank& watched, const Host& host, double seconds) {
  const std::optional<Phase> phase = watched.work.main_phase();
  const Texts& variables = phase ? phase->variables : watched.variables;
  Rank rank{watched.launch.rank, host.name, watched.pid, watched.cpus};
  if (phase) rank.threads = phase->threads;
  for (const Thread& thread : rank.threads) placement::unite(rank.cpus, thread.allowed);
  for (const NumaNode& node : host.numa_nodes) {
    if (CpuList cpus = placement::common(node.cpus, rank.cpus); !cpus.empty())
      rank.numa[std::to_string(node.id)] = std::move(cpus);
  }
  placement::describe_threading(rank, {}, variables);
  rank.program = {.seconds = seconds, .threaded = watched.threaded, .uses_gpu = watched.uses_gpu};
  if (!phase) {
    rank.threads_used = 0;
    return rank;
  }
  Program& program = *rank.program;
  program.busy_seconds = phase->seconds;
  program.cpu_over_wall = phase->cpu_seconds / phase->seconds;
  if (phase->waiting_seconds) program.waiting_over_wall = *phase->waiting_seconds / phase->seconds;
  // A script that sets a variable overrules the one of any launch command.
  program.own_count = placement::counts_in(variables) != placement::counts_in(watched.variables);
  record_count(rank, *phase);
  const Texts binding = placement::binding_in(variables);
  const auto is_moved = [&](const Thread& thread) { return thread.allowed != watched.cpus; };
  program.own_binding = binding != placement::binding_in(watched.variables) ||
                        (binding.empty() && std::ranges::any_of(rank.threads, is_moved));
  return rank;
}

}  // namespace assay::watch
