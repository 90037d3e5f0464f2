// Plan in, Report out: describe, discover, select, measure, judge.
#include <fmt/format.h>

#include <algorithm>
#include <assay/assay.hpp>

#include "checks/link/link.hpp"
#include "core/text.hpp"
#include "core/utc.hpp"
#include "device/sensor_guard.hpp"
#include "diagnose/diagnose.hpp"
#include "diagnose/peers.hpp"
#include "diagnose/repeat.hpp"
#include "host/accelerators.hpp"
#include "host/gpu_survey.hpp"
#include "host/identity.hpp"
#include "host/installation.hpp"
#include "host/launcher.hpp"
#include "host/machine.hpp"
#include "model/levels.hpp"
#include "model/pytorch.hpp"
#include "model/validate.hpp"
#include "placement/setup.hpp"
#include "run/gpu_accounting.hpp"
#include "run/health_step.hpp"
#include "run/library_failures.hpp"
#include "run/library_rates.hpp"
#include "run/link_runner.hpp"
#include "run/roles.hpp"
#include "run/schedule.hpp"
#include "run/selection.hpp"
#include "run/supervisor.hpp"
#include "run/torch_engine.hpp"

namespace assay {
namespace {

constexpr double kDefaultTimeoutSeconds = 60;
/// An injected stall should not take a minute to detect.
constexpr double kInjectedStallSeconds = 3;

class Run {
 public:
  Run(const Plan& plan, const Observer& observer, Communicator& communicator)
      : plan_(plan), observer_(observer), communicator_(communicator), report_(blank_report(plan)) {
    report_.launch = communicator.launch();
    Rank& rank = report_.ranks[0];
    rank.rank = communicator.rank();
    if (const auto* task = task_in<PlacementTask>(plan)) {
      if (!task->program.empty())
        throw PlanError(
            "only `assay placement -- COMMAND` can watch a program, since it takes over the "
            "signals");
      report_.placement = placement::memory_plan(*task, communicator.size());
      report_.placement->named_blas = plan.blas.has_value();
      report_.measuring = !task->affinity_only;
    }
    if (const auto task = health_of(plan)) health_.emplace(plan, *task).rename_host(report_);
    if (plan.host_name) set_host_name(report_, *plan.host_name);
    common_.plan = plan;
    common_.host = report_.hosts[0];
    common_.threads =
        plan.threads.value_or(default_threads(rank.cpus.size(), common_.host.cpu_quota));
    observer_.stop_requested = [this, asked = observer.stop_requested] {
      return stopped_ = stopped_ || (asked && asked());
    };
  }

  Report execute() {
    const bool opens_devices = !reads_only_health(plan_);
    const Inventory inventory = opens_devices ? discover() : Inventory{};
    if (report_.placement) {
      placement::describe_threading(report_.ranks[0], plan_, variables_of(current_environment()),
                                    report_.hosts[0]);
    }
    report_.skipped = skipped_parts(plan_, report_, communicator_.size());
    Selection selection;
    if (opens_devices && !stopped_) selection = select(plan_, inventory);
    // A description needs no default device; it only answers for those that were named.
    if (report_.measuring || report_.placement || !plan_.devices.empty()) {
      for (const Problem& problem : selection.problems)
        add_problem(problem.subject, problem.reason, problem.requested, problem.cause);
      refused_ = selection.refused;
    }
    for (const Target& target : selection.targets) {
      if (target.device.gpu)
        report_.ranks[0].gpus.push_back(placement::visible_gpu(target.device, "/"));
    }
    const Share share = communicator_.register_rank(report_);
    const std::vector<Wave> waves = waves_in(share, selection);
    const bool refused = share.refused || refused_;
    bool complete = !refused;
    // Even if a GPU is missing: the records may say why.
    if (!share.first_on_host || stopped_) health_.reset();
    if (health_) {
      complete &= health_->begin(report_, selection.targets, observer_) || opens_devices;
      if (plan_.fail_fast && diagnose(report_).verdict == Verdict::kFail)
        stopped_ = failed_fast_ = true;
    }
    if (!refused) {
      for (const Wave& wave : waves) {
        communicator_.barrier(stage_of(wave));
        if (!observer_.stop_requested()) complete &= measure(wave, inventory);
      }
    }
    if (communicator_.size() == 1 && !refused && has_transports(plan_))
      measure_links_alone(plan_, share, observer_, report_);
    report_.complete = complete && (!stopped_ || (!failed_fast_ && runs_until_stopped(plan_)));
    if (health_) health_->end(report_, observer_);
    report_.ended = utc_text(utc_now_seconds());
    return judged(report_);
  }

 private:
  [[nodiscard]] Report judged(Report report) const {
    for (const Task& task : plan_.tasks) {
      const Check* check = check_of(task);
      if (check != nullptr && check->summarize != nullptr) check->summarize(task, report);
    }
    return diagnose(std::move(report));
  }

