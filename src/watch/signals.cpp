// A terminal, mpirun and Slurm signal every process of a job, and `kill` signals only one. A signal
// does not say which it was, and a program that gets one twice may quit without its checkpoint. So
// a witness waits beside this process with all signals blocked: those that are pending for it were
// sent to the whole job. It is `cat`, because `pkill assay` would signal a copy of this process
// too.
#include "watch/signals.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <thread>

#include "core/text.hpp"
#include "host/files.hpp"

namespace assay::watch {
namespace {

/// These are about this process's own faults.
constexpr std::array kNotCaught{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
/// Slurm signals the processes of a job one after another.
constexpr std::chrono::milliseconds kWitnessDelay{20};

std::atomic<int> signal_pipe = -1;

void on_signal(int number, siginfo_t* info, void* /*context*/) {
  const int error = errno;
  const CaughtSignal caught{number, info->si_pid};
  send(signal_pipe, &caught, sizeof caught, MSG_DONTWAIT | MSG_NOSIGNAL);
  errno = error;
}

/// Bit n - 1 is signal n.
std::uint64_t signals_pending_for(pid_t pid) {
  constexpr std::string_view kKey = "ShdPnd:\t";
  const std::string status = read_text(Path("/proc") / std::to_string(pid) / "status");
  std::uint64_t pending = 0;
  if (const std::size_t at = status.find(kKey); at != std::string::npos)
    std::from_chars(status.data() + at + kKey.size(), status.data() + status.size(), pending, 16);
  return pending;
}

}  // namespace

SignalCatcher::SignalCatcher() : pipe_(channel_pair()) {
  signal_pipe = pipe_.second.poll_fd();
  struct sigaction action {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction before {};
    if (!contains(kNotCaught, number) && sigaction(number, &action, &before) == 0)
      before_[number] = before;
  }
}

SignalCatcher::~SignalCatcher() {
  end_witness();
  restore();
}

void SignalCatcher::restore() const {
  for (const auto& [number, before] : before_) sigaction(number, &before, nullptr);
}

void SignalCatcher::start_witness() {
  end_witness();
  auto [input, its_input] = channel_pair();
  witness_input_ = std::move(input);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, its_input.poll_fd(), 0);
  posix_spawn_file_actions_addopen(&actions, 1, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, 1, 2);
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  std::string name = "cat";
  const std::array<char*, 2> words{name.data(), nullptr};
  // Without a witness, every signal is passed on.
  if (posix_spawnp(&witness_, "cat", &actions, &attributes, words.data(), &words[1]) != 0)
    witness_ = 0;
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
}

void SignalCatcher::end_witness() {
  // It may have been killed and reaped, and its number given to another process.
  if (witness_ != 0 && waitpid(witness_, nullptr, WNOHANG) == 0) {
    kill(witness_, SIGKILL);
    waitpid(witness_, nullptr, 0);
  }
  witness_ = 0;
}

std::vector<CaughtSignal> SignalCatcher::take() {
  std::vector<CaughtSignal> signals;
  const auto drain = [&] {
    for (CaughtSignal each; recv(poll_fd(), &each, sizeof each, MSG_DONTWAIT) > 0;) {
      if (each.number != SIGCHLD && each.sender != getpid()) signals.push_back(each);
    }
  };
  drain();
  if (signals.empty() || witness_ == 0) return signals;
  std::this_thread::sleep_for(kWitnessDelay);
  const std::uint64_t pending = signals_pending_for(witness_);
  drain();
  for (CaughtSignal& each : signals) each.to_whole_job = (pending >> (each.number - 1) & 1) != 0;
  // Nothing else clears another process's pending signals.
  if (pending != 0) start_witness();
  return signals;
}

}  // namespace assay::watch
