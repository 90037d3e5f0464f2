// Work that may block for any time, such as a write to a paused terminal or a hung file server.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace assay::cli {

/// Runs tasks in order: at once until `detach` is called, and on a thread of its own after that.
class Background {
 public:
  using Task = std::function<void()>;

  Background() = default;
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;
  ~Background() { finish(); }

  void detach();
  /// The task is dropped if `most_waiting` others have not begun yet. Returns whether it was taken.
  bool offer(Task task, std::size_t most_waiting);
  /// Waits for all tasks.
  void finish();

 private:
  void work(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any offered_;
  std::deque<Task> tasks_;
  std::jthread thread_;
};

}  // namespace assay::cli
