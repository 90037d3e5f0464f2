#include "run/health_worker.hpp"

#include <fmt/format.h>
#include <poll.h>

#include <system_error>

#include "core/clock.hpp"
#include "run/watchdog.hpp"

namespace assay {

Health HealthWorker::read(const Observer& observer) {
  latest_ = {.next_source = "the machine's health", .next_record = query_.next_record};
  std::optional<Unread> failure;
  try {
    // A scheduler's signal to end the job reaches the worker too.
    if (!child_ || child_->has_ended()) child_.emplace();
    log_("worker {} started: read the machine's health", child_->pid());
    child_->channel().send(to_line(Request{query_}));
    failure = wait(observer);
  } catch (const std::exception& error) {
    failure = Unread{latest_.next_source, error.what()};
  }
  if (failure) latest_.health.unread.push_back(*failure);
  if (failure || !latest_.watches_gpus) child_.reset();
  query_.next_record = latest_.next_record;
  query_.since_seconds.reset();
  return latest_.health;
}

std::optional<Unread> HealthWorker::wait(const Observer& observer) {
  // Being stopped is how many burns end, and their last reading should still be taken.
  constexpr double kStopGraceSeconds = 0.7;
  constexpr int kPollMilliseconds = 100;
  Watchdog watchdog(timeout_seconds_);
  std::optional<double> stopped_at;
  for (double polled_at = now_seconds();;) {
    pollfd channel{child_->channel().poll_fd(), POLLIN, 0};
    poll(&channel, 1, kPollMilliseconds);
    const double now = now_seconds();
    watchdog.passed(now - std::exchange(polled_at, now));
    const bool ended = child_->has_ended();
    child_->read_output();
    child_->channel().receive();
    while (const auto line = child_->channel().next_line()) {
      Event event = event_from(*line);
      if (const auto* error = std::get_if<WorkerError>(&event))
        return Unread{latest_.next_source, error->reason, Cause::kNotMeasured};
      latest_ = std::get<HealthUpdate>(std::move(event));
      if (finished()) return std::nullopt;
      log_("worker {} reads {}", child_->pid(), latest_.next_source);
      watchdog.heard();
    }
    if (!stopped_at && observer.stop_requested && observer.stop_requested()) stopped_at = now;
    if ((stopped_at && now - *stopped_at > kStopGraceSeconds) ||
        (ended && child_->was_terminated()))
      return Unread{latest_.next_source, "the run was stopped first"};
    if (ended)
      return Unread{latest_.next_source, "its worker " + child_->exit_reason(), Cause::kWorkerDied};
    if (watchdog.expired()) {
      return Unread{latest_.next_source,
                    fmt::format("its worker did not respond for {:.1f} s and was killed",
                                watchdog.silent_seconds()),
                    Cause::kWorkerStalled};
    }
  }
}

}  // namespace assay
