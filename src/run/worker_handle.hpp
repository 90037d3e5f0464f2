// One worker, as its supervisor keeps track of it.
#pragma once

#include <assay/assay.hpp>
#include <optional>
#include <string>
#include <vector>

#include "core/log.hpp"
#include "run/child.hpp"
#include "run/protocol.hpp"
#include "run/watchdog.hpp"

namespace assay {

/// Everything that a worker has reported.
struct Outcome {
  std::vector<Result> results;
  std::optional<Inventory> inventory;
  std::optional<WorkerError> error;  // also where the worker was lost outside a measurement
  bool complete = false;
  std::vector<Thread> threads;
  std::vector<Problem> failed_libraries;  // each ended a worker, and another went on without it
  bool crashed = false;                   // outside a measurement
};

class WorkerHandle {
 public:
  WorkerHandle(Assignment assignment, double timeout_seconds);

  /// Reads the worker's events, and detects a crash or a hang. `seconds` have passed since the last
  /// call. Returns whether the outcome changed.
  bool poll(double seconds, const Observer& observer);
  void send(const Go& go);
  /// The run is being stopped: a worker's end is no failure from here on.
  void stop();
  /// Ends the worker, and keeps what it has reported.
  void kill();

  [[nodiscard]] bool active() const { return state_ != State::kGone; }
  [[nodiscard]] bool waiting() const { return state_ == State::kWaiting; }
  [[nodiscard]] bool wants_turn() const { return waiting() && turn_; }
  [[nodiscard]] bool has_turn() const { return state_ == State::kWorking && turn_; }
  [[nodiscard]] std::vector<int> fds();
  [[nodiscard]] std::optional<Progress> progress() const;
  [[nodiscard]] Outcome outcome() const;

 private:
  enum class State { kWorking, kWaiting, kGone };

  void start();
  bool read_events(const Observer& observer);
  bool handle(Event event, const Observer& observer);
  void lose(Cause cause, const std::string& what);
  void go_on_without_library(const std::string& reason);

  Assignment assignment_;
  Log log_;
  std::string name_;  // in the log
  std::string device_;
  std::string engine_;  // that the worker is using, if it has said so
  std::optional<Child> child_;
  Watchdog watchdog_;
  State state_ = State::kWorking;
  bool stopping_ = false;
  bool turn_ = false;  // it waits for a turn alone, or is taking one
  Outcome outcome_;
  std::optional<Began> current_;
  Advanced advanced_;  // in the current case
  bool current_has_results_ = false;
  double first_began_at_ = 0, began_at_ = 0;
  double dead_seconds_ = 0;
};

}  // namespace assay
