#include "cli/watch_command.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>

#include "cli/display.hpp"
#include "cli/outputs.hpp"
#include "core/log.hpp"
#include "core/text.hpp"
#include "diagnose/policy.hpp"
#include "host/launcher.hpp"
#include "host/machine.hpp"
#include "watch/user_program.hpp"
#include "watch/watch.hpp"

namespace assay::cli {
namespace {

/// Hosts often share a folder, so r.json becomes r.rank8.json on the host whose first rank is 8.
void keep_files_apart(Invocation& invocation, int rank) {
  for (Destination& each : invocation.destinations) {
    std::filesystem::path path = each.path;
    if (each.path == "-" || each.path.starts_with("/dev/")) continue;
    each.path = path.replace_extension(fmt::format("rank{}{}", rank, path.extension().string()));
  }
}

/// A thousand hosts that are well placed need not all say so.
std::string text_for(const Invocation& invocation, const Report& report, bool is_first_host) {
  const bool color = wants_color(STDERR_FILENO);
  if (is_first_host) return to_text(report, {color, invocation.quiet});
  if (report.verdict == Verdict::kPass) return "";
  return "On " + printable(report.hosts[0].name) + ":\n" + to_text(report, {color, true});
}

void print_error(const std::exception& error) {
  write_all(STDERR_FILENO, "assay: " + printable(error.what()) + "\n");
}

}  // namespace

bool watches_program(const Invocation& invocation) {
  const auto* task = task_in<PlacementTask>(invocation.plan);
  return task != nullptr && !task->program.empty();
}

int run_watched(Invocation invocation) try {
  const LaunchInfo launch = detect_launcher(variables_of(current_environment()));
  if (launch.rank != 0) keep_files_apart(invocation, launch.rank);
  std::optional<Outputs> outputs;
  if (launch.local_rank == 0) outputs.emplace(invocation);
  const Log log{invocation.plan.verbose};
  log("watching rank {} of {}, number {} of {} on this host", launch.rank, launch.size,
      launch.local_rank, launch.local_size);
  auto [status, report] = watch::watch_program(invocation.plan);
  log("the program has ended, with wait status {}", status);
  if (!report || !outputs) return watch::end_like(status);
  report = with_policy(std::move(*report), invocation.plan);

  // A full disk or a closed pipe must not replace the program's own end.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  int own_code = exit_code(report->verdict);
  try {
    outputs->write(*report, true);
  } catch (const OutputError& error) {
    print_error(error);
    own_code = exit_code(Verdict::kError);
  }
  std::string text = text_for(invocation, *report, launch.rank == 0);
  if (!outputs->stored_path().empty())
    text += "Report: " + printable(outputs->stored_path()) + "\n";
  write_all(STDERR_FILENO, text);
  return status == 0 ? own_code : watch::end_like(status);
} catch (const watch::StartError& error) {
  print_error(error);
  return error.exit_code();
}

}  // namespace assay::cli