  std::vector<Wave> waves_in(const Share& share, const Selection& selection) {
    const std::vector<Target>& seen = selection.targets;
    std::vector<Target> own = seen;
    take_share(share, report_, common_, own);
    std::vector<Wave> waves = waves_for(common_, own, report_.ranks[0]);
    add_torch_waves(selection.through_torch, waves);
    if (!links_of(plan_)) return waves;
    if (share.first_on_host && measures_gpu_links(plan_)) append(waves, link_waves(common_, seen));
    if (waves.empty() && communicator_.size() == 1 && measures_only_links(plan_) &&
        !has_transports(plan_)) {
      add_problem("link",
                  "it needs two ranks under mpirun or srun, two GPUs that are not MIG instances, "
                  "or --via fabric",
                  true);
      refused_ = true;
    }
    return waves;
  }

  void add_problem(const std::string& subject, const std::string& reason, bool requested,
                   const std::optional<Open<Cause>>& cause = {}) {
    // The back end's own failure says no more than the absence of its device does.
    std::erase_if(report_.problems, [&](const Problem& each) {
      return report_.hosts[0].absent.contains(each.subject) && !each.requested &&
             reason.ends_with(each.reason);
    });
    report_.problems.push_back({report_.hosts[0].name, subject, reason, requested, cause});
  }

  void ask(const PluginFiles& plugins, Inventory& inventory) {
    Wave wave;
    for (const auto& [name, file] : plugins) {
      Assignment& assignment = wave.emplace_back(common_);
      assignment.target.plugin = file;
      assignment.discover = true;
      inventory.plugins.push_back(name);
    }
    const double timeout = plan_.timeout_seconds.value_or(kDefaultTimeoutSeconds);
    Outcomes outcomes = supervise(wave, timeout, observer_);
    auto outcome = outcomes.begin();
    for (const auto& [name, file] : plugins) {
      if (name == "cpu" && outcome->crashed) {
        *outcome = discover_without_libraries(wave[outcome - outcomes.begin()],
                                              outcome->error->reason, timeout, observer_)
                       .value_or(*outcome);
        for (const Problem& each : outcome->failed_libraries) {
          add_problem(each.subject, each.reason, each.requested, each.cause);
          common_.failed_engines.push_back(each.subject);
        }
      }
      if (const auto& error = outcome->error) {
        if (error->bad_plan) throw PlanError(error->reason);
        const bool named = error->reason.starts_with(file);
        inventory.absent[name] =
            named ? error->reason
                  : fmt::format(
                        "{} lists no devices: {}. The file may be damaged, or a driver that "
                        "it calls.",
                        file, error->reason);
        add_problem(name, inventory.absent[name], false);
      } else if (auto found = outcome->inventory) {
        inventory.targets.insert(inventory.targets.end(), found->targets.begin(),
                                 found->targets.end());
        inventory.libraries.merge(found->libraries);
        inventory.absent.merge(found->absent);
        append(inventory.gpus, found->gpus);
      }
      ++outcome;
    }
  }

