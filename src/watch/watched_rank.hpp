// Turns what was seen of one rank's processes into its part of the report.
#pragma once

#include "host/launcher.hpp"
#include "watch/work_log.hpp"

namespace assay::watch {

struct WatchedRank {
  LaunchInfo launch;
  std::int64_t pid = 0;
  // As the launcher started it:
  CpuList cpus;
  Texts variables;
  std::vector<std::string> command;
  WorkLog work{};
  bool threaded = false, uses_gpu = false;
};

/// Notes what a process has loaded, from the text of its `maps` in /proc.
void note_libraries(WatchedRank& rank, std::string_view maps);

Rank describe_rank(const WatchedRank& watched, const Host& host, double seconds);

}  // namespace assay::watch
