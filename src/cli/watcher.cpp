#include "cli/watcher.hpp"

#include <unistd.h>

#include <algorithm>

#include "core/clock.hpp"
#include "model/check.hpp"
#include "model/levels.hpp"

namespace assay::cli {
namespace {

/// The files are rewritten this often while only a burn's figures change.
constexpr double kRefreshSeconds = 1;
/// Enough for a line from each device and type at once.
constexpr std::size_t kMostWaitingLines = 256;

}  // namespace

Watcher::Watcher(const Invocation& invocation, Outputs& outputs)
    : quiet_(invocation.quiet),
      outputs_(outputs),
      display_(outputs.takes_stdout() ? STDERR_FILENO : STDOUT_FILENO, invocation.plan.verbose) {
  const auto* check = task_in<CheckTask>(invocation.plan);
  if (has_job(invocation.plan, JobKind::kSustained) ||
      (check != nullptr && check->level != Level::kQuick)) {
    files_.detach();
    screen_.detach();
  }
}

Observer Watcher::observer() {
  Observer observer;
  observer.update = [this](const Report& report) { update(report); };
  if (quiet_) return observer;
  observer.progress = [this](const Progress& progress) {
    show([this, progress] { display_.progress(progress); });
  };
  observer.interval = [this](Result result, const Interval& interval) {
    result.series = {};
    show([this, result = std::move(result), interval] { display_.interval(result, interval); });
  };
  return observer;
}

void Watcher::show(Background::Task task) { screen_.offer(std::move(task), kMostWaitingLines); }

void Watcher::update(const Report& report) {
  const bool burning = std::ranges::any_of(report.results, is_sustained);
  // Each failure is shown once, as it happens, since a burn may run for days.
  for (const Finding& finding : report.findings) {
    if (quiet_ || finding.severity != Severity::kFail || (!burning && report.ranks.size() == 1))
      continue;
    if (!alarms_.insert(finding.code + " " + finding.device.value_or(finding.host)).second)
      continue;
    screen_.offer([this, finding] { display_.alarm(finding); }, SIZE_MAX);
  }
  if (has_file_error_ && alarms_.insert(file_error_).second) {
    screen_.offer([this] { display_.warn(file_error_ + ". The run goes on."); }, SIZE_MAX);
  }
  const std::pair state{report.results.size(), report.verdict};
  if (state == written_ && now_seconds() - written_at_ < kRefreshSeconds) return;
  if (!files_.offer([this, report] { write_files(report); }, 2)) return;
  written_ = state;
  written_at_ = now_seconds();
}

void Watcher::write_files(const Report& report) {
  try {
    outputs_.write(report, false);
  } catch (const OutputError& error) {
    if (has_file_error_) return;
    file_error_ = error.what();
    has_file_error_ = true;
  }
}

}  // namespace assay::cli
