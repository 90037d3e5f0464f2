#include "history/timeline.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/utc.hpp"
#include "model/findings.hpp"

namespace assay {

Timeline::Timeline(const std::vector<MachineReports>& machines) {
  for (std::size_t machine = 0; machine < machines.size(); ++machine) {
    for (const Node& node : machines[machine]) {
      if (!node.time || node.future) continue;
      runs_.push_back({&node, machine});
      for (const GpuIdentity& gpu : node.gpus) {
        if (!gpu.uuid->empty() && !gpu.serial->empty()) uuids_.emplace(*gpu.serial, *gpu.uuid);
      }
    }
  }
  std::ranges::stable_sort(runs_, {}, [](const PastRun& each) { return *each.node->time; });
  for (const PastRun& run : runs_) {
    for (const GpuIdentity& gpu : run.node->gpus) {
      std::vector<Sighting>& arrivals = arrivals_[identity_of(gpu)];
      if (arrivals.empty() || arrivals.back().run.machine != run.machine)
        arrivals.push_back({run, &gpu});
    }
  }
  // Virtual GPUs can all have one serial number, which then goes round the hosts again and again.
  std::erase_if(arrivals_, [](const auto& each) {
    std::set<std::size_t> visited;
    std::set<double> times;
    for (const Sighting& arrival : each.second) {
      visited.insert(arrival.run.machine);
      times.insert(*arrival.run.node->time);
    }
    return each.second.size() > 2 * visited.size() || times.size() < each.second.size();
  });
}

/// The instances of a partitioned card share its serial number, so the UUID comes first.
std::string_view Timeline::identity_of(const GpuIdentity& gpu) const {
  if (!gpu.uuid->empty()) return *gpu.uuid;
  const auto known = uuids_.find(*gpu.serial);
  return known != uuids_.end() ? known->second : std::string_view(*gpu.serial);
}

TrackedPart Timeline::part_of(const PastRun& run, const GpuIdentity* gpu,
                              std::string_view name) const {
  if (gpu != nullptr && arrivals_.contains(identity_of(*gpu)))
    return {TrackedPart::kAnywhere, identity_of(*gpu)};
  return {run.machine, name};
}

std::vector<Finding> Timeline::moves(const std::set<std::string>& hosts) const {
  std::vector<Finding> notes;
  for (const auto& [identity, arrivals] : arrivals_) {
    for (std::size_t i = 1; i < arrivals.size(); ++i) {
      const Node& before = *arrivals[i - 1].run.node;
      const Node& after = *arrivals[i].run.node;
      const GpuIdentity& gpu = *arrivals[i].gpu;
      if (!hosts.contains(before.name) && !hosts.contains(after.name)) continue;
      notes.push_back(
          {name_of(Code::kDeviceMoved), Severity::kInfo, after.name, *gpu.device,
           fmt::format("This {} ({}) was in {} before {}.", *gpu.name,
                       gpu.serial->empty() ? *gpu.uuid : "serial " + *gpu.serial, before.name,
                       date_of(after.started)),
           "None is needed. A fault that moves with a card is the card's, and not the slot's."});
    }
  }
  return notes;
}

const GpuIdentity* gpu_in(const Node& node, std::string_view device, std::optional<int> rank) {
  const auto found = std::ranges::find_if(node.gpus, [&](const GpuIdentity& each) {
    return *each.device == device && (!each.rank || !rank || each.rank == rank);
  });
  return found == node.gpus.end() ? nullptr : &*found;
}

}  // namespace assay
