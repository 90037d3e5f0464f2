#include "run/child.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <system_error>

#include "core/clock.hpp"
#include "core/text.hpp"
#include "host/installation.hpp"
#include "host/launcher.hpp"
#include "host/machine.hpp"
#include "host/os.hpp"
#include "run/protocol.hpp"

namespace assay {
namespace {

constexpr std::size_t kLastOutputBytes = 600;
/// A process that is stuck in a driver cannot be killed, and must not hold the report back.
constexpr double kReapSeconds = 0.7;

/// The worker sets its own thread count and binding. OpenMP's variables would narrow either
/// unnoticed, and with a topology from a file, hwloc only pretends to bind.
std::vector<std::string> worker_environment(bool in_job) {
  constexpr std::array kDropped{"OMP_PROC_BIND", "OMP_PLACES",      "GOMP_CPU_AFFINITY",
                                "KMP_AFFINITY",  "OMP_NUM_THREADS", "OMP_THREAD_LIMIT",
                                "OMP_DYNAMIC"};
  constexpr std::array kTopologies{"HWLOC_XMLFILE", "HWLOC_SYNTHETIC", "HWLOC_FSROOT",
                                   "HWLOC_CPUID_PATH", "HWLOC_THISSYSTEM"};
  std::vector<std::string> variables = current_environment();
  std::erase_if(variables, [&](const std::string& each) {
    const std::string name = each.substr(0, each.find('='));
    return contains(kDropped, name) ||
           (!in_job && (is_launcher_variable(each) || contains(kTopologies, name)));
  });
  return variables;
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  for (std::size_t i = 0; i < texts.size(); ++i) pointers[i] = texts[i].data();
  return pointers;
}

}  // namespace

Child::Child(Kind kind) : earlier_oom_kills_(os::oom_kills()) {
  const bool mpi = kind == Kind::kMpi;
  auto [channel, its_channel] = channel_pair();
  auto [output, its_output] = channel_pair();
  channel_ = std::move(channel);
  output_ = std::move(output);

  std::vector<std::string> command = worker_command();
  if (mpi) command = {command.back()};  // ASSAY_WORKER_WRAPPER is for workers that use a device
  std::vector<std::string> environment = worker_environment(mpi);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, 0, "/dev/null", O_RDONLY, 0);
  if (!mpi) posix_spawn_file_actions_adddup2(&actions, its_output.poll_fd(), 2);
  posix_spawn_file_actions_adddup2(&actions, 2, 1);
  // The launcher's socket must not be replaced by the channel.
  const auto pmi = std::ranges::find(environment, fmt::format("PMI_FD={}", kChannelFd));
  if (pmi != environment.end()) {
    posix_spawn_file_actions_adddup2(&actions, kChannelFd, kChannelFd + 1);
    *pmi = fmt::format("PMI_FD={}", kChannelFd + 1);
  }
  posix_spawn_file_actions_adddup2(&actions, its_channel.poll_fd(), kChannelFd);
  const int error = posix_spawn(&pid_, command[0].c_str(), &actions, nullptr,
                                pointers_to(command).data(), pointers_to(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0)
    throw std::system_error(error, std::generic_category(), "cannot start " + command[0]);
}

Child::~Child() {
  kill();
  for (const double start = now_seconds(); !has_ended() && now_seconds() - start < kReapSeconds;) {
    poll(nullptr, 0, 1);
  }
}

void Child::read_output() {
  output_.receive();
  last_output_ += output_.take_rest();
  last_output_.erase(0, last_output_.size() - std::min(last_output_.size(), kLastOutputBytes));
}

bool Child::has_ended() {
  int status = 0;
  // An error means that the program has its children reaped for it.
  if (!status_ && waitpid(pid_, &status, WNOHANG) != 0) status_ = status;
  return status_.has_value();
}

void Child::kill() const {
  if (!status_) ::kill(pid_, SIGKILL);
}

std::string Child::exit_reason() const {
  const int status = status_.value_or(0);
  std::string text = WIFSIGNALED(status)
                         ? fmt::format("was killed by signal {} ({})", WTERMSIG(status),
                                       strsignal(WTERMSIG(status)))
                         : fmt::format("exited with code {}", WEXITSTATUS(status));
  std::vector<std::string> lines = split(last_output_, '\n');
  std::erase(lines, "");
  return lines.empty() ? text : text + ", and last printed: " + join(lines, " | ");
}

std::optional<int> Child::signal() const {
  if (!status_) return std::nullopt;
  const int status = *status_;
  return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

bool Child::ran_out_of_memory() const {
  const int status = status_.value_or(0);
  return WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL && os::oom_kills() > earlier_oom_kills_;
}

bool Child::was_terminated() const {
  const int status = status_.value_or(0);
  return WIFSIGNALED(status) && contains(std::array{SIGTERM, SIGINT, SIGHUP}, WTERMSIG(status));
}

}  // namespace assay