  Inventory discover() {
    const PluginFiles installed = find_plugins();
    Texts unneeded = plugins_without_hardware("/");
    std::erase_if(unneeded, [&](const auto& each) {
      return !installed.contains(each.first) || !is_installed_plugin(installed.at(each.first));
    });
    const PluginFiles first = plugins_for(plan_, installed, false, unneeded);
    Inventory inventory{{}, {}, unbuilt_backends(installed)};
    ask(first, inventory);
    if (std::all_of(inventory.targets.begin(), inventory.targets.end(), [](const Target& each) {
          return !each.device.gpu || each.device.backend == "opencl";
        })) {
      PluginFiles rest = plugins_for(plan_, installed, true, unneeded);
      std::erase_if(rest, [&](const auto& each) { return first.contains(each.first); });
      ask(rest, inventory);
    }
    for (const auto& [name, reason] : unneeded) {
      if (!contains(inventory.plugins, name) && (name == kTorch || !asks_only_for_cpu(plan_)))
        inventory.absent.emplace(name, reason);
    }
    Host& host = report_.hosts[0];
    const std::vector<Target> torch_engines = take_torch_engines(plan_, inventory);
    // Only now: a driver makes its device files when it is first used.
    if (!asks_only_for_cpu(plan_)) account_for_gpus(inventory, scan_gpus("/"), host.environment);
    add_torch_engines(torch_engines, inventory);
    host.gpus = inventory.gpus;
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
  bool measure(Wave wave, const Inventory& inventory) {
    const Stage stage = stage_of(wave);
    if (stage == Stage::kGpuLinks && !leave_out_stopped_gpus(wave[0].peers)) return true;
    std::erase_if(wave, [&](const Assignment& each) {
      return is_torch_engine(each.target) && has_stopped(each.target.device.id);
    });
    if (wave.empty()) return true;
    wave[0].in_step = communicator_.size() > 1 && stage == Stage::kAlone;
    const auto changed = [&](const Outcomes& so_far) {
      const Report interim = judged(with(wave, so_far));
      if (observer_.update) observer_.update(interim);
      if (plan_.fail_fast && interim.verdict == Verdict::kFail) stopped_ = failed_fast_ = true;
    };
    const Outcomes outcomes = supervise(wave, timeout_of(plan_), observer_, changed,
                                        [&] { communicator_.barrier(stage); });
    report_ = with(wave, outcomes);
    if (stage == Stage::kTogether) confirm_slow_gpus(wave);
    for (const Assignment& assignment : wave) compare_libraries(assignment, inventory);
    return std::all_of(outcomes.begin(), outcomes.end(), [&](const Outcome& each) {
      return each.complete || (stopped_ && !each.results.empty());
    });
  }

  [[nodiscard]] bool has_stopped(const std::string& device) const {
    return std::any_of(report_.results.begin(), report_.results.end(), [&](const Result& each) {
      return each.device == device && must_stop_load(each);
    });
  }

  /// Returns whether two are left.
  bool leave_out_stopped_gpus(std::vector<Target>& gpus) {
    std::erase_if(gpus, [&](const Target& gpu) {
      const std::string& id = gpu.device.id;
      const bool stopped =
          has_stopped(id) || std::any_of(report_.problems.begin(), report_.problems.end(),
                                         [&](const Problem& each) { return each.subject == id; });
      if (stopped) report_.skipped.push_back({"links of " + id, "it failed an earlier test"});
      return stopped;
    });
    return gpus.size() > 1;
  }

  /// A GPU that was far behind its neighbours does that work again, with the host to itself.
  void confirm_slow_gpus(const Wave& wave) {
    for (Assignment assignment : wave) {
      assignment.repeat = results_far_below_peers(report_, assignment.target.device.id);
      if (assignment.repeat.empty() || observer_.stop_requested()) continue;
      const Outcome outcome = supervise({assignment}, timeout_of(plan_), observer_)[0];
      for (Result second : outcome.results) {
        second.rank = communicator_.rank();
        for (Result& first : report_.results) {
          const bool same_engine = plan_.engine != "all" || first.engine == second.engine;
          if (first.device == second.device && first.rate && same_engine &&
              is_same_work(first, second))
            keep_better(first, second);
        }
      }
    }
  }

  void compare_libraries(Assignment assignment, const Inventory& inventory) {
    const std::string& id = assignment.target.device.id;
    if (plan_.inject || has_stopped(id) || product_tasks(assignment.plan).empty()) return;
    assignment.in_step = false;
    const Measure alone = [&](const Assignment& repeated) {
      if (observer_.stop_requested()) return std::vector<Result>{};
      std::vector<Result> results = supervise({repeated}, timeout_of(plan_), observer_)[0].results;
      for (Result& result : results) result.rank = communicator_.rank();
      return results;
    };
    for (const Target& own : inventory.targets) {
      if (plan_.engine == kTorch && own.device.id == id && !own.device.problem &&
          !contains(own.device.engines, kTorch))
        add_own_rates(assignment, own, alone, report_);
    }
    confirm_slow_libraries(assignment, alone, report_);
  }

  [[nodiscard]] Report with(const Wave& wave, const Outcomes& outcomes) const {
    Report report = report_;
    for (std::size_t i = 0; i < wave.size(); ++i) {
      const Outcome& outcome = outcomes[i];
      for (const Result& result : outcome.results)
        report.results.emplace_back(result).rank = communicator_.rank();
      if (!outcome.threads.empty()) report.ranks[0].threads = outcome.threads;
      for (const Problem& problem : outcome.failed_libraries)
        report.problems.emplace_back(problem).host = report.hosts[0].name;
      if (!outcome.error) continue;
      report.problems.push_back({report.hosts[0].name, wave[i].target.device.id,
                                 outcome.error->reason, wave[i].essential,
                                 wave[i].peers.empty() ? outcome.error->cause : std::nullopt});
    }
    return report;
  }

  const Plan& plan_;
  Observer observer_;
  Communicator& communicator_;
  Assignment common_;
  Report report_;
  std::optional<HealthStep> health_;
  bool refused_ = false, stopped_ = false, failed_fast_ = false;
};

}  // namespace

Report blank_report(const Plan& plan) {
  const Topology topology;
  const Machine machine =
      describe_machine(topology, topology.allowed_cpus(), "/", current_environment());
  Report report;
  report.tool.version = version();
  report.command = plan.command;
  report.started = utc_text(utc_now_seconds());
  report.seed = plan.seed;
  report.labels = plan.labels;
  report.injected = plan.inject;
  report.strict = plan.strict;
  report.fail_on = plan.fail_on;
  report.ignore = plan.ignore;
  report.expectations = plan.expectations;
  report.measuring = !plan.tasks.empty();
  report.hosts = {machine.host};
  report.ranks = {machine.rank};
  set_host_name(report, host_name(plan));
  return report;
}

double timeout_of(const Plan& plan) {
  return plan.timeout_seconds.value_or(plan.inject == Fault::kStall ? kInjectedStallSeconds
                                                                    : kDefaultTimeoutSeconds);
}

Report run_rank(const Plan& plan, const Observer& observer, Communicator& communicator) {
  validate(plan);
  return Run(plan, observer, communicator).execute();
}

Report run(const Plan& plan, const Observer& observer) {
  Communicator alone;
  return run_rank(plan, observer, alone);
}

}  // namespace assay
