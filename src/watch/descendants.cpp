#include "watch/descendants.hpp"

#include <dirent.h>
#include <unistd.h>

#include <memory>
#include <sstream>
#include <utility>

#include "placement/cpus.hpp"

namespace assay::watch {
namespace {

std::uint64_t parent_of(std::uint64_t pid) {
  // PID (NAME) STATE PARENT ...
  const std::string stat = read_text(Path("/proc") / std::to_string(pid) / "stat");
  const std::size_t name_end = stat.rfind(") ");
  if (name_end == std::string::npos) return 0;
  return leading_number(std::string_view(stat).substr(name_end + 3)).value_or(0);
}

/// A kernel without the scheduler's statistics has only the CPU time, in clock ticks.
std::optional<placement::ThreadTimes> total_times(const Path& thread) {
  if (const auto times = placement::times_of_thread(thread)) return times;
  const auto snapshot = placement::snapshot_thread(thread);
  if (!snapshot) return std::nullopt;
  return placement::ThreadTimes{snapshot->cpu_seconds, std::nullopt};
}

placement::ThreadTimes since(const placement::ThreadTimes& before, placement::ThreadTimes now) {
  now.cpu_seconds -= before.cpu_seconds;
  if (now.waiting_seconds) *now.waiting_seconds -= before.waiting_seconds.value_or(0);
  return now;
}

}  // namespace

std::set<std::uint64_t> numbers_in(const Path& folder) {
  std::set<std::uint64_t> numbers;
  const std::unique_ptr<DIR, int (*)(DIR*)> entries(opendir(folder.c_str()), closedir);
  while (const dirent* entry = entries ? readdir(entries.get()) : nullptr) {
    if (const auto number = leading_number(static_cast<const char*>(entry->d_name)))
      numbers.insert(numbers.end(), *number);
  }
  return numbers;
}

std::vector<Path> Descendants::find() {
  std::set<std::uint64_t> others = numbers_in("/proc");
  std::erase_if(own_, [&](std::uint64_t pid) { return others.erase(pid) == 0; });
  std::map<std::uint64_t, std::uint64_t> parents;
  for (const std::uint64_t pid : others) {
    if (!others_.contains(pid)) parents[pid] = parent_of(pid);
  }
  // Numbers wrap around, so a child may come before its parent.
  const auto adopt = [&](const auto& each) {
    const auto& [pid, parent] = each;
    if (parent != static_cast<std::uint64_t>(getpid()) && !own_.contains(parent)) return false;
    own_.insert(others.extract(pid));
    return true;
  };
  while (std::erase_if(parents, adopt) > 0) continue;
  others_ = std::move(others);
  std::vector<Path> folders;
  folders.reserve(own_.size());
  for (const std::uint64_t pid : own_) folders.push_back(Path("/proc") / std::to_string(pid));
  return folders;
}

std::vector<ThreadWork> ThreadMeter::read(const Path& process, double seconds) {
  std::vector<ThreadWork> threads;
  const std::string tasks = process.string() + "/task/";
  for (const std::uint64_t id : numbers_in(tasks)) {
    const Path folder = tasks + std::to_string(id);
    Track& track = next_[id] = std::move(last_[id]);
    const auto times = total_times(folder);
    if (!times) continue;
    const placement::ThreadTimes work = since(std::exchange(track.times, *times), *times);
    // Most threads of a large program sleep, and one small file is all that they cost.
    const auto snapshot =
        is_idle(work, seconds) ? std::nullopt : placement::snapshot_thread(folder);
    if (!snapshot) continue;
    placement::unite(track.ran, {snapshot->cpu});
    threads.push_back({{snapshot->allowed, track.ran, snapshot->name}, work});
  }
  return threads;
}

void ThreadMeter::end_round() { last_ = std::exchange(next_, {}); }

std::vector<std::string> words_in(const Path& file) {
  std::vector<std::string> words;
  std::istringstream text(read_text(file));
  for (std::string word; std::getline(text, word, '\0');) words.push_back(word);
  return words;
}

}  // namespace assay::watch
