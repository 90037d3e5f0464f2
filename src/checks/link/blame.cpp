#include "checks/link/blame.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/text.hpp"

namespace assay::network {
namespace {

using Ends = std::vector<std::size_t>;

/// Among this many ends, all pairs are tested before groups are reported.
constexpr std::size_t kFewEnds = 16;
/// A suspect is tried with this many groups, in case it belongs to one of them.
constexpr std::size_t kMostGroupsToMeet = 4;

class Graph {
 public:
  Graph(std::size_t ends, const std::vector<Edge>& edges)
      : edges_(edges), good_(ends), bad_(ends), group_of_(ends, kNone), blamed_(ends) {
    for (const Edge& edge : edges) {
      (edge.bad ? bad_ : good_)[edge.a].push_back(edge.b);
      (edge.bad ? bad_ : good_)[edge.b].push_back(edge.a);
    }
    for (std::size_t end = 0; end < ends; ++end) {
      if (is_vouched_for(end) && group_of_[end] == kNone) add_group(end);
    }
  }

  Blame judge(Proof proof) {
    Blame blame;
    blame_those([&](std::size_t end) { return !is_vouched_for(end) && witnesses(end) >= 2; });
    if (splits_into_groups()) {
      blame.groups = groups_;
      std::ranges::stable_sort(blame.groups, {}, &Ends::size);
    } else if (proof != Proof::kAllLinks) {
      blame_those([&](std::size_t end) { return is_centre(end, proof); });
    }
    for (std::size_t end = 0; end < blamed_.size(); ++end) {
      if (blamed_[end]) blame.culprits.push_back(end);
    }
    for (std::size_t i = 0; i < edges_.size(); ++i) {
      if (!is_open(edges_[i])) continue;
      const bool between = !blame.groups.empty() && joins_groups(edges_[i]);
      (between ? blame.between_groups : blame.unexplained).push_back(i);
    }
    blame.further =
        !blame.groups.empty() && good_.size() <= kFewEnds ? pairs_not_met() : pairs_for_suspects();
    return blame;
  }

 private:
  static constexpr std::size_t kNone = SIZE_MAX;

  [[nodiscard]] bool is_vouched_for(std::size_t end) const { return !good_[end].empty(); }
  [[nodiscard]] bool have_met(std::size_t a, std::size_t b) const {
    return contains(good_[a], b) || contains(bad_[a], b);
  }
  /// Its bad links whose other end has a good one.
  [[nodiscard]] std::size_t witnesses(std::size_t end) const {
    return std::ranges::count_if(bad_[end], [&](auto other) { return is_vouched_for(other); });
  }
  [[nodiscard]] bool is_open(const Edge& edge) const {
    return edge.bad && !blamed_[edge.a] && !blamed_[edge.b];
  }
  [[nodiscard]] std::size_t open_links(std::size_t end) const {
    return std::ranges::count_if(bad_[end], [&](auto other) { return !blamed_[other]; });
  }
  [[nodiscard]] bool joins_groups(const Edge& edge) const {
    return is_vouched_for(edge.a) && is_vouched_for(edge.b) &&
           group_of_[edge.a] != group_of_[edge.b];
  }

  void add_group(std::size_t start) {
    Ends group{start};
    group_of_[start] = groups_.size();
    for (std::size_t i = 0; i < group.size(); ++i) {
      for (const std::size_t next : good_[group[i]]) {
        if (std::exchange(group_of_[next], groups_.size()) == kNone) group.push_back(next);
      }
    }
    std::ranges::sort(group);
    groups_.push_back(std::move(group));
  }

  /// All are judged on the same evidence, so that the order of the ends does not matter.
  template <class Guilty>
  void blame_those(const Guilty& guilty) {
    std::vector<bool> next = blamed_;
    for (std::size_t end = 0; end < next.size(); ++end) next[end] = next[end] || guilty(end);
    blamed_ = std::move(next);
  }

  /// Links that all have one end in common point to that end, and not to a switch.
  [[nodiscard]] bool splits_into_groups() const {
    std::map<std::size_t, std::size_t> links_of_end;
    std::size_t between = 0;
    for (const Edge& edge : edges_) {
      if (!is_open(edge) || !joins_groups(edge)) continue;
      ++between;
      ++links_of_end[edge.a];
      ++links_of_end[edge.b];
    }
    return between > 0 &&
           std::ranges::all_of(links_of_end, [&](auto& each) { return each.second < between; });
  }

  /// Whether it has several bad links, and their other ends have no more. Behind a slow uplink most
  /// of an end's links are bad too, but so are those of its neighbours.
  [[nodiscard]] bool is_centre(std::size_t end, Proof proof) const {
    const auto is_mostly_bad = [&](std::size_t each) {
      return open_links(each) > good_[each].size();
    };
    const auto has_more = [&](std::size_t other) {
      return !blamed_[other] && open_links(other) > 1;
    };
    if (open_links(end) < 2 || std::ranges::any_of(bad_[end], has_more)) return false;
    return proof == Proof::kTwoLinks ||
           (is_mostly_bad(end) && std::ranges::none_of(good_[end], is_mostly_bad));
  }

  [[nodiscard]] Pairs pairs_not_met() const {
    Pairs pairs;
    for (std::size_t b = 0; b < good_.size(); ++b) {
      for (std::size_t a = 0; a < b; ++a) {
        if (!have_met(a, b)) pairs.emplace_back(a, b);
      }
    }
    return pairs;
  }

  /// One more partner with a good link for each end that has none.
  [[nodiscard]] Pairs pairs_for_suspects() const {
    Pairs pairs;
    for (std::size_t end = 0; end < good_.size(); ++end) {
      if (is_vouched_for(end) || bad_[end].empty()) continue;
      std::set<std::size_t> met;
      for (const std::size_t other : bad_[end]) met.insert(group_of_[other]);
      met.erase(kNone);
      std::size_t partner = kNone;
      for (std::size_t group = 0; group < groups_.size(); ++group) {
        const bool is_new = !met.contains(group) && met.size() < kMostGroupsToMeet;
        if (!is_new && (partner != kNone || witnesses(end) >= 2)) continue;
        partner = stranger_in(groups_[group], end);
        if (is_new) break;
      }
      if (partner != kNone) pairs.emplace_back(std::minmax(end, partner));
    }
    return pairs;
  }

  /// Each end starts at its own place, so that many can be tested at once.
  [[nodiscard]] std::size_t stranger_in(const Ends& group, std::size_t end) const {
    for (std::size_t i = 0; i < group.size(); ++i) {
      const std::size_t other = group[(end + i) % group.size()];
      if (!have_met(end, other)) return other;
    }
    return kNone;
  }

  const std::vector<Edge>& edges_;
  std::vector<Ends> good_, bad_;  // each end's partners
  std::vector<Ends> groups_;      // joined by good links
  Ends group_of_;
  std::vector<bool> blamed_;
};

}  // namespace

Blame blame(std::size_t ends, const std::vector<Edge>& edges, Proof proof) {
  return Graph(ends, edges).judge(proof);
}

}  // namespace assay::network
