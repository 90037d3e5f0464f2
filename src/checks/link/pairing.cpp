#include "checks/link/pairing.hpp"

#include <algorithm>
#include <bit>

namespace assay::network {

std::vector<Pairs> sparse_rounds(std::size_t members) {
  if (members < 2) return {};
  const auto at_distance = [&](std::size_t distance) {
    Pairs pairs;
    for (std::size_t member = 0; member + distance < members; ++member) {
      if ((member & distance) == 0) pairs.emplace_back(member, member + distance);
    }
    return pairs;
  };
  std::vector<Pairs> rounds{at_distance(1)};
  if (members == 2) return rounds;
  Pairs& shifted = rounds.emplace_back();
  for (std::size_t member = 1; member + 1 < members; member += 2)
    shifted.emplace_back(member, member + 1);
  if (members % 2 == 0) shifted.emplace_back(0, members - 1);
  // Across the middle, which gives every member a far partner.
  const std::size_t half = (members + 1) / 2;
  Pairs& across = rounds.emplace_back();
  for (std::size_t member = 0; member + half < members; ++member)
    across.emplace_back(member, member + half);
  for (std::size_t distance = std::bit_floor(half - 1); distance > 1; distance /= 2)
    rounds.push_back(at_distance(distance));
  return rounds;
}

// In a ring of odd length, two members are paired if their indices sum to the round. The one left
// over is paired with the member outside the ring, if there is one.
std::vector<Pairs> tournament_rounds(std::size_t members, std::uint64_t most) {
  const std::size_t ring = members < 2 ? 0 : (members - 1) | 1;
  std::vector<Pairs> rounds(std::min<std::uint64_t>(ring, most));
  for (std::size_t round = 0; round < rounds.size(); ++round) {
    for (std::size_t member = 0; member < ring; ++member) {
      const std::size_t partner = (round + ring - member) % ring;
      if (partner > member) rounds[round].emplace_back(member, partner);
      if (partner == member && ring < members) rounds[round].emplace_back(member, ring);
    }
  }
  return rounds;
}

}  // namespace assay::network
