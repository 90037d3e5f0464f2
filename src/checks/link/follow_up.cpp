#include "checks/link/follow_up.hpp"

#include <algorithm>

#include "checks/link/link.hpp"
#include "checks/link/troubles.hpp"
#include "model/result.hpp"

namespace assay::network {
namespace {

/// So few slow links are each measured with the network to itself. More are measured together,
/// which keeps the time short, and keeps an overloaded uplink in view.
constexpr std::size_t kFewLinks = 16;
constexpr int kTriesAlone = 2;
/// Whatever the results, the job ends.
constexpr std::size_t kMostRounds = 96;

std::vector<Seat> seats_of(const End& a, const End& b) {
  const std::set<Seat> seats{{a.rank, a.adapter}, {b.rank, b.adapter}};
  return {seats.begin(), seats.end()};
}

/// Each meeting goes into the first round in which its ranks are free.
std::vector<Round> packed(Round meetings) {
  std::vector<Round> rounds;
  std::map<int, std::set<std::size_t>> busy;  // by rank
  for (Meeting& meeting : meetings) {
    std::size_t round = 0;
    const auto is_busy = [&](const Seat& seat) { return busy[seat.rank].contains(round); };
    while (std::ranges::any_of(meeting.seats, is_busy)) ++round;
    for (const Seat& seat : meeting.seats) busy[seat.rank].insert(round);
    rounds.resize(std::max(rounds.size(), round + 1));
    rounds[round].push_back(std::move(meeting));
  }
  return rounds;
}

Round slow_links(const Report& report, const Standings& standings, Transport via) {
  std::map<std::vector<Seat>, Meeting> by_seats;
  for (const auto& [result, standing] : standings) {
    if (transport_of(*result) != via || (!standing.stands_out && !standing.under_minimum)) continue;
    const auto ends = ends_of(report, *result);
    if (!ends) continue;
    const std::vector<Seat> seats = seats_of(ends->first, ends->second);
    Meeting& meeting =
        by_seats.try_emplace(seats, Meeting{via, seats, {}, text_in(result->params, "rail")})
            .first->second;
    meeting.transfers.push_back(
        {*named<LinkOp>(text_in(result->params, "op")), *count_in(result->params, "bytes")});
  }
  Round slow;
  for (auto& [seats, meeting] : by_seats) slow.push_back(std::move(meeting));
  return slow;
}

}  // namespace

std::vector<Round> FollowUp::repeats(Round slow) {
  const bool few = slow.size() <= kFewLinks;
  std::erase_if(slow, [&](const Meeting& each) {
    Tries& tries = repeated_[each.seats];
    return few ? tries.alone++ >= kTriesAlone : tries.alone + tries.together++ > 0;
  });
  if (!few) return packed(std::move(slow));
  std::vector<Round> rounds;
  for (Meeting& each : slow) rounds.push_back({std::move(each)});
  return rounds;
}

std::vector<Round> FollowUp::new_pairs(Round wanted) {
  std::erase_if(wanted, [&](const Meeting& each) { return !paired_.insert(each.seats).second; });
  return packed(std::move(wanted));
}

std::vector<Round> FollowUp::next(Report& report) {
  const Standings standings = judge_links(report);
  std::vector<Round> rounds = repeats(slow_links(report, standings, via_));
  if (rounds.empty()) {
    Round wanted;
    for (const TroubledNetwork& network : troubles_of(report, standings)) {
      const Result& any = *network.evidence[0];
      if (transport_of(any) != via_) continue;
      for (const auto& [a, b] : network.blame.further) {
        wanted.push_back({via_, seats_of(network.ends[a], network.ends[b]), transfers_,
                          text_in(any.params, "rail")});
      }
    }
    rounds = new_pairs(std::move(wanted));
  }
  rounds.resize(std::min(rounds.size(), kMostRounds - rounds_));
  rounds_ += rounds.size();
  return rounds;
}

}  // namespace assay::network
