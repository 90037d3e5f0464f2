#include "watch/watch.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "core/clock.hpp"
#include "core/text.hpp"
#include "core/utc.hpp"
#include "diagnose/diagnose.hpp"
#include "host/identity.hpp"
#include "host/machine.hpp"
#include "host/os.hpp"
#include "run/communicator.hpp"
#include "watch/neighbours.hpp"
#include "watch/sampler.hpp"
#include "watch/user_program.hpp"

namespace assay::watch {
namespace {

/// From its own start, a rank allows this long for the others to start.
constexpr double kMeetingSeconds = 10;
/// After a failure, the launcher must soon learn of it. It kills what outlasts a signal by 1 s.
constexpr double kHurrySeconds = 0.5;
constexpr double kRetrySeconds = 0.01;

/// Opening a driver takes a second, so it is done after the program, and only if the answer counts.
std::vector<VisibleGpu> gpus_to_judge(const Rank& rank, const Host& host) {
  if (!rank.program->uses_gpu || host.numa_nodes.size() < 2) return {};
  return run({.devices = {"cuda", "hip"}}).ranks.at(0).gpus;
}

void assign_gpus(Report& report) {
  std::vector<Report> each;
  for (const Rank& rank : report.ranks) each.push_back({.hosts = report.hosts, .ranks = {rank}});
  std::vector<const Report*> reports(each.size());
  for (std::size_t i = 0; i < each.size(); ++i) reports[i] = &each[i];
  const std::vector<Share> shares = partition_hosts(reports);
  for (std::size_t i = 0; i < shares.size(); ++i) {
    for (VisibleGpu& gpu : report.ranks[i].gpus) gpu.own = contains(shares[i].gpus, gpu.identity);
  }
}

class Watch {
 public:
  Watch(const Plan& plan, const Texts& variables)
      : launch_(detect_launcher(variables)),
        address_(meeting_address(variables)),
        collector_(address_, launch_.local_rank == 0 ? launch_.local_size - 1 : 0),
        sampler_({launch_, 0, os::cpus_of_all_threads(), variables,
                  task_in<PlacementTask>(plan)->program}),
        program_(task_in<PlacementTask>(plan)->program) {
    sampler_.set_pid(program_.pid());
    // Reading the machine takes a while, and the program need not wait for it.
    blank_ = blank_report(plan);
    blank_.launch = {.container = is_container("/", variables), .root = geteuid() == 0};
    if (launch_.local_rank != 0) contributor_.emplace(address_);
  }

  Watched run() {
    while (!program_.status()) wait_at_most(sampler_.look_if_due());
    Report report = report_so_far();
    if (contributor_) {
      wait_for_others([&] { return !contributor_->has_connected() && is_meeting_time(); });
      contributor_->send(report);
      return {*program_.status(), std::nullopt};
    }
    wait_for_others([&] {
      return collector_.awaits_reports() || (collector_.expects_more() && is_meeting_time());
    });
    append(report.ranks, collector_.ranks());
    std::ranges::sort(report.ranks, {}, &Rank::rank);
    for (Rank& rank : report.ranks) rank.host = report.hosts[0].name;
    report.complete = std::ranges::all_of(collector_.ranks(), [](const Rank& rank) {
      return rank.program->exit_code || rank.program->signal;
    });
    report.ended = utc_text(utc_now_seconds());
    assign_gpus(report);
    return {*program_.status(), diagnose(std::move(report))};
  }

 private:
  [[nodiscard]] bool is_meeting_time() const { return sampler_.seconds() < kMeetingSeconds; }
  [[nodiscard]] bool must_hurry() const { return program_.status() != 0 || program_.interrupted(); }

  void wait_at_most(double seconds) {
    std::vector<pollfd> descriptors{{program_.poll_fd(), POLLIN, 0}};
    collector_.add_descriptors(descriptors);
    if (contributor_) descriptors.push_back({contributor_->poll_fd(), POLLIN, 0});
    poll(descriptors.data(), descriptors.size(), static_cast<int>(std::ceil(1e3 * seconds)));
    program_.update();
    collector_.update();
    if (contributor_ && contributor_->update() && !program_.status())
      contributor_->send(report_so_far());
  }

  void wait_for_others(const std::function<bool()>& waiting) {
    for (double deadline = INFINITY; waiting() && now_seconds() < deadline;) {
      if (must_hurry()) {
        deadline = std::min(deadline, now_seconds() + kHurrySeconds);
        collector_.ask_all();
      }
      wait_at_most(contributor_ ? kRetrySeconds : kHurrySeconds / 2);
    }
  }

  [[nodiscard]] Report report_so_far() const {
    const std::vector<const WatchedRank*> watched = sampler_.ranks();
    const LaunchInfo& launch = watched[0]->launch;
    const bool is_own = launch.launcher == launch_.launcher;
    Report report = blank_;
    report.measuring = false;
    report.placement = {.affinity_only = true, .program = watched[0]->command};
    report.launch->launcher = launch.launcher;
    report.launch->ranks = launch.size;
    report.launch->local_ranks = launch.local_size;
    if (launch.local_size < launch.size) {
      report.skipped.push_back({"the ranks on other hosts",
                                is_own
                                    ? "each host writes its own report"
                                    : "put `assay placement --` after the launcher to see them"});
    }
    report.ranks.clear();
    for (const WatchedRank* each : watched) {
      Rank& rank =
          report.ranks.emplace_back(describe_rank(*each, report.hosts[0], sampler_.seconds()));
      const auto status = program_.status();
      if (!is_own || !status) continue;
      if (WIFSIGNALED(*status)) rank.program->signal = WTERMSIG(*status);
      if (WIFEXITED(*status)) rank.program->exit_code = WEXITSTATUS(*status);
      if (!must_hurry()) rank.gpus = gpus_to_judge(rank, report.hosts[0]);
    }
    if (std::ranges::any_of(report.ranks, [&](const Rank& rank) {
          return rank.program->uses_gpu && rank.gpus.empty() &&
                 report.hosts[0].numa_nodes.size() > 1;
        })) {
      report.skipped.push_back({"the distance to the GPUs",
                                "it needs a run that ends well, with assay after the launcher"});
    }
    return report;
  }

  LaunchInfo launch_;
  SocketAddress address_;
  Collector collector_;
  std::optional<Contributor> contributor_;
  Sampler sampler_;
  UserProgram program_;
  Report blank_;
};

}  // namespace

Watched watch_program(const Plan& plan) {
  return Watch(plan, variables_of(current_environment())).run();
}

}  // namespace assay::watch
