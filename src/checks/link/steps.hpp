// What a rank is asked to measure with others, and what its worker answers.
#pragma once

#include <assay/report.hpp>
#include <optional>
#include <string>
#include <vector>

#include "model/names.hpp"

namespace assay {

enum class LinkOp { kPingPong, kLoopback, kAllReduce, kAllGather, kAllToAll };
constexpr auto names(LinkOp) {
  return in_order("ping-pong", "loopback", "all-reduce", "all-gather", "all-to-all");
}

struct AdapterQuery {
  bool fabric = false;  // also ask libfabric
};

struct AdapterList {
  std::vector<Adapter> adapters;
  std::optional<std::string> no_fabric;  // why libfabric offers none
};

/// One process's place in a group. As a request, it opens the group.
struct GroupPlace {
  std::string module;               // in lib/assay/transport; empty for MPI
  std::vector<std::string> places;  // of each of its members: an adapter, or a GPU's index
  std::uint32_t first = 0, size = 0;
  std::uint64_t bytes = 0;  // of the largest transfer
  CpuList cpus;             // to run on; empty: as before
};

struct GroupOpened {
  std::vector<std::string> addresses;  // of its first two members
};

/// One case. Every process of the group measures it at the same time.
struct Transfer {
  LinkOp op = LinkOp::kPingPong;
  std::uint64_t bytes = 0;
  std::vector<std::string> addresses{};  // of members 0 and 1, with the group's first transfer
};

struct Transferred {
  std::vector<double> samples;  // seconds one way, only from the process that has member 0
  bool wrong_here = false, wrong_elsewhere = false;
  std::string route;
};

/// A rank's work in one round.
struct LinkStep {
  Transport via = Transport::kMpi;
  GroupPlace place;
  std::vector<Transfer> transfers;
  Values params;  // of the results: who takes part
};

}  // namespace assay
