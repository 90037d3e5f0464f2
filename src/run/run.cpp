// Plan in, Report out: describe, discover, select, measure, judge.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <assay/assay.hpp>
#include <ctime>

#include "core/levels.hpp"
#include "core/text.hpp"
#include "core/validate.hpp"
#include "diagnose/diagnose.hpp"
#include "host/installation.hpp"
#include "host/launcher.hpp"
#include "host/machine.hpp"
#include "placement/setup.hpp"
#include "run/roles.hpp"
#include "run/schedule.hpp"
#include "run/selection.hpp"
#include "run/supervisor.hpp"

namespace assay {
namespace {

constexpr double kDefaultTimeoutSeconds = 60;
/// Nobody wants to wait a minute to hear a test alarm.
constexpr double kInjectedStallSeconds = 3;

std::string utc_now() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &parts));
  return text.data();
}

class Run {
 public:
  Run(const Plan& plan, const Observer& observer, Company& company)
      : plan_(plan), observer_(observer), company_(company), report_(blank_report(plan)) {
    report_.launch = company.launch();
    Rank& rank = report_.ranks[0];
    rank.rank = company.rank();
    if (const auto* task = task_in<PlacementTask>(plan)) {
      report_.placement = placement::memory_plan(*task, company.size());
      report_.measuring = !task->affinity_only;
      placement::describe_threading(rank, plan, variables_of(current_environment()));
    }
    common_.plan = plan;
    common_.host = report_.hosts[0];
    common_.threads =
        plan.threads.value_or(default_threads(rank.cpus.size(), common_.host.cpu_quota));
    observer_.stop_requested = [this, asked = observer.stop_requested] {
      return stopped_ = stopped_ || (asked && asked());
    };
  }

  Report carry_out() {
    const Inventory inventory = discover();
    report_.skipped = skipped_parts(plan_, report_.hosts[0], report_.devices, company_.size());
    Selection selection;
    if (!stopped_) selection = select(plan_, inventory);
    // A description needs no default device; it only answers for those that were named.
    if (report_.measuring || !plan_.devices.empty()) {
      for (const Problem& problem : selection.problems)
        add_problem(problem.subject, problem.reason, problem.requested);
    }
    for (const Target& target : selection.targets) {
      if (target.device.gpu)
        report_.ranks[0].gpus.push_back(placement::visible_gpu(target.device, "/"));
    }
    const Share share = company_.roll_call(report_);
    const std::vector<Wave> waves = waves_in(share, selection.targets);
    const bool refused =
        share.refused || std::any_of(report_.problems.begin(), report_.problems.end(),
                                     [](const Problem& each) { return each.requested; });
    bool complete = !refused;
    if (!refused) {
      for (const Wave& wave : waves) {
        company_.meet(stage_of(wave));
        if (!observer_.stop_requested()) complete &= measure(wave);
      }
    }
    report_.complete = complete && (!stopped_ || (!failed_fast_ && runs_until_stopped(plan_)));
    return judged(report_);
  }

 private:
  std::vector<Wave> waves_in(const Share& share, const std::vector<Target>& seen) {
    std::vector<Target> own = seen;
    take_share(share, report_, common_, own);
    std::vector<Wave> waves = waves_for(common_, own, report_.ranks[0]);
    if (!links_of(plan_)) return waves;
    if (share.first_on_host) append(waves, link_waves(common_, seen));
    if (waves.empty() && company_.size() == 1 && measures_only_links(plan_))
      add_problem("link", "it needs two ranks under mpirun or srun, or two GPUs", true);
    return waves;
  }

  void add_problem(const std::string& subject, const std::string& reason, bool requested) {
    // The back end's own failure says no more than the absence of its device does.
    std::erase_if(report_.problems,
                  [&](const Problem& each) { return !each.requested && each.reason == reason; });
    report_.problems.push_back({report_.hosts[0].name, subject, reason, requested});
  }

