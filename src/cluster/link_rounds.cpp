#include "cluster/link_rounds.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace assay::cluster {

void LinkRounds::begin_round(std::vector<BarrierReleased>& replies) {
  round_ = scheduler_.next_round();
  opened_.clear();
  for (BarrierReleased& reply : replies) reply.more_rounds = !round_.empty();
  for (const network::Meeting& meeting : round_) {
    std::vector<LinkStep> steps = scheduler_.steps_of(meeting);
    for (std::size_t i = 0; i < steps.size(); ++i)
      replies[meeting.seats[i].rank].step = std::move(steps[i]);
  }
}

void LinkRounds::opened(int rank, std::optional<GroupOpened> own) {
  if (own) opened_[rank] = std::move(*own);
}

void LinkRounds::connect(std::vector<BarrierReleased>& replies) {
  for (const network::Meeting& meeting : round_) {
    const auto has_opened = [&](const network::Seat& seat) { return opened_.contains(seat.rank); };
    if (!std::ranges::all_of(meeting.seats, has_opened)) continue;
    GroupOpened group;
    for (const network::Seat& seat : meeting.seats)
      append(group.addresses, opened_[seat.rank].addresses);
    for (const network::Seat& seat : meeting.seats) replies[seat.rank].group = group;
  }
}

}  // namespace assay::cluster
