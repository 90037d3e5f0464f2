// Finds the processes below this one, and reads what their threads did.
#pragma once

#include <map>
#include <set>

#include "watch/work_log.hpp"

namespace assay::watch {

/// The numbers of a folder's entries, such as the processes in /proc.
std::set<std::uint64_t> numbers_in(const Path& folder);

class Descendants {
 public:
  /// Call it before the first child starts.
  Descendants() : others_(numbers_in("/proc")) {}

  /// Their folders in /proc. Only a process that is new since the last call is read.
  std::vector<Path> find();

 private:
  std::set<std::uint64_t> others_, own_;
};

/// Remembers each thread's times from one look to the next.
class ThreadMeter {
 public:
  /// The threads of that process which were not idle in the `seconds` since the last round.
  std::vector<ThreadWork> read(const Path& process, double seconds);
  /// Forgets the threads that were not read in this round.
  void end_round();

 private:
  struct Track {
    placement::ThreadTimes times;
    CpuList ran;
  };
  std::map<std::uint64_t, Track> last_, next_;
};

/// The words of a file such as `cmdline` or `environ`.
std::vector<std::string> words_in(const Path& file);

}  // namespace assay::watch
