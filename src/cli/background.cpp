#include "cli/background.hpp"

#include <system_error>
#include <utility>

namespace assay::cli {

void Background::detach() try {
  thread_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
} catch (const std::system_error& error) {
  throw std::system_error(error.code(),
                          "cannot start a thread; raise the limit on memory or on processes");
}

bool Background::offer(Task task, std::size_t most_waiting) {
  if (!thread_.joinable()) {
    task();
    return true;
  }
  const std::scoped_lock lock(mutex_);
  if (tasks_.size() >= most_waiting) return false;
  tasks_.push_back(std::move(task));
  offered_.notify_one();
  return true;
}

void Background::finish() { thread_ = {}; }

void Background::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (offered_.wait(lock, stop, [this] { return !tasks_.empty(); })) {
    const Task task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
    lock.lock();
  }
}

}  // namespace assay::cli
