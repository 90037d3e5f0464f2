#include "health/kernel_log.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <system_error>

#include "core/format.hpp"
#include "core/text.hpp"
#include "health/fault_log.hpp"
#include "health/scan.hpp"

namespace assay::health {
namespace {

constexpr const char* kLogSource = "kernel log";

[[noreturn]] void throw_errno() { throw PlanError(std::generic_category().message(errno)); }

/// Gives the lines of a file, or the records of /dev/kmsg.
class LineReader {
 public:
  LineReader(const std::string& path, int flags)
      : fd_(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC | flags)) {
    if (fd_ < 0) throw_errno();
  }
  LineReader(const LineReader&) = delete;
  LineReader& operator=(const LineReader&) = delete;
  ~LineReader() { close(fd_); }

  template <class Use>
  void for_each_line(const Use& use) {
    std::string text;
    for (bool more = true; more;) {
      more = append_block(text);
      const std::size_t whole = more ? text.rfind('\n') + 1 : text.size();
      for (std::string_view rest(text.data(), whole); !rest.empty();) {
        const std::string_view line = rest.substr(0, rest.find('\n'));
        rest.remove_prefix(std::min(rest.size(), line.size() + 1));
        require_short(line.size());
        if (!line.empty()) use(parse_log_line(plain(line)));
      }
      text.erase(0, whole);
      require_short(text.size());
    }
  }

 private:
  static void require_short(std::size_t line_bytes) {
    if (line_bytes > kLongestLogLine)
      throw PlanError("it has a line longer than the limit of " + format_bytes(kLongestLogLine));
  }

  /// Returns false at the end.
  bool append_block(std::string& text) {
    ssize_t count = 0;
    // EPIPE says that the kernel has overwritten the next record, and goes on with the oldest.
    while ((count = read(fd_, block_.data(), block_.size())) < 0 && errno == EPIPE) {
    }
    if (count < 0 && errno != EAGAIN) throw_errno();
    if (count <= 0) return false;
    auto end = block_.begin() + count;
    const std::string_view bytes(block_.data(), static_cast<std::size_t>(count));
    // A crash leaves zero bytes in a log. Without them, the ASCII of a UTF-16 file reads too.
    if (bytes.find('\0') != std::string_view::npos) {
      zeros_ += static_cast<std::size_t>(count);
      end = std::remove(block_.begin(), end, '\0');
      if (end != block_.begin()) zeros_ = 0;
      require_short(zeros_);
    }
    if (has(bytes, "\r")) std::replace(block_.begin(), end, '\r', '\n');
    text.append(block_.begin(), end);
    return true;
  }

  std::string_view plain(std::string_view line) {
    for (const char* mark : {"\xEF\xBB\xBF", "\xFF\xFE", "\xFE\xFF"}) take(line, mark);
    if (!has(line, "\x1b") && !has(line, "\xC2")) return trim(line);
    plain_ = line;
    remove_formatting(plain_);
    return trim(plain_);
  }

  int fd_;
  std::string block_ = std::string(64 * kKiB, '\0');
  std::string plain_;
  std::size_t zeros_ = 0;  // in a row
};

double uptime_seconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

}  // namespace

void read_saved_log(const std::string& path, std::optional<double> since_seconds, Health& health) {
  FaultLog log;
  // Without O_NONBLOCK, /dev/kmsg would never end.
  LineReader(path, path == "/dev/kmsg" ? O_NONBLOCK : 0).for_each_line([&](const LogLine& line) {
    log.add(line);
  });
  if (!log.recognised()) {
    throw PlanError(
        "it has no kernel message. Give the uncompressed output of dmesg, dmesg -T or journalctl "
        "-k, a syslog file, or a copy of /dev/kmsg");
  }
  const auto end = log.end_seconds();
  if (since_seconds && !end)
    throw PlanError("--since needs times, but none of its times can be read");
  append(health.faults,
         log.faults(since_seconds ? std::optional(*end - *since_seconds) : std::nullopt));
  health.sources.emplace_back(kLogSource);
}

std::uint64_t read_kmsg(const Path& root, std::optional<double> since_seconds, std::uint64_t first,
                        Health& health) {
  const Path file = root / "dev/kmsg";
  std::error_code ignored;
  const bool live = std::filesystem::is_character_file(file, ignored);
  FaultLog log;
  std::uint64_t next = first;
  std::optional<double> gap_end;  // the time of the first record after those that are gone
  try {
    // Some containers link it to the console.
    if (live && std::filesystem::canonical(file, ignored).filename() != "kmsg")
      throw PlanError("it is a link to another device");
    LineReader(file, O_NONBLOCK | O_NOCTTY).for_each_line([&](const LogLine& line) {
      if (!line.record || *line.record < first) return;
      if (live && *line.record > next) gap_end = seconds_of(line.stamp);
      next = *line.record + 1;
      log.add(line);
    });
    if (next == 0) throw PlanError("it is empty");
    health.sources.emplace_back(kLogSource);
  } catch (const PlanError& error) {
    health.unread.push_back({kLogSource, fmt::format("{}: {}", file.string(), error.what())});
  }
  const double now = live ? uptime_seconds() : log.end_seconds().value_or(0);
  const auto from = since_seconds ? std::optional(now - *since_seconds) : std::nullopt;
  const auto boot = static_cast<double>(std::time(nullptr)) - now;
  append(health.faults, log.faults(from, live ? std::optional(boot) : std::nullopt));
  if (gap_end > from) {
    health.unread.push_back({"older kernel messages",
                             fmt::format("the kernel has overwritten those of more than {} ago",
                                         format_clock(std::max(0.0, now - *gap_end)))});
  }
  return next;
}

}  // namespace assay::health
