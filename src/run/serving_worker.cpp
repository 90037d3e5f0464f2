#include "run/serving_worker.hpp"

#include <poll.h>

#include "core/clock.hpp"
#include "run/watchdog.hpp"

namespace assay {

ServingWorker::ServingWorker(Child::Kind kind, Log log, std::function<void()> meanwhile)
    : name_(kind == Child::Kind::kMpi ? "MPI worker" : "link worker"),
      log_(log),
      meanwhile_(std::move(meanwhile)),
      child_(kind) {
  log_("{} {} started", name_, child_.pid());
}

Event ServingWorker::call(const Request& request, double timeout_seconds,
                          std::string_view activity) {
  const auto lose = [&](Cause cause, const std::string& what) {
    lost_.emplace(cause, fmt::format("the {} {} during {}", name_, what, activity));
    log_("{}", lost_->what());
    child_.kill();
  };
  Channel& channel = child_.channel();
  if (!lost_) channel.send(to_line(request), timeout_seconds);
  Watchdog watchdog(timeout_seconds);
  watchdog.heard(0);
  for (double polled_at = now_seconds(); !lost_;) {
    pollfd socket{channel.poll_fd(), POLLIN, 0};
    poll(&socket, 1, channel.open() ? 100 : 1);
    const bool ended = child_.has_ended();
    child_.read_output();
    channel.receive();
    if (const auto line = channel.next_line()) {
      Event reply = event_from(*line);
      if (const auto* error = std::get_if<WorkerError>(&reply)) throw RequestFailed(*error);
      return reply;
    }
    if (meanwhile_) meanwhile_();
    const double now = now_seconds();
    watchdog.passed(now - std::exchange(polled_at, now));
    if (ended) {
      lose(Cause::kWorkerDied, child_.exit_reason());
    } else if (watchdog.expired()) {
      lose(Cause::kWorkerStalled, fmt::format("hung for {:.1f} s", watchdog.silent_seconds()));
    }
  }
  throw WorkerLost(*lost_);
}

}  // namespace assay
