#include "run/health_step.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/clock.hpp"
#include "core/text.hpp"
#include "health/changes.hpp"
#include "health/kernel_log.hpp"
#include "health/nvidia_smi.hpp"
#include "health/sysfs.hpp"
#include "host/identity.hpp"
#include "host/machine.hpp"
#include "host/memory_layout.hpp"
#include "model/gpus.hpp"
#include "model/health.hpp"
#include "model/levels.hpp"
#include "reading/text_file.hpp"
#include "run/communicator.hpp"
#include "run/gpu_accounting.hpp"
#include "run/selection.hpp"

namespace assay {
namespace {

HostGpu card_of(const PartHealth& gpu) {
  return {gpu.vendor, GpuState::kUnlisted, gpu.part.pci_address, gpu.uuid};
}

/// Without a back end's list of devices, the variables are applied to the driver's list.
void leave_out_hidden_gpus(Health& health, const Texts& environment) {
  Inventory inventory;
  std::vector<HostGpu> cards;
  std::vector<PartHealth*> gpus;
  for (PartHealth& part : health.parts) {
    if (!is_gpu(part) || !part.in_job) continue;
    cards.push_back(card_of(part));
    gpus.push_back(&part);
  }
  account_for_gpus(inventory, cards, environment);
  for (std::size_t i = 0; i < gpus.size(); ++i)
    gpus[i]->in_job = inventory.gpus[i].state != GpuState::kHidden;
}

/// `--device` with an index or a UUID leaves the other cards to other jobs.
void leave_out_unused_gpus(Health& health, const Host& host, const Plan& plan,
                           const std::vector<Target>& selected) {
  const bool takes_all =
      plan.devices.empty() ||
      std::any_of(plan.devices.begin(), plan.devices.end(), [](const std::string& each) {
        return contains(std::array{"all", "gpu", "cuda", "hip"}, lower(each));
      });
  for (PartHealth& part : health.parts) {
    if (!is_gpu(part)) continue;
    const HostGpu card = card_of(part);
    const auto is_left_out = [&](const HostGpu& each) {
      return same_card(each, card) &&
             (each.state == GpuState::kHidden || each.state == GpuState::kDisplay);
    };
    const auto is_it = [&](const Target& each) { return same_card(each.device, card); };
    part.in_job =
        std::any_of(selected.begin(), selected.end(), is_it) ||
        (part.in_job && takes_all && std::none_of(host.gpus.begin(), host.gpus.end(), is_left_out));
  }
}

/// A GPU that only the log names is this job's if all the others are.
void assign_faults(Health& health, bool uses_gpus) {
  const bool has_all = uses_gpus && std::none_of(health.parts.begin(), health.parts.end(),
                                                 [](const PartHealth& each) {
                                                   return is_gpu(each) && !each.in_job;
                                                 });
  for (LoggedFault& fault : health.faults) {
    const PartHealth* part = part_with(health, fault);
    fault.in_job = part != nullptr ? part->in_job : has_all || !is_from_gpu_driver(fault);
  }
}

/// A run that only reads health asks no back end for its devices.
void list_gpus_as_devices(Report& report, const Health& health) {
  std::map<std::string, int> counts;
  for (const PartHealth& gpu : health.parts) {
    if (!is_gpu(gpu) || !gpu.in_job) continue;
    const std::string backend = backend_of(gpu.vendor);
    Device device{report.hosts[0].name,
                  fmt::format("{}:{}", backend, counts[backend]++),
                  backend,
                  gpu.name,
                  true,
                  gpu.uuid,
                  gpu.part.pci_address};
    if (has_reading(gpu, Indicator::kLost)) device.problem = text_of(gpu, Indicator::kLost);
    for (const Unread& each : health.unread) {
      if (each.source == "GPU " + gpu.part.id || each.source == gpu.part.id)
        device.problem = each.reason;
    }
    report.devices.push_back(device);
  }
}

void identify_devices(Report& report, const Health& health) {
  for (Device& device : report.devices) {
    for (const PartHealth& part : health.parts) {
      if (!is_gpu(part) || !same_card(device, card_of(part))) continue;
      device.serial = part.part.serial;
      device.firmware = part.firmware;
    }
  }
}

Path root_of(const HealthTask& task) {
  const std::string preset = variable("ASSAY_HEALTH_ROOT");
  return task.root.value_or(preset.empty() ? "/" : preset);
}

void read_saved_file(const char* option, const std::optional<std::string>& path, const auto& read) {
  try {
    if (path) read(*path);
  } catch (const PlanError& error) {
    throw PlanError(fmt::format("{} {}: {}", option, *path, error.what()));
  }
}

}  // namespace

HealthStep::HealthStep(const Plan& plan, HealthTask task) : plan_(plan), task_(std::move(task)) {
  if (reads_only_health(plan) && !plan.devices.empty() && !asks_only_for_cpu(plan)) {
    throw PlanError(
        "health reads every GPU that this job may use, so --device takes only cpu. To choose GPUs, "
        "set CUDA_VISIBLE_DEVICES or ROCR_VISIBLE_DEVICES");
  }
  read_saved_file("--kernel-log", task_.kernel_log, [&](const std::string& path) {
    health::read_saved_log(path, task_.since_seconds, saved_);
  });
  read_saved_file("--nvidia-smi", task_.nvidia_smi, [&](const std::string& path) {
    health::read_nvidia_smi(as_utf8(file_bytes(path, health::kLargestSmiFile)), saved_);
  });
  if (has_saved_files() && !task_.root) return;
  const Path root = root_of(task_);
  if (root != "/" && !health::path_exists(root / "sys") && !health::path_exists(root / "proc")) {
    throw PlanError(fmt::format("{} {}: it has no folder sys or proc",
                                task_.root ? "--root" : "ASSAY_HEALTH_ROOT", root.string()));
  }
  const bool gpus = !asks_only_for_cpu(plan);
  worker_.emplace(
      HealthQuery{root, task_.since_seconds, gpus, !has_saved_files(), gpus && !has_saved_files()},
      plan.timeout_seconds.value_or(timeout_of({})), Log{plan.verbose});
}

void HealthStep::rename_host(Report& report) const {
  if (const Path root = root_of(task_); root != "/") {
    // The modules can be judged only against the CPU that is running.
    Host& host = report.hosts[0];
    const auto boot = health::file_text(root / "proc/sys/kernel/random/boot_id");
    const bool same = boot && boot == health::file_text("/proc/sys/kernel/random/boot_id");
    host.memory_layout = same ? read_memory_layout(root, host) : std::nullopt;
  }
  auto name =
      task_.root ? health::file_text(Path(*task_.root) / "proc/sys/kernel/hostname") : std::nullopt;
  if (has_saved_files()) {
    const std::string file = task_.nvidia_smi.value_or(task_.kernel_log.value_or(""));
    report.hosts[0] = {name.value_or(file == "-" ? "stdin" : Path(file).stem().string())};
    report.ranks[0] = {report.ranks[0].rank};
  } else if (name) {
    report.hosts[0].name = *name;
    report.hosts[0].hostname.reset();
    identify_host(report.hosts[0], *task_.root, {});
  }
  report.ranks[0].host = report.hosts[0].name;
}

bool HealthStep::begin(Report& report, const std::vector<Target>& selected,
                       const Observer& observer) {
  Host& host = report.hosts[0];
  Health& health = host.health.emplace(worker_ ? worker_->read(observer) : Health{});
  began_at_ = now_seconds();
  health.saved = has_saved_files();
  health.with_tests = !reads_only_health(plan_);
  if (task_.nvidia_smi) {
    std::erase_if(health.parts, [](const PartHealth& each) { return each.vendor == kNvidia; });
    std::erase_if(health.unread, [](const Unread& each) { return each.source == kNvidiaGpus; });
  }
  append(health.sources, saved_.sources);
  append(health.unread, saved_.unread);
  append(health.parts, saved_.parts);
  append(health.faults, saved_.faults);
  health::remove_repeats(health);
  if (health.with_tests) {
    leave_out_unused_gpus(health, host, plan_, selected);
  } else {
    leave_out_hidden_gpus(health, host.environment);
    list_gpus_as_devices(report, health);
  }
  assign_faults(health, !asks_only_for_cpu(plan_));
  identify_devices(report, health);
  return !worker_ || worker_->finished();
}

void HealthStep::end(Report& report, const Observer& observer) {
  Health& health = *report.hosts[0].health;
  // A driver that hung once would cost the timeout again.
  if (!health.with_tests || !worker_->finished()) return;
  const Health later = worker_->read(observer);
  health::add_later_reading(health, later, worker_->finished());
  health.run_seconds = now_seconds() - began_at_;
  assign_faults(health, !asks_only_for_cpu(plan_));
}

}  // namespace assay
