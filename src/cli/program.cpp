#include "cli/program.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <assay/assay.hpp>
#include <atomic>
#include <csignal>
#include <cstring>

#include "cli/arguments.hpp"
#include "cli/display.hpp"
#include "cli/outputs.hpp"
#include "cli/watch_command.hpp"
#include "cli/watcher.hpp"
#include "cluster/session.hpp"
#include "core/log.hpp"
#include "core/text.hpp"
#include "diagnose/policy.hpp"
#include "model/check.hpp"

namespace assay::cli {
namespace {

constexpr int kBadArguments = 2, kCouldNotMeasure = 3, kSignalBase = 128;

std::atomic<int> stop_signal = 0;

void handle_signals() {
  struct sigaction stop {};
  stop.sa_handler = [](int signal) { stop_signal = signal; };
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction before {};
    sigaction(signal, nullptr, &before);
    if (signal != SIGHUP || before.sa_handler != SIG_IGN)
      sigaction(signal, &stop, nullptr);  // nohup
  }
  // These become errors of write(), which are reported.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
}

std::string stdout_error() {
  return std::string("cannot write to standard output: ") + std::strerror(errno);
}

/// Returns why standard output could not be written, unless that lost nothing.
std::optional<std::string> print_report(const Invocation& invocation, const Outputs& outputs,
                                        const Report& report) {
  if (outputs.takes_stdout()) {
    if (exit_code(report.verdict) != 0) write_all(STDERR_FILENO, to_text(report, {.brief = true}));
    return std::nullopt;
  }
  std::string text =
      to_text(report, {wants_color(STDOUT_FILENO), invocation.quiet, invocation.show_machine});
  if (!outputs.stored_path().empty()) text += "Report: " + printable(outputs.stored_path()) + "\n";
  if (write_all(STDOUT_FILENO, text)) return std::nullopt;
  // Ctrl-C also ends the `tee` of `assay burn | tee log`, and a burn's verdict took long to get.
  const bool reader_is_gone = errno == EPIPE;
  std::string error = stdout_error();
  if (std::ranges::any_of(report.results, is_sustained) && write_all(STDERR_FILENO, text) &&
      reader_is_gone) {
    return std::nullopt;
  }
  return error;
}

int execute(const Invocation& invocation, std::optional<cluster::Session>& session) {
  const Log log{invocation.plan.verbose};
  log("running {}", join(texts_of(invocation.plan.command, shell_word), " "));
  if (invocation.answer) return write_all(STDOUT_FILENO, *invocation.answer) ? 0 : kCouldNotMeasure;
  if (!invocation.produce) session.emplace(invocation.plan, stop_signal);
  // Rank 0 exits with the worst rank's code. Launchers combine several codes each in its own way.
  if (session && !session->is_root()) {
    session->run({.stop_requested = [] { return stop_signal != 0; }});
    return 0;
  }
  Outputs outputs(invocation);
  if (!write_all(STDOUT_FILENO, "")) throw OutputError(stdout_error());
  std::optional<Watcher> watcher(std::in_place, invocation, outputs);
  Observer observer = watcher->observer();
  observer.stop_requested = [] { return stop_signal != 0; };
  const Report report = with_policy(
      invocation.produce ? invocation.produce() : session->run(observer), invocation.plan);
  watcher->finish_files();
  // A report for standard output comes after the last line of progress.
  if (outputs.takes_stdout()) watcher.reset();
  for (const Destination& each : invocation.destinations)
    log("writing {} to {}", each.option, each.path);
  std::optional<std::string> failure;
  try {
    outputs.write(report, true);
  } catch (const OutputError& error) {
    failure = error.what();
  }
  watcher.reset();
  if (auto error = print_report(invocation, outputs, report); !failure) failure = std::move(error);
  if (failure) complain(*failure);

  if (report.verdict == Verdict::kFail) return exit_code(report.verdict);
  if (stop_signal != 0 && !report.complete && !runs_until_stopped(invocation.plan))
    return kSignalBase + stop_signal;
  return failure ? kCouldNotMeasure : exit_code(report.verdict);
}

}  // namespace

int run_program(int argc, char** argv) {
  std::optional<cluster::Session> session;
  int code = kCouldNotMeasure;
  try {
    const Invocation invocation = parse_arguments({argv, argv + argc});
    // The user's program must inherit the handling of signals that this one was started with.
    if (watches_program(invocation)) return run_watched(invocation);
    handle_signals();
    code = execute(invocation, session);
  } catch (const PlanError& error) {
    complain(error.what());
    code = kBadArguments;
  } catch (const cluster::RankError& error) {
    complain(error.what());
    code = exit_code(error.verdict);
  } catch (const std::exception& error) {
    complain(error.what());
  }
  if (session) session->leave(code);
  return code;
}

}  // namespace assay::cli
