// A worker process, seen from outside.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>

#include "run/channel.hpp"

namespace assay {

class Child {
 public:
  /// Only an MPI worker belongs to the launcher's job. Its output goes to standard error.
  enum class Kind { kDevice, kMpi };

  /// Spawns the worker. It is never forked: a process that has touched a driver cannot be.
  explicit Child(Kind kind = Kind::kDevice);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  Channel& channel() { return channel_; }
  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] int output_fd() const { return output_.poll_fd(); }
  /// Keeps the end of what the child has printed.
  void read_output();

  /// Does not wait.
  bool has_ended();
  void kill() const;
  /// Such as "was killed by signal 9 (Killed)", with the last that it printed.
  [[nodiscard]] std::string exit_reason() const;
  /// 0 if it exited, and absent while it runs.
  [[nodiscard]] std::optional<int> signal() const;
  /// Whether it ended by a signal that is also sent to whole jobs.
  [[nodiscard]] bool was_terminated() const;
  /// Whether the kernel killed it for lack of memory.
  [[nodiscard]] bool ran_out_of_memory() const;

 private:
  pid_t pid_ = 0;
  std::uint64_t earlier_oom_kills_;
  std::optional<int> status_;
  Channel channel_, output_;
  std::string last_output_;
};

}  // namespace assay
