// Who meets whom, in rounds in which each member has at most one partner.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace assay::network {

/// The lower member comes first.
using Pair = std::pair<std::size_t, std::size_t>;
using Pairs = std::vector<Pair>;

/// At most log2 N + 1 rounds: each member meets both its neighbours, and then members at each power
/// of two, the farthest first. Any run of neighbours, such as the hosts of a switch, is so joined
/// within itself and to the rest.
std::vector<Pairs> sparse_rounds(std::size_t members);

/// The first rounds of a tournament in which every pair meets once: N - 1 rounds, or N if N is odd.
std::vector<Pairs> tournament_rounds(std::size_t members, std::uint64_t most);

}  // namespace assay::network