  void ask(const PluginFiles& plugins, Inventory& inventory) {
    Wave wave;
    for (const auto& [name, file] : plugins) {
      Assignment& assignment = wave.emplace_back(common_);
      assignment.target.plugin = file;
      assignment.discover = true;
    }
    const Outcomes outcomes =
        supervise(wave, plan_.timeout_seconds.value_or(kDefaultTimeoutSeconds), observer_);
    auto outcome = outcomes.begin();
    for (const auto& [name, file] : plugins) {
      if (const auto& refusal = outcome->refusal) {
        if (refusal->bad_plan) throw PlanError(refusal->reason);
        const bool named = refusal->reason.starts_with(file);
        inventory.absent[name] =
            named ? refusal->reason
                  : fmt::format(
                        "{} lists no devices: {}. The file may be damaged, or a driver that "
                        "it calls.",
                        file, refusal->reason);
        add_problem(name, inventory.absent[name], false);
      } else if (auto found = outcome->inventory) {
        inventory.targets.insert(inventory.targets.end(), found->targets.begin(),
                                 found->targets.end());
        inventory.libraries.merge(found->libraries);
        inventory.absent.merge(found->absent);
      }
      ++outcome;
    }
  }

  Inventory discover() {
    const PluginFiles installed = find_plugins();
    const PluginFiles first = plugins_for(plan_, installed, false);
    Inventory inventory{{}, {}, unbuilt_backends(installed)};
    ask(first, inventory);
    if (std::all_of(inventory.targets.begin(), inventory.targets.end(), [](const Target& each) {
          return !each.device.gpu || each.device.backend == "opencl";
        })) {
      PluginFiles rest = plugins_for(plan_, installed, true);
      std::erase_if(rest, [&](const auto& each) { return first.contains(each.first); });
      ask(rest, inventory);
    }
    Host& host = report_.hosts[0];
    host.libraries.insert(inventory.libraries.begin(), inventory.libraries.end());
    host.absent = inventory.absent;
    report_.devices = merged_devices(inventory.targets);
    for (Device& device : report_.devices) {
      device.host = host.name;
      if (device.backend == "cpu") device.threads = common_.threads;
    }
    return inventory;
  }

  /// Returns whether every worker got to its end.
  bool measure(Wave wave) {
    const Stage stage = stage_of(wave);
    wave[0].in_step = company_.size() > 1 && stage == Stage::kAlone;
    const auto changed = [&](const Outcomes& so_far) {
      const Report interim = judged(with(wave, so_far));
      if (observer_.update) observer_.update(interim);
      if (plan_.fail_fast && interim.verdict == Verdict::kFail) stopped_ = failed_fast_ = true;
    };
    const Outcomes outcomes =
        supervise(wave, timeout_of(plan_), observer_, changed, [&] { company_.meet(stage); });
    report_ = with(wave, outcomes);
    return std::all_of(outcomes.begin(), outcomes.end(), [&](const Outcome& each) {
      return each.complete || (stopped_ && !each.results.empty());
    });
  }

  [[nodiscard]] Report with(const Wave& wave, const Outcomes& outcomes) const {
    Report report = report_;
    for (std::size_t i = 0; i < wave.size(); ++i) {
      const Outcome& outcome = outcomes[i];
      for (const Result& result : outcome.results)
        report.results.emplace_back(result).rank = company_.rank();
      if (!outcome.threads.empty()) report.ranks[0].threads = outcome.threads;
      if (!outcome.refusal) continue;
      report.problems.push_back({report.hosts[0].name, wave[i].target.device.id,
                                 outcome.refusal->reason, wave[i].essential});
    }
    return report;
  }

  const Plan& plan_;
  Observer observer_;
  Company& company_;
  Assignment common_;
  Report report_;
  bool stopped_ = false, failed_fast_ = false;
};

}  // namespace

Report blank_report(const Plan& plan) {
  const Topology topology;
  const Machine machine =
      describe_machine(topology, topology.allowed_cpus(), "/", current_environment());
  Report report;
  report.tool.version = version();
  report.command = plan.command;
  report.started = utc_now();
  report.seed = plan.seed;
  report.labels = plan.labels;
  report.injected = plan.inject;
  report.strict = plan.strict;
  report.expectations = plan.expectations;
  report.measuring = !plan.tasks.empty();
  report.hosts = {machine.host};
  report.ranks = {machine.rank};
  return report;
}

double timeout_of(const Plan& plan) {
  return plan.timeout_seconds.value_or(plan.inject == Fault::kStall ? kInjectedStallSeconds
                                                                    : kDefaultTimeoutSeconds);
}

Report run_rank(const Plan& plan, const Observer& observer, Company& company) {
  validate(plan);
  return Run(plan, observer, company).carry_out();
}

Report run(const Plan& plan, const Observer& observer) {
  Company alone;
  return run_rank(plan, observer, alone);
}

}  // namespace assay
