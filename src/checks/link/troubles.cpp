#include "checks/link/troubles.hpp"

#include <algorithm>
#include <set>

#include "checks/link/link.hpp"
#include "model/parts.hpp"
#include "model/result.hpp"

namespace assay::network {
namespace {

/// All results between each two ends.
struct Network {
  std::map<End, std::size_t> numbers;
  std::map<Pair, ResultList> links;

  void add(const EndPair& ends, const Result& result) {
    const std::size_t a = numbers.try_emplace(ends.first, numbers.size()).first->second;
    const std::size_t b = numbers.try_emplace(ends.second, numbers.size()).first->second;
    links[std::minmax(a, b)].push_back(&result);
  }
};

class TroubleFinder {
 public:
  TroubleFinder(const Report& report, const Standings& standings)
      : report_(report), standings_(standings) {
    for (const Result& result : report.results) {
      if (is_local_failure(result)) failed_.emplace(result.device, result.rank);
      loopback_works_ |= result.verified && result.params.contains("adapter");
    }
  }

  void find_in(Network network, std::vector<TroubledNetwork>& found) const {
    TroubledNetwork blank{.ends = std::vector<End>(network.numbers.size())};
    for (const auto& [end, number] : network.numbers) blank.ends[number] = end;
    for (const auto& [pair, results] : network.links) {
      blank.carried_data |=
          pair.first != pair.second && std::ranges::any_of(results, &Result::verified);
    }
    for (const Trouble trouble :
         {Trouble::kWrongData, Trouble::kNoReply, Trouble::kBandwidth, Trouble::kLatency}) {
      TroubledNetwork graph = blank;
      graph.trouble = trouble;
      add_edges(network, graph);
      if (std::ranges::none_of(graph.edges, &Edge::bad)) continue;
      assign_blame(graph);
      remove_explained(graph, network);
      found.push_back(std::move(graph));
    }
  }

 private:
  /// A link to a rank that hung or crashed is not known to be bad.
  [[nodiscard]] bool is_broken(const Result& result) const {
    if (!is_between_ranks(result) || result.cause != Cause::kWorkerStalled) return false;
    const auto lives = [&](const End& end) {
      const Rank* rank = rank_numbered(report_, end.rank);
      if (rank == nullptr || failed_.contains({result.device, end.rank})) return false;
      const RankState state = rank->state.value_or(RankState::kFinished);
      // Only a rank that is in trouble with MPI has no other way to show that it lives.
      return state == RankState::kFinished ||
             (state == RankState::kRunning && transport_of(result) != Transport::kMpi);
    };
    const auto ends = ends_of(report_, result);
    return result.status == Status::kFail && ends && lives(ends->first) && lives(ends->second);
  }

  /// Absent if the result says nothing about that trouble.
  [[nodiscard]] std::optional<bool> shows(Trouble trouble, const Result& result) const {
    if (trouble == Trouble::kWrongData && result.cause == Cause::kWrongResult) return true;
    if (trouble == Trouble::kNoReply && is_broken(result)) return true;
    const auto standing = standings_.find(&result);
    if (standing == standings_.end()) return std::nullopt;
    if (trouble < Trouble::kBandwidth) return false;
    const bool small = number_in(result.params, "bytes") < kLatencyBoundBytes;
    if (small != (trouble == Trouble::kLatency)) return std::nullopt;
    return standing->second.stands_out;
  }

  void add_edges(const Network& network, TroubledNetwork& graph) const {
    for (const auto& [pair, results] : network.links) {
      const Result* worst = nullptr;
      bool bad = false;
      for (const Result* result : results) {
        const auto shown = shows(graph.trouble, *result);
        if (!shown || (bad && !*shown)) continue;
        worst = result;
        bad = *shown;
      }
      // A good loopback does not clear an adapter, since it does not use the cable.
      if (worst == nullptr || (pair.first == pair.second && !bad)) continue;
      graph.edges.push_back({pair.first, pair.second, bad});
      graph.evidence.push_back(worst);
    }
  }

  /// A bad loopback has only one end, unless libfabric works nowhere.
  void assign_blame(TroubledNetwork& graph) const {
    const bool loopback_proves = graph.trouble != Trouble::kNoReply || loopback_works_;
    std::set<std::size_t> proven;
    for (const Edge& edge : graph.edges) {
      if (edge.a == edge.b && loopback_proves) proven.insert(edge.a);
    }
    std::vector<Edge> rest;
    std::vector<std::size_t> numbers;
    std::vector<std::size_t> loopbacks;
    for (std::size_t i = 0; i < graph.edges.size(); ++i) {
      const Edge& edge = graph.edges[i];
      if (proven.contains(edge.a) || proven.contains(edge.b)) continue;
      (edge.a == edge.b ? loopbacks : numbers).push_back(i);
      if (edge.a != edge.b) rest.push_back(edge);
    }
    const Proof proof = graph.trouble < Trouble::kBandwidth ? Proof::kTwoLinks
                        : graph.ends[0].gpu.empty()         ? Proof::kMostLinks
                                                            : Proof::kAllLinks;
    Blame& found = graph.blame = blame(graph.ends.size(), rest, proof);
    for (auto* edges : {&found.between_groups, &found.unexplained}) {
      for (std::size_t& edge : *edges) edge = numbers[edge];
    }
    found.unexplained.insert(found.unexplained.end(), loopbacks.begin(), loopbacks.end());
    found.culprits.insert(found.culprits.end(), proven.begin(), proven.end());
  }

  static void remove_explained(const TroubledNetwork& graph, Network& network) {
    for (const Edge& edge : graph.edges) {
      if (edge.bad) network.links.erase({edge.a, edge.b});
    }
    const std::set culprits(graph.blame.culprits.begin(), graph.blame.culprits.end());
    std::erase_if(network.links, [&](const auto& link) {
      return culprits.contains(link.first.first) || culprits.contains(link.first.second);
    });
  }

  const Report& report_;
  const Standings& standings_;
  std::set<std::pair<std::string, int>> failed_;  // transports, with the rank
  bool loopback_works_ = false;
};

}  // namespace

bool is_local_failure(const Result& result) {
  return is_between_ranks(result) && !result.verified && result.cause != Cause::kWrongResult &&
         result.cause != Cause::kWorkerStalled;
}

std::vector<TroubledNetwork> troubles_of(const Report& report, const Standings& standings) {
  std::map<std::pair<std::string, std::string>, Network> networks;
  for (const Result& result : report.results) {
    const auto ends = is_about_link(result) ? ends_of(report, result) : std::nullopt;
    if (!ends) continue;
    const auto key = is_between_ranks(result)
                         ? std::pair(result.device, text_in(result.params, "rail"))
                         : std::pair(result.engine, result.host);
    networks[key].add(*ends, result);
  }
  const TroubleFinder finder(report, standings);
  std::vector<TroubledNetwork> found;
  for (auto& [key, network] : networks) finder.find_in(std::move(network), found);
  return found;
}

}  // namespace assay::network
