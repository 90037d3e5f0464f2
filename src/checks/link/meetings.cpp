#include "checks/link/meetings.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "device/sensor_guard.hpp"
#include "model/gpus.hpp"

namespace assay::network {
namespace {

/// The CPUs of the adapter's NUMA node that the job may use, or else all that it may use. A worker
/// that runs there also gets its buffers there. Empty on a host with one node.
CpuList cpus_near(const Host& host, const Adapter& adapter) {
  if (host.numa_nodes.size() < 2) return {};
  CpuList cpus;
  for (const NumaNode& node : host.numa_nodes) {
    if (node.id == adapter.numa_node) cpus = node.cpus;
  }
  std::erase_if(cpus, [&](int cpu) { return !contains(host.usable_cpus, cpu); });
  return cpus.empty() ? host.usable_cpus : cpus;
}

}  // namespace

bool is_selected(const Rank& rank, const Device& gpu) {
  return std::ranges::count(rank.gpus, gpu.id, &VisibleGpu::id) > 0;
}

Equipment::Equipment(const Report& report) {
  for (const Rank& rank : report.ranks) hosts_.push_back(rank.host);
  for (const Host& host : report.hosts) {
    for (const Adapter& adapter : host.adapters) {
      if (adapter.provider) nearby_[{host.name, adapter.name}] = cpus_near(host, adapter);
    }
  }
  for (const Device& device : report.devices) {
    const int rank = device.rank.value_or(0);
    if (!has_peer_copies(device) || !is_selected(report.ranks.at(rank), device)) continue;
    Gpus& gpus = gpus_.try_emplace(rank, Gpus{device.backend}).first->second;
    if (gpus.backend == device.backend) gpus.indices.push_back(split(device.id, ':').back());
    least_gpu_bytes_ = std::min(least_gpu_bytes_, device.memory_bytes.value_or(UINT64_MAX));
  }
  for (const Result& result : report.results) {
    if (must_stop_load(result)) gpus_.erase(result.rank);
  }
}

std::size_t Equipment::gpu_count(int rank) const {
  const auto found = gpus_.find(rank);
  return found == gpus_.end() ? 0 : found->second.indices.size();
}

Values Equipment::params_of(const Meeting& meeting) const {
  const std::vector<Seat>& seats = meeting.seats;
  if (meeting.via == Transport::kMpi && meeting.transfers[0].op != LinkOp::kPingPong)
    return {{"ranks", std::uint64_t{seats.size()}}};
  Values params;
  if (meeting.via == Transport::kNccl) {
    std::uint64_t gpus = 0;
    for (const Seat& seat : seats) gpus += gpu_count(seat.rank);
    params = {{"gpus", gpus}, {"hosts", std::uint64_t{seats.size()}}};
  }
  if (meeting.via == Transport::kFabric) params["rail"] = meeting.rail;
  if (seats.size() == 1) params["adapter"] = seats[0].adapter;
  if (seats.size() != 2) return params;
  params["from_rank"] = static_cast<std::uint64_t>(seats[0].rank);
  params["to_rank"] = static_cast<std::uint64_t>(seats[1].rank);
  if (meeting.via == Transport::kFabric)
    params.insert({{"from_adapter", seats[0].adapter}, {"to_adapter", seats[1].adapter}});
  return params;
}

std::vector<LinkStep> Equipment::steps_of(const Meeting& meeting) const {
  LinkStep common{meeting.via, {}, meeting.transfers, params_of(meeting)};
  common.place.bytes = std::ranges::max(meeting.transfers, {}, &Transfer::bytes).bytes;
  std::vector<LinkStep> steps;
  std::uint32_t members = 0;
  for (const Seat& seat : meeting.seats) {
    GroupPlace& place = steps.emplace_back(common).place;
    place.places.assign(meeting.seats.size() == 1 ? 2 : 1, seat.adapter);
    if (meeting.via == Transport::kFabric) {
      place.module = "fabric";
      place.cpus = nearby_.at({hosts_[seat.rank], seat.adapter});
    } else if (meeting.via == Transport::kNccl) {
      place.module = gpus_.at(seat.rank).backend;
      place.places = gpus_.at(seat.rank).indices;
    }
    place.first = members;
    members += static_cast<std::uint32_t>(place.places.size());
  }
  for (LinkStep& step : steps) step.place.size = members;
  return steps;
}

}  // namespace assay::network
