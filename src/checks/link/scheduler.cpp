#include "checks/link/scheduler.hpp"

#include <algorithm>
#include <bit>

#include "checks/link/adapters.hpp"
#include "checks/link/link.hpp"
#include "checks/link/pairing.hpp"
#include "checks/link/standings.hpp"
#include "checks/link/transfers.hpp"
#include "checks/link/troubles.hpp"
#include "core/sizes.hpp"
#include "core/text.hpp"
#include "model/result.hpp"

namespace assay::network {
namespace {

/// 256 MB is known to be too little for NCCL's full rate.
constexpr std::uint64_t kNcclBytes = 1024 * kMiB;
/// Both neighbours and one far partner. They suffice for latency, and for each of many rails.
constexpr std::size_t kFirstRounds = 3;

/// As in nccl-tests, the size is that of all members' blocks, and a block is a multiple of 16
/// bytes.
std::uint64_t fitted_bytes(LinkOp op, std::uint64_t bytes, std::uint64_t members) {
  if (op == LinkOp::kAllReduce) return 4 * words_in(bytes);
  if (op == LinkOp::kPingPong || op == LinkOp::kLoopback) return bytes;
  return bytes / (16 * members) * 16 * members;
}

std::vector<Transfer> transfers_of(LinkOp op, const std::vector<std::uint64_t>& sizes,
                                   std::uint64_t members = 1) {
  std::vector<Transfer> transfers;
  for (const std::uint64_t size : sizes) {
    const std::uint64_t bytes = fitted_bytes(op, size, members);
    if (bytes > (transfers.empty() ? 0 : transfers.back().bytes)) transfers.push_back({op, bytes});
  }
  return transfers;
}

}  // namespace

Scheduler::Scheduler(LinkTask task, std::vector<int> ends, std::function<Report()> report)
    : task_(std::move(task)), ends_(std::move(ends)), report_(std::move(report)) {}

Round Scheduler::next_round() {
  std::optional<Report> report;
  while (planned_.empty() && (stage_ != Stage::kDone || follow_up_)) {
    if (!report) report = report_();
    if (!equipment_) equipment_.emplace(*report);
    std::vector<Round> rounds;
    if (follow_up_) {
      rounds = follow_up_->next(*report);
      if (rounds.empty()) follow_up_.reset();
    } else {
      rounds = begin_stage(*report);
      stage_ = static_cast<Stage>(static_cast<int>(stage_) + 1);
    }
    std::ranges::move(rounds, std::back_inserter(planned_));
  }
  if (planned_.empty()) return {};
  Round round = std::move(planned_.front());
  planned_.pop_front();
  return round;
}

std::vector<Round> Scheduler::begin_stage(Report& report) {
  const Transport via = stage_ <= Stage::kMpiAllReduce ? Transport::kMpi
                        : stage_ <= Stage::kRails      ? Transport::kFabric
                                                       : Transport::kNccl;
  if (!uses(task_, via) || (via != Transport::kFabric && report.ranks.size() < 2)) return {};
  if (via == Transport::kMpi && !has_mpi(report)) return {};
  Meeting all{via};
  switch (stage_) {
    case Stage::kMpiPairs:
      for (const int rank : ends_) all.seats.push_back({rank});
      all.transfers = host_transfers(LinkOp::kPingPong);
      return pair_rounds(all, SIZE_MAX);
    case Stage::kMpiAllReduce:
      for (const Rank& rank : report.ranks) all.seats.push_back({rank.rank});
      all.transfers = host_transfers(LinkOp::kAllReduce);
      return {{all}};
    case Stage::kLoopbacks: return loopbacks(report);
    case Stage::kRails: return rails(report);
    case Stage::kNcclCollectives:
      all = nccl_collectives();
      return all.seats.size() < 2 ? std::vector<Round>{} : std::vector<Round>{{all}};
    default: return nccl_pairs(report);
  }
}

std::vector<Transfer> Scheduler::host_transfers(LinkOp op) const {
  return transfers_of(op, sizes_of(task_, kHostLinkBytes));
}

/// The pairs of one large meeting's seats, to be followed up.
std::vector<Round> Scheduler::pair_rounds(const Meeting& all, std::size_t most_sparse_rounds) {
  follow_up_.emplace(all.via, all.transfers);
  const bool sparse = !task_.most_rounds;
  std::vector<Round> rounds;
  for (const Pairs& pairs : sparse ? sparse_rounds(all.seats.size())
                                   : tournament_rounds(all.seats.size(), *task_.most_rounds)) {
    if (sparse && rounds.size() == most_sparse_rounds) break;
    const bool all_sizes = !sparse || rounds.size() < kFirstRounds;
    Round& round = rounds.emplace_back();
    for (const auto& [a, b] : pairs) {
      round.push_back({all.via,
                       {all.seats[a], all.seats[b]},
                       all_sizes ? all.transfers : std::vector{all.transfers.back()},
                       all.rail});
    }
  }
  return rounds;
}

/// Each host tests one adapter at a time.
std::vector<Round> Scheduler::loopbacks(const Report& report) const {
  std::map<std::string_view, int> first_ranks;
  for (const int rank : ends_) first_ranks.try_emplace(report.ranks[rank].host, rank);
  std::map<int, std::size_t> tested;
  std::vector<Round> rounds;
  for (const Rail& rail : rails_of(report)) {
    for (const auto& [host, adapter] : rail.ports) {
      const int rank = first_ranks.at(host);
      const std::size_t round = tested[rank]++;
      rounds.resize(std::max(rounds.size(), round + 1));
      rounds[round].push_back({Transport::kFabric,
                               {{rank, adapter->name}},
                               host_transfers(LinkOp::kLoopback),
                               rail.name});
    }
  }
  return rounds;
}

std::vector<Round> Scheduler::rails(const Report& report) {
  std::vector<Round> rounds;
  for (const Rail& rail : rails_of(report)) {
    Meeting all{Transport::kFabric, {}, host_transfers(LinkOp::kPingPong), rail.name};
    for (const int rank : ends_) {
      const auto port = rail.ports.find(report.ranks[rank].host);
      if (port != rail.ports.end() && rail.joins_hosts)
        all.seats.push_back({rank, port->second->name});
    }
    append(rounds, pair_rounds(all, kFirstRounds));
  }
  return rounds;
}

Meeting Scheduler::nccl_collectives() const {
  Meeting all{Transport::kNccl};
  std::uint64_t gpus = 0;
  for (const int rank : ends_) {
    if (equipment_->gpu_count(rank) > 0) all.seats.push_back({rank});
    gpus += equipment_->gpu_count(rank);
  }
  if (gpus == 0) return all;
  const std::vector<std::uint64_t> sizes =
      sizes_of(task_, std::min(kNcclBytes, std::bit_floor(equipment_->least_gpu_bytes() / 4)));
  for (const LinkOp op : {LinkOp::kAllReduce, LinkOp::kAllGather, LinkOp::kAllToAll})
    append(all.transfers, transfers_of(op, sizes, gpus));
  return all;
}

/// A pair takes seconds to connect, so pairs are tested only if the whole job leaves a doubt.
std::vector<Round> Scheduler::nccl_pairs(Report& report) {
  Meeting all = nccl_collectives();
  if (all.seats.size() < 2) return {};
  const Standings standings = judge_links(report);
  bool in_doubt = false;
  for (const Result& result : report.results) {
    if (transport_of(result) != Transport::kNccl) continue;
    if (is_local_failure(result)) return {};
    in_doubt |=
        !result.rate || standings.at(&result).under_minimum || standings.at(&result).no_port_rate;
  }
  std::erase_if(all.transfers, [](const Transfer& each) { return each.op != LinkOp::kAllReduce; });
  all.transfers = {all.transfers.back()};
  // Two hosts are a pair already.
  if (all.seats.size() == 2) follow_up_.emplace(all.via, all.transfers);
  const bool wanted = all.seats.size() > 2 && (in_doubt || task_.most_rounds);
  return wanted ? pair_rounds(all, SIZE_MAX) : std::vector<Round>{};
}

}  // namespace assay::network
