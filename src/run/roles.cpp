#include "run/roles.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "checks/link/link.hpp"
#include "core/sizes.hpp"
#include "core/text.hpp"
#include "host/identity.hpp"
#include "host/machine.hpp"
#include "model/gpus.hpp"
#include "model/levels.hpp"
#include "model/pytorch.hpp"
#include "placement/cpus.hpp"
#include "placement/setup.hpp"
#include "run/torch_engine.hpp"

namespace assay {
namespace {

/// The product on the CPUs, and before it a copy to each GPU, which is what a far one costs.
std::vector<Wave> placement_waves(const Assignment& common, const std::vector<Target>& targets,
                                  const Rank& rank) {
  std::vector<Wave> waves;
  for (const Target& target : targets) {
    Assignment assignment = common;
    assignment.target = target;
    if (target.device.backend == "cpu") {
      assignment.environment = placement::worker_variables(rank);
      waves.push_back({assignment});
    } else if (target.has(ASSAY_DEVICE_TRANSFERS) &&
               !task_in<PlacementTask>(common.plan)->affinity_only) {
      assignment.plan.tasks = {MemoryTask{{MemoryOp::kH2d}, {64 * kMiB}}};
      assignment.plan.engine = "auto";
      waves.insert(waves.begin(), {assignment});
    }
  }
  return waves;
}

}  // namespace

std::vector<Wave> link_waves(const Assignment& common, const std::vector<Target>& targets) {
  std::vector<Wave> waves;
  for (const char* backend : {"cuda", "hip"}) {
    Assignment assignment = common;
    for (const Target& target : targets) {
      if (target.device.backend == backend && has_peer_copies(target.device))
        assignment.peers.push_back(target);
    }
    if (assignment.peers.size() < 2) continue;
    assignment.target = assignment.peers[0];
    assignment.essential = measures_only_links(common.plan);
    waves.push_back({assignment});
  }
  return waves;
}

void take_share(const Share& share, Report& report, Assignment& common,
                std::vector<Target>& targets) {
  Rank& rank = report.ranks[0];
  Host& host = report.hosts[0];
  set_host_name(report, share.host_name);
  common.host.name = share.host_name;
  rank.share = common.cpus = share.cpus;
  common.memory_bytes = share.memory_bytes;
  if (report.placement) {
    host.planned_bytes = report.placement->rank_bytes * share.neighbours;
    common.threads = placement::threads_to_start(rank);
  } else if (share.neighbours > 1 && !common.plan.threads) {
    const auto quota =
        host.cpu_quota ? std::optional(*host.cpu_quota / share.neighbours) : std::nullopt;
    common.threads = default_threads(placement::used_by(rank).size(), quota);
  }
  const bool links = measures_only_links(common.plan);
  std::map<std::string, bool> owned;
  for (VisibleGpu& gpu : rank.gpus) {
    owned[gpu.id] = gpu.own = links ? share.first_on_host : contains(share.gpus, gpu.identity);
  }
  // A GPU that no rank measures is listed once for the host.
  const auto is_for_other_rank = [&](const Device& device) {
    return device.gpu && !(owned.contains(device.id) ? owned[device.id] : share.first_on_host);
  };
  std::erase_if(targets, [&](const Target& each) { return is_for_other_rank(each.device); });
  std::erase_if(report.devices, is_for_other_rank);
  for (Device& device : report.devices) {
    if (device.backend == "cpu") device.threads = common.threads;
  }
}

std::vector<Wave> waves_for(const Assignment& common, const std::vector<Target>& targets,
                            const Rank& rank) {
  if (task_in<PlacementTask>(common.plan) != nullptr) return placement_waves(common, targets, rank);
  return measures_devices(common.plan) ? schedule(common, targets, rank) : std::vector<Wave>{};
}

void add_torch_waves(const std::vector<Target>& engines, std::vector<Wave>& waves) {
  std::vector<Wave> all;
  for (const Wave& wave : waves) {
    all.push_back(wave);
    Wave through_torch;
    for (Assignment assignment : wave) {
      const auto engine = std::find_if(engines.begin(), engines.end(), [&](const Target& each) {
        return each.device.id == assignment.target.device.id;
      });
      assignment.plan.tasks = product_tasks(assignment.plan);
      if (engine == engines.end() || assignment.plan.tasks.empty()) continue;
      assignment.target = *engine;
      assignment.plan.engine = kTorch;
      assignment.essential = false;
      through_torch.push_back(assignment);
    }
    if (!through_torch.empty()) all.push_back(through_torch);
  }
  waves = std::move(all);
}

Stage stage_of(const Wave& wave) {
  if (!wave[0].peers.empty()) return Stage::kGpuLinks;
  const bool together = wave[0].target.device.gpu || has_job(wave[0].plan, JobKind::kSustained);
  return together ? Stage::kTogether : Stage::kAlone;
}

}  // namespace assay
