#include "watch/user_program.hpp"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "core/text.hpp"
#include "host/os.hpp"

namespace assay::watch {

UserProgram::UserProgram(std::vector<std::string> words) {
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  auto [failure, its_failure] = channel_pair();
  os::adopt_orphans();
  // No handler of this process may run in the child.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &before);
  pid_ = fork();
  if (pid_ == 0) {
    os::die_with_parent();
    signals_.restore();
    sigprocmask(SIG_SETMASK, &before, nullptr);
    execvp(pointers[0], pointers.data());
    its_failure.send(std::to_string(errno));
    _exit(EXIT_FAILURE);
  }
  int error = pid_ < 0 ? errno : 0;
  sigdelset(&before, SIGCHLD);
  sigprocmask(SIG_SETMASK, &before, nullptr);
  its_failure = Channel();
  while (failure.open()) failure.receive(true);
  if (const auto line = failure.next_line()) error = std::stoi(*line);
  if (error != 0) throw StartError(error, std::generic_category(), "cannot run '" + words[0] + "'");
  signals_.start_witness();
}

void UserProgram::update() {
  for (const CaughtSignal& each : signals_.take()) {
    interrupted_ |= contains(std::array{SIGINT, SIGTERM, SIGHUP, SIGQUIT}, each.number);
    if (contains(std::array{SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT}, each.number))
      stop_asked_ = each.number != SIGCONT;
    const bool has_it = each.sender == pid_ || (each.to_whole_job && getpgid(pid_) == getpgrp());
    if (!status_ && !has_it) kill(pid_, each.number);
  }
  // The others are the orphans that this process adopts.
  int status = 0;
  for (pid_t child = 0; (child = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
    if (child != pid_) continue;
    stopped_ = WIFSTOPPED(status);
    if (WIFEXITED(status) || WIFSIGNALED(status)) status_ = status;
  }
  // The shell waits for this process to stop before it takes the terminal back.
  if (stopped_ && std::exchange(stop_asked_, false)) raise(SIGSTOP);
}

int end_like(int status) {
  constexpr int kSignalBase = 128;
  if (!WIFSIGNALED(status)) return WEXITSTATUS(status);
  // This process's core file would replace the program's.
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(WTERMSIG(status), SIG_DFL);
  raise(WTERMSIG(status));
  return kSignalBase + WTERMSIG(status);
}

}  // namespace assay::watch
