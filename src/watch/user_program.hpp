// The user's program, which must not notice that it is a child of this one.
#pragma once

#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include "watch/signals.hpp"

namespace assay::watch {

class StartError : public std::system_error {
 public:
  using std::system_error::system_error;
  /// As a shell's: 127 if there is no such program, and otherwise 126.
  [[nodiscard]] int exit_code() const {
    return code() == std::errc::no_such_file_or_directory ? 127 : 126;
  }
};

class UserProgram {
 public:
  /// It gets this process's descriptors, variables, limits and handling of signals. Throws
  /// StartError.
  explicit UserProgram(std::vector<std::string> words);

  [[nodiscard]] pid_t pid() const { return pid_; }
  /// Readable when there is something for `update`.
  [[nodiscard]] int poll_fd() const { return signals_.poll_fd(); }
  /// Passes signals on, stops when the program has, and notices its end.
  void update();

  /// As `waitpid` gives it, once the program has ended.
  [[nodiscard]] const std::optional<int>& status() const { return status_; }
  /// Whether a signal has asked the job to end.
  [[nodiscard]] bool interrupted() const { return interrupted_; }

 private:
  SignalCatcher signals_;
  pid_t pid_ = 0;
  std::optional<int> status_;
  bool interrupted_ = false, stop_asked_ = false, stopped_ = false;
};

/// Returns the exit code in that status, or ends this process with the signal in it.
int end_like(int status);

}  // namespace assay::watch
