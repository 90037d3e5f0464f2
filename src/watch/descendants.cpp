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

std::vector<ThreadWork> ThreadMeter::read(const Path& process) {
  std::vector<ThreadWork> threads;
  for (const std::uint64_t id : numbers_in(process / "task")) {
    const Path folder = process / "task" / std::to_string(id);
    Track& track = next_[id] = std::move(last_[id]);
    const placement::ThreadTimes before = track.times;
    const auto times = placement::times_of_thread(folder);
    // Most threads of a large program sleep, and this is all that they cost.
    if (times && times->cpu_seconds == before.cpu_seconds) continue;
    const auto snapshot = placement::snapshot_thread(folder);
    if (!snapshot) continue;
    track.times = times.value_or(placement::ThreadTimes{snapshot->cpu_seconds, std::nullopt});
    placement::unite(track.ran, {snapshot->cpu});
    ThreadWork& work = threads.emplace_back(
        ThreadWork{{snapshot->allowed, track.ran, snapshot->name}, track.times});
    work.times.cpu_seconds -= before.cpu_seconds;
    if (work.times.waiting_seconds)
      *work.times.waiting_seconds -= before.waiting_seconds.value_or(0);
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
