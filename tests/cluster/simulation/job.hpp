// Simulated machines and jobs.
#pragma once

#include <fmt/format.h>

#include "cluster/coordinator.hpp"
#include "cluster/session.hpp"
#include "core/clock.hpp"
#include "host/identity.hpp"
#include "host/machine.hpp"
#include "placement/cpus.hpp"
#include "placement/setup.hpp"

namespace assay::testing {

/// A rank of `assay placement` before it measures, on a machine in hwloc's synthetic notation.
inline Report rank_on(const Topology& topology, const CpuList& cpus, const Texts& variables = {}) {
  Machine machine = describe_machine(topology, cpus, "/nonexistent", {});
  machine.host.name = machine.rank.host = "n1";
  placement::describe_threading(machine.rank, {}, variables);
  Report report;
  report.command = {"assay", "placement"};
  report.complete = true;
  report.hosts = {machine.host};
  report.ranks = {machine.rank};
  report.devices = {{"n1", "cpu", "cpu", "Synthetic"}};
  report.placement = placement::memory_plan({}, 1);
  return report;
}

/// Places the threads close on cores, and adds the results of a machine that does `rate` a CPU.
inline void simulate_run(Report& report, const Share& share, double rate = 5e10) {
  Rank& rank = report.ranks[0];
  rank.share = share.cpus;
  const std::vector<CpuList> cores = placement::cores_of(report.hosts[0], placement::used_by(rank));
  const std::uint64_t threads = *rank.threads_asked;
  for (std::size_t i = 0; i < threads; ++i) {
    const CpuList& core = cores[threads <= cores.size() ? i : i * cores.size() / threads];
    rank.threads.push_back({core, {core[0]}});
  }
  const auto obtained =
      static_cast<double>(std::min<std::size_t>(threads, placement::used_by(rank).size()));
  for (const char* op : {"matmul", "tensordot"}) {
    Result result{"placement",
                  rank.host,
                  rank.rank,
                  "cpu",
                  "blas",
                  {{"op", op},
                   {"dtype", "fp32"},
                   {"m", 4096UL},
                   {"n", 4096UL},
                   {"k", 4096UL},
                   {"threads", threads}},
                  Status::kPass,
                  true};
    const double seconds = 1.4e11 / (rate * obtained);
    result.seconds = Seconds{seconds, seconds, seconds, 4};
    result.rate = Rate{rate * obtained, "flop/s"};
    result.metrics = {{"cpu_over_wall", obtained},
                      {"total_seconds", 4 * seconds},
                      {"cpu_seconds", 4 * seconds * obtained},
                      {"waiting_over_wall", 0.0},
                      {"checksum", "0badcafe"}};
    report.results.push_back(result);
  }
}

/// Spent on what the other ranks would do, each on its own CPUs: making and serializing their
/// reports.
inline double others_seconds = 0;

/// Takes the ranks through a job, with every message serialized and parsed. `rank_at` gives each
/// one's first report.
template <class RankAt>
Report simulate_job(int size, Launcher launcher, const RankAt& rank_at) {
  cluster::Coordinator coordinator(size, 60);
  const auto own = [&](int rank) {
    Report report = rank_at(rank);
    report.ranks[0].rank = rank;
    report.launch = Launch{launcher, size};
    return report;
  };
  const auto receive = [&](int rank, const auto& write) {
    const double start = now_seconds();
    const std::string bytes = cluster::serialize(write());
    others_seconds += now_seconds() - start;
    coordinator.receive(rank, cluster::message_from(bytes));
  };
  for (int rank = 0; rank < size; ++rank) {
    receive(rank, [&] { return cluster::ReportUpdate{own(rank)}; });
    receive(rank, [] { return cluster::BarrierReached{}; });
  }
  for (const cluster::Outgoing& each : coordinator.poll(0)) {
    const std::string release = cluster::serialize(each.message);
    receive(each.to, [&] {
      Report report = own(each.to);
      const Share share = std::get<cluster::BarrierReleased>(cluster::message_from(release)).share;
      for (VisibleGpu& gpu : report.ranks[0].gpus) {
        gpu.own = std::count(share.gpus.begin(), share.gpus.end(), gpu.identity) > 0;
      }
      set_host_name(report, share.host_name);
      simulate_run(report, share);
      return cluster::ReportUpdate{std::move(report), 0, true};
    });
  }
  return cluster::finalize_report(std::move(coordinator).report());
}

/// Hosts of two sockets and 128 CPUs, with 48 threads for each rank, which is bound to one core.
inline Report badly_bound_job(int size, int ranks_per_host) {
  const Topology topology("pack:2 numa:1 core:32 pu:2");
  std::vector<Report> local;
  local.reserve(ranks_per_host);
  for (int i = 0; i < ranks_per_host; ++i) {
    local.push_back(rank_on(topology, {2 * i, 2 * i + 1}, {{"OMP_NUM_THREADS", "48"}}));
  }
  return simulate_job(size, Launcher::kOpenMpi, [&](int rank) {
    Report report = local[rank % ranks_per_host];
    report.hosts[0].name = report.ranks[0].host = report.devices[0].host =
        fmt::format("n{:05}", rank / ranks_per_host);
    return report;
  });
}

}  // namespace assay::testing
