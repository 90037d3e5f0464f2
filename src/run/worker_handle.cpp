#include "run/worker_handle.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "core/clock.hpp"
#include "core/text.hpp"
#include "model/check.hpp"
#include "model/names.hpp"
#include "model/pytorch.hpp"
#include "model/result.hpp"
#include "run/library_failures.hpp"

namespace assay {
namespace {

/// A scheduler ends a job by signalling its processes one after another. A worker that got its
/// signal first has not died under load.
constexpr double kSignalGraceSeconds = 1;

}  // namespace

WorkerHandle::WorkerHandle(Assignment assignment, double timeout_seconds)
    : assignment_(std::move(assignment)),
      log_{assignment_.plan.verbose},
      device_(assignment_.target.device.id),
      watchdog_(timeout_seconds) {
  start();
}

void WorkerHandle::start() {
  try {
    child_.emplace().channel().send(to_line(Request{assignment_}));
    name_ = fmt::format("worker {}", child_->pid());
    log_("{} started: {} with {}", name_,
         assignment_.discover ? "list devices" : "measure " + device_, assignment_.target.plugin);
  } catch (const std::system_error& error) {
    log_("{}", error.what());
    outcome_.error = WorkerError{error.what()};
    state_ = State::kGone;
  }
}

std::vector<int> WorkerHandle::fds() {
  if (!active()) return {};
  return {child_->channel().poll_fd(), child_->output_fd()};
}

bool WorkerHandle::poll(double seconds, const Observer& observer) {
  if (!active()) return false;
  if (!waiting()) watchdog_.passed(seconds);
  const bool ended = child_->has_ended();  // asked first, so that its last output is read below
  child_->read_output();
  const bool changed = read_events(observer);
  if (!active()) return true;
  if (ended) {
    dead_seconds_ += std::min(seconds, 0.25);
    if (stopping_) {
      kill();
    } else if (child_->ran_out_of_memory()) {
      lose(Cause::kNotMeasured,
           "was killed by the kernel for lack of memory. Free some memory, raise the job's memory "
           "limit, or ask for less");
    } else if (!child_->was_terminated() || dead_seconds_ > kSignalGraceSeconds) {
      lose(Cause::kWorkerDied, child_->exit_reason());
    }
  } else if (watchdog_.expired()) {
    lose(Cause::kWorkerStalled,
         fmt::format("did not respond for {:.1f} s and was killed", watchdog_.silent_seconds()));
  }
  return changed || !active();
}

bool WorkerHandle::read_events(const Observer& observer) {
  bool changed = false;
  child_->channel().receive();
  while (active()) {
    const auto line = child_->channel().next_line();
    if (!line) break;
    Event event;
    try {
      event = event_from(*line);
    } catch (const std::exception& error) {
      lose(Cause::kWorkerDied,
           fmt::format("sent an invalid message ({}) and was killed", error.what()));
      break;
    }
    watchdog_.heard();
    changed |= handle(std::move(event), observer);
  }
  return changed;
}

bool WorkerHandle::handle(Event event, const Observer& observer) {
  if (const auto* busy = std::get_if<Busy>(&event)) {
    watchdog_.heard(busy->busy_seconds);
  } else if (auto* error = std::get_if<WorkerError>(&event)) {
    log_("{} failed: {}", name_, error->reason);
    outcome_.error = std::move(*error);
  } else if (auto* inventory = std::get_if<Inventory>(&event)) {
    for (const Target& each : inventory->targets) log_("{} found {}", name_, each.device.id);
    outcome_.inventory = std::move(*inventory);
  } else if (auto* placed = std::get_if<ThreadsPlaced>(&event)) {
    outcome_.threads = std::move(placed->threads);
  } else if (auto* used = std::get_if<EngineUsed>(&event)) {
    engine_ = std::move(used->engine);
  } else if (auto* began = std::get_if<Began>(&event)) {
    for (const Result& each : began->results) log_("{} began {}", name_, title_of(each));
    began_at_ = now_seconds();
    if (began->index == assignment_.first_case) first_began_at_ = began_at_;
    // PyTorch also holds the data.
    engine_ = contains(assignment_.target.device.engines, kTorch) ? kTorch : "";
    current_ = std::move(*began);
    current_has_results_ = false;
    advanced_ = {};
    if (const auto now = progress(); now && observer.progress) observer.progress(*now);
  } else if (auto* updated = std::get_if<Updated>(&event); updated != nullptr && current_) {
    current_->results = std::move(updated->results);
    current_has_results_ = true;
    if (updated->finished) {
      for (const Result& each : current_->results)
        log_("{} finished {}: {}", name_, title_of(each), name_of(each.status));
      outcome_.results = outcome().results;
      current_.reset();
      turn_ = false;
    }
    return true;
  } else if (auto* advanced = std::get_if<Advanced>(&event)) {
    advanced_ = std::move(*advanced);
  } else if (const auto* closed = std::get_if<Closed>(&event)) {
    if (observer.interval && current_ && closed->index < current_->results.size()) {
      observer.interval(current_->results[closed->index], closed->interval);
    }
  } else if (const auto* paused = std::get_if<Paused>(&event)) {
    log_("{} {}", name_, paused->done ? "is done" : "waits for other workers");
    state_ = State::kWaiting;
    turn_ = paused->for_turn;
    outcome_.complete = paused->done && !outcome_.error;
    if (paused->done) kill();
  }
  return false;
}

void WorkerHandle::lose(Cause cause, const std::string& what) {
  log_("{} {}", name_, what);
  const std::string reason = "its worker " + what;
  // Libraries abort or spin where they cannot reserve memory, which is not the device's fault.
  if (assignment_.host.address_limit_bytes) cause = Cause::kNotMeasured;
  if (current_ && !stopping_ && cause != Cause::kNotMeasured &&
      is_library_failure(assignment_, engine_, child_->signal(), what))
    return go_on_without_library(reason);
  if (current_) {
    const Status status = cause == Cause::kNotMeasured ? Status::kError : Status::kFail;
    for (Result& result : current_->results) {
      if (result.status != Status::kUnsupported) reject(result, status, cause, reason);
    }
    current_has_results_ = true;
  } else {
    outcome_.error = WorkerError{reason};
    outcome_.crashed = child_->has_ended();
  }
  kill();
}

void WorkerHandle::go_on_without_library(const std::string& reason) {
  const std::string engine = std::exchange(engine_, {});
  const Plan& plan = assignment_.plan;
  std::vector<Result>& results = current_->results;
  const bool under_way = current_has_results_;
  const bool alone = plan.engine == engine || assignment_.target.device.engines.size() == 1;
  const std::string file = engine == "blas" && plan.blas ? " with " + *plan.blas : "";
  if (!contains(assignment_.failed_engines, engine)) {
    outcome_.failed_libraries.push_back(
        {"", engine, fmt::format("in {} on {}{}, {}", title_of(results[0]), device_, file, reason),
         assignment_.essential && (alone || under_way), Cause::kLibraryFailed});
    assignment_.failed_engines.push_back(engine);
  }
  // A case that chooses its engine starts again. A burn that is under way cannot.
  const bool again = !under_way && results[0].engine != engine;
  if (!again) {
    for (Result& result : results) {
      if (result.status != Status::kUnsupported)
        reject(result, Status::kError, Cause::kLibraryFailed, reason);
    }
    append(outcome_.results, results);
  }
  if (under_way) {
    current_.reset();
    return kill();
  }
  assignment_.first_case = current_->index + (again ? 0 : 1);
  assignment_.first_case_began = again;
  current_.reset();
  turn_ = false;
  state_ = State::kWorking;
  watchdog_.heard(Watchdog::kStartSeconds);
  start();
}

void WorkerHandle::send(const Go& go) {
  if (!active()) return;
  log_("{} is asked to {}", name_, go.stop ? "stop" : "continue");
  state_ = State::kWorking;
  child_->channel().send(to_line(Request{go}));
}

void WorkerHandle::stop() {
  stopping_ = true;
  // Only a case that has sent results has anything to add by finishing its step.
  if (current_ && current_has_results_) {
    send({true});
  } else {
    kill();
  }
}

void WorkerHandle::kill() {
  if (active() && !outcome_.complete && !child_->has_ended()) log_("killing {}", name_);
  if (child_) child_->kill();
  state_ = State::kGone;
}

std::optional<Progress> WorkerHandle::progress() const {
  if (!active() || !current_ || current_->results.empty()) return std::nullopt;
  const Result& result = current_->results[0];
  Progress progress{device_, title_of(result), current_->index, current_->total};
  if ((assignment_.plan.engine == "all" || result.engine == kTorch) &&
      check_of(result).plot == Plot::kByMatrixSize)
    progress.activity += " by " + result.engine;
  if (is_sustained(result)) {
    if (const auto duration = number_in(result.params, "duration_seconds")) {
      progress.seconds_left = *duration - metric_of(result, Metric::kElapsedSeconds).value_or(0);
    }
    return progress;
  }
  // The guesses are scaled by how they have held so far.
  const double pace = (began_at_ - first_began_at_ + 2) / (current_->expected_before + 2);
  const double own =
      advanced_.seconds_left.value_or(pace * current_->expected_own - (now_seconds() - began_at_));
  progress.seconds_left =
      std::max(1.0, own + pace * (current_->expected_after - current_->expected_own));
  progress.stage = advanced_.stage;
  return progress;
}

Outcome WorkerHandle::outcome() const {
  Outcome outcome = outcome_;
  if (current_ && current_has_results_) {
    outcome.results.insert(outcome.results.end(), current_->results.begin(),
                           current_->results.end());
  }
  return outcome;
}

}  // namespace assay
