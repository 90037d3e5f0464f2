// `assay link` on a simulated network, with the real schedule and the real rules.
#pragma once

#include <fmt/format.h>

#include <functional>

#include "checks/link/scheduler.hpp"
#include "checks/link/transfers.hpp"
#include "cluster/session.hpp"
#include "host/machine.hpp"
#include "model/result.hpp"

namespace assay::testing {

inline constexpr double kPortBytesPerSecond = 50e9;

/// Hosts n0, n1 and so on, each with one rank, and `rails` InfiniBand ports of 400 Gb/s.
inline Report idle_cluster(int hosts, int rails,
                           const std::string& topology = "pack:2 numa:1 pu:2") {
  const Topology layout(topology);
  Machine machine = describe_machine(layout, layout.allowed_cpus(), "/nonexistent", {});
  for (int rail = 0; rail < rails; ++rail) {
    machine.host.adapters.push_back({fmt::format("mlx5_{}", rail), true, 8 * kPortBytesPerSecond,
                                     fmt::format("0000:{}b:00.0", rail), 2 * rail / rails, "verbs",
                                     "IB-0xfe80000000000000"});
  }
  Report report;
  report.command = {"assay", "link"};
  report.complete = true;
  report.launch = Launch{Launcher::kSlurm, hosts};
  for (int rank = 0; rank < hosts; ++rank) {
    machine.host.name = machine.rank.host = fmt::format("n{}", rank);
    machine.rank.rank = rank;
    machine.rank.state = RankState::kFinished;
    report.hosts.push_back(machine.host);
    report.ranks.push_back(machine.rank);
    report.devices.push_back({machine.host.name, "cpu", "cpu", "Synthetic"});
    report.devices.back().rank = rank;
  }
  return report;
}

/// What a meeting meets with.
struct Conditions {
  double share = 0.92;  // of one port's rate
  std::optional<Cause> failure{};
  const char* route = "verbs";
};

using NetworkModel = std::function<Conditions(const network::Meeting& meeting)>;

struct SimulatedLinks {
  Report report;
  std::size_t rounds = 0;
};

inline Result simulated_result(const Rank& rank, const LinkStep& step, const Transfer& transfer,
                               const Conditions& conditions) {
  Result result = blank_link_result(rank, step, transfer);
  if (step.via != Transport::kMpi) result.kernel = conditions.route;
  if (conditions.failure) {
    reject(result, Status::kFail, conditions.failure, "simulated");
    return result;
  }
  const double load = bus_factor(transfer.op, step.place.size);
  const double seconds =
      2e-6 + load * static_cast<double>(transfer.bytes) / (conditions.share * kPortBytesPerSecond);
  const double jitter = 1 + 1e-3 * (rank.rank % 7);
  accept_transfers(result, {seconds * jitter, seconds * jitter * 1.01, seconds * 1.03},
                   transfer.op < LinkOp::kAllReduce ? 0 : step.place.size);
  return result;
}

inline SimulatedLinks simulate_links(Report report, const LinkTask& task,
                                     const NetworkModel& model) {
  std::vector<int> ends;
  for (const Rank& rank : report.ranks) ends.push_back(rank.rank);
  std::vector<std::vector<Result>> results(ends.size());
  const auto so_far = [&] {
    Report all = report;
    for (const auto& own : results) all.results.insert(all.results.end(), own.begin(), own.end());
    return all;
  };
  network::Scheduler scheduler(task, ends, so_far);
  std::size_t rounds = 0;
  for (network::Round round; !(round = scheduler.next_round()).empty(); ++rounds) {
    std::vector<bool> busy(ends.size());
    for (const network::Meeting& meeting : round) {
      for (const network::Seat& seat : meeting.seats) {
        if (busy[seat.rank]) throw std::logic_error("a rank has two meetings in one round");
        busy[seat.rank] = true;
      }
      const LinkStep step = scheduler.steps_of(meeting)[0];
      const Rank& rank = report.ranks[meeting.seats[0].rank];
      const Conditions conditions = model(meeting);
      for (const Transfer& transfer : step.transfers)
        keep_best_link(results[rank.rank], simulated_result(rank, step, transfer, conditions));
    }
  }
  return {cluster::finalize_report(so_far()), rounds};
}

}  // namespace assay::testing
