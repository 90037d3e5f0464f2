#include "placement/threads.hpp"

#include <unistd.h>

#include "core/clock.hpp"
#include "core/text.hpp"
#include "host/topology.hpp"
#include "placement/cpus.hpp"

namespace assay::placement {
namespace {

/// In /proc/PID/stat, counted from the field after the name.
constexpr std::size_t kUserTimeField = 11, kSystemTimeField = 12, kProcessorField = 36;

CpuList allowed_in(const std::string& status) {
  constexpr std::string_view kKey = "Cpus_allowed_list:";
  for (const std::string& line : split(status, '\n')) {
    if (line.starts_with(kKey)) return cpus_in(std::string(trim(line.substr(kKey.size()))));
  }
  return {};
}

}  // namespace

std::optional<ThreadTimes> times_of_thread(const Path& folder) {
  const std::vector<std::string> times = split(read_text(folder / "schedstat"), ' ');
  if (times.size() < 2) return std::nullopt;
  const auto seconds = [&](std::size_t field) {
    return 1e-9 * static_cast<double>(leading_number(times[field]).value_or(0));
  };
  return ThreadTimes{seconds(0), seconds(1)};
}

std::optional<ThreadSnapshot> snapshot_thread(const Path& folder) {
  const std::string stat = read_text(folder / "stat");
  const std::size_t name_start = stat.find('(') + 1;
  const std::size_t name_end = stat.rfind(") ");  // a name may hold spaces and brackets
  if (name_end == std::string::npos || name_end < name_start) return std::nullopt;
  const std::vector<std::string> fields = split(stat.substr(name_end + 2), ' ');
  if (fields.size() <= kProcessorField) return std::nullopt;
  const auto number = [&](std::size_t field) { return leading_number(fields[field]).value_or(0); };
  return ThreadSnapshot{allowed_in(read_text(folder / "status")),
                        static_cast<int>(number(kProcessorField)),
                        times_of_thread(folder).value_or(ThreadTimes{}).waiting_seconds.value_or(0),
                        static_cast<double>(number(kUserTimeField) + number(kSystemTimeField)) /
                            static_cast<double>(sysconf(_SC_CLK_TCK)),
                        stat.substr(name_start, name_end - name_start)};
}

ThreadSnapshots snapshot_threads(const Path& root) {
  ThreadSnapshots snapshots;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(root / "proc/self/task", ignored)) {
    const auto id = leading_number(entry.path().filename().string());
    const auto snapshot = snapshot_thread(entry.path());
    if (id && snapshot && snapshot->name != kHelperThreadName) snapshots[*id] = *snapshot;
  }
  return snapshots;
}

double cpu_seconds_of(const ThreadSnapshots& snapshots) {
  double seconds = snapshots.empty() ? cpu_seconds() : 0;
  for (const auto& [id, snapshot] : snapshots) {
    // Linux's clock of one thread, as pthread_getcpuclockid makes it.
    const auto clock = static_cast<clockid_t>(~id << 3 | 6);
    timespec time{};
    clock_gettime(clock, &time);
    seconds += static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
  }
  return seconds;
}

Texts threading_runtimes(const Path& root) {
  const std::string maps = read_text(root / "proc/self/maps");
  std::vector<std::string> found;
  for (const auto& [file, title] : {std::pair("/libgomp", "GNU libgomp"),
                                    {"/libomp", "LLVM libomp"},
                                    {"/libiomp5", "Intel libiomp5"}}) {
    if (maps.find(file) != std::string::npos) found.emplace_back(title);
  }
  return found.empty() ? Texts{} : Texts{{"OpenMP", join(found, " and ")}};
}

void ThreadLog::add(const ThreadSnapshots& snapshots) {
  for (const auto& [id, snapshot] : snapshots) {
    Track& track = tracks_.try_emplace(id, Track{{}, snapshot.waiting_seconds}).first->second;
    track.thread.allowed = snapshot.allowed;
    unite(track.thread.ran, {snapshot.cpu});
    track.last_waiting_seconds = snapshot.waiting_seconds;
  }
}

std::vector<Thread> ThreadLog::threads() const {
  std::vector<Thread> threads;
  threads.reserve(tracks_.size());
  for (const auto& [id, track] : tracks_) threads.push_back(track.thread);
  return threads;
}

double ThreadLog::waiting_seconds() const {
  double seconds = 0;
  for (const auto& [id, track] : tracks_) {
    seconds += track.last_waiting_seconds - track.first_waiting_seconds;
  }
  return seconds;
}

}  // namespace assay::placement
