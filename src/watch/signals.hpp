// Catches the signals that are sent to this process, so that they can be passed on.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <map>
#include <vector>

#include "run/channel.hpp"

namespace assay::watch {

struct CaughtSignal {
  int number = 0;
  pid_t sender = 0;
  bool to_whole_job = false;  // the other processes of this group got it too
};

/// There can be only one at a time.
class SignalCatcher {
 public:
  SignalCatcher();
  SignalCatcher(const SignalCatcher&) = delete;
  SignalCatcher& operator=(const SignalCatcher&) = delete;
  ~SignalCatcher();

  /// Puts back the handling that this process was started with. It is safe after `fork`.
  void restore() const;
  /// From here on, `to_whole_job` is known.
  void start_witness();

  [[nodiscard]] int poll_fd() const { return pipe_.first.poll_fd(); }
  /// Those that have arrived.
  std::vector<CaughtSignal> take();

 private:
  void end_witness();

  std::pair<Channel, Channel> pipe_;
  std::map<int, struct sigaction> before_;
  pid_t witness_ = 0;
  Channel witness_input_;
};

}  // namespace assay::watch
