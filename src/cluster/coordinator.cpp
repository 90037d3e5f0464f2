#include "cluster/coordinator.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "checks/link/link.hpp"
#include "host/identity.hpp"

namespace assay::cluster {

Coordinator::Coordinator(int size, double timeout_seconds, std::optional<LinkTask> links)
    : members_(size), running_(size), timeout_seconds_(timeout_seconds), links_(std::move(links)) {}

void Coordinator::receive(int rank, Message message) {
  Member& member = members_.at(rank);
  member.silent_seconds = 0;
  if (const auto* heartbeat = std::get_if<Heartbeat>(&message)) {
    member.host = heartbeat->host;
    outbox_.push_back({rank, Heartbeat{members_[0].host}});
  } else if (std::holds_alternative<Halt>(message) && !halted_seconds_) {
    halted_seconds_ = 0;
    for (int each = 0; each < std::ssize(members_); ++each) outbox_.push_back({each, message});
  }
  // A stalled rank cannot rejoin, because the others have continued without it.
  if (member.state != RankState::kRunning) return;
  if (auto* reached = std::get_if<BarrierReached>(&message)) {
    member.waiting = reached->stage;
    if (rounds_) rounds_->opened(rank, std::move(reached->group));
  }
  if (auto* update = std::get_if<ReportUpdate>(&message)) handle(member, std::move(*update));
}

void Coordinator::handle(Member& member, ReportUpdate update) {
  std::vector<Result> results = std::move(member.report.results);
  results.resize(std::min<std::size_t>(results.size(), update.kept));
  for (Result& result : update.report.results) {
    // MPI cannot be finalized while a message is pending.
    if (transport_of(result) == Transport::kMpi && result.cause == Cause::kWorkerStalled)
      clean_ = false;
    results.push_back(std::move(result));
  }
  member.report = std::move(update.report);
  member.report.results = std::move(results);
  changed_ = true;
  if (update.finished) end(member, RankState::kFinished);
}

void Coordinator::end(Member& member, RankState state) {
  member.state = state;
  member.waiting.reset();
  --running_;
  changed_ = true;
  clean_ &= state == RankState::kFinished;
}

std::vector<Outgoing> Coordinator::poll(double seconds) {
  if (halted_seconds_) *halted_seconds_ += seconds;
  for (Member& member : members_) {
    if (member.state != RankState::kRunning || &member == members_.data()) continue;
    member.silent_seconds += seconds;
    if (halted_seconds_ > kHaltSeconds) {
      end(member, RankState::kLost);
    } else if (member.silent_seconds > timeout_seconds_) {
      end(member, RankState::kStalled);
    }
  }
  release();
  return std::exchange(outbox_, {});
}

void Coordinator::release() {
  std::optional<Stage> earliest;
  for (const Member& member : members_) {
    if (member.state != RankState::kRunning) continue;
    if (!member.waiting) return;
    earliest = std::min(earliest.value_or(*member.waiting), *member.waiting);
  }
  std::vector<int> ranks;
  for (int rank = 0; earliest && rank < std::ssize(members_); ++rank) {
    if (members_[rank].waiting == earliest) ranks.push_back(rank);
  }
  const bool all_running = running_ == members_.size() && clean_ && !halted_seconds_;
  if (ranks.empty()) return;
  std::vector<BarrierReleased> replies(members_.size(), {all_running});
  if (earliest == Stage::kSetup) give_shares(ranks, replies);
  if (earliest == Stage::kLinks && rounds_ && all_running) rounds_->begin_round(replies);
  if (earliest == Stage::kConnect && rounds_ && all_running) rounds_->connect(replies);
  for (const int rank : ranks) {
    members_[rank].waiting.reset();
    outbox_.push_back({rank, std::move(replies[rank])});
  }
}

void Coordinator::give_shares(const std::vector<int>& ranks,
                              std::vector<BarrierReleased>& replies) {
  std::vector<const Report*> reports(ranks.size());
  for (std::size_t i = 0; i < ranks.size(); ++i) reports[i] = &members_[ranks[i]].report;
  std::vector<Share> shares = partition_hosts(reports);
  // One rank represents each host. On a single host, the links between its ranks are all there is.
  const bool one_host = shares[0].neighbours == ranks.size();
  std::vector<int> ends;
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    if (one_host || shares[i].first_on_host) ends.push_back(ranks[i]);
    // The rank may stall before it sends its report again.
    set_host_name(members_[ranks[i]].report, shares[i].host_name);
    replies[ranks[i]].share = std::move(shares[i]);
  }
  if (links_) rounds_.emplace(network::Scheduler(*links_, ends, [this] { return report(); }));
}

/// Moves what it takes of each member, unless they are const.
template <class Members>
Report Coordinator::merge_reports(Members& members) {
  Report all = members[0].report;
  all.hosts.clear();
  all.ranks.clear();
  all.devices.clear();
  all.problems.clear();
  all.results.clear();
  if (all.model) all.model->devices.clear();
  all.ranks.reserve(members.size());
  all.results.reserve(members.size() * members[0].report.results.size());
  std::set<std::string> hosts;
  std::set<std::tuple<std::string, std::string, std::string>> problems;
  for (int number = 0; number < std::ssize(members); ++number) {
    auto& member = members[number];
    auto& own = member.report;
    Rank& rank = all.ranks.emplace_back(Rank{0, member.host});
    if (!own.ranks.empty()) rank = std::move(own.ranks[0]);
    rank.rank = number;
    rank.state = member.state;
    all.complete &= own.complete && member.state == RankState::kFinished;
    if (!all.injected) all.injected = own.injected;
    if (!own.hosts.empty() && hosts.insert(rank.host).second)
      all.hosts.push_back(std::move(own.hosts[0]));
    for (auto& device : own.devices) all.devices.emplace_back(std::move(device)).rank = number;
    for (auto& result : own.results) all.results.emplace_back(std::move(result)).rank = number;
    if (own.model) {
      if (!all.model) all.model.emplace(*own.model).devices.clear();
      for (auto& device : own.model->devices)
        all.model->devices.emplace_back(std::move(device)).rank = number;
    }
    for (const Problem& problem : own.problems) {
      if (problems.emplace(problem.host, problem.subject, problem.reason).second) {
        all.problems.push_back(problem);
      }
    }
  }
  return all;
}

Report Coordinator::report() const& { return merge_reports(members_); }
Report Coordinator::report() && { return merge_reports(members_); }

}  // namespace assay::cluster
