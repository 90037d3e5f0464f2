// What the fleet's analysis keeps of a host. Whole reports of 10,000 hosts would not fit in memory.
#pragma once

#include <assay/report.hpp>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "fleet/facts.hpp"

namespace assay {

/// One test on one kind of device.
struct Work {
  std::string kind;  // the same for devices that can be compared
  PeerGroup group;   // without its peers
  bool compute = false, comparable = false, fills_device = false;
  bool by_engine = false;  // the engine was requested, and is part of the test's identity
};

/// Holds each Work and each recurring text once. Any thread may add to it.
class Catalog {
 public:
  /// `kind` is the device's, and `key` the result's `peer_key`.
  const Work* work(const Result& result, const Device& device, const std::string& kind,
                   const std::string& key, bool by_engine);
  const std::string* text(const std::string& text);
  /// In an order that does not depend on the order of adding.
  [[nodiscard]] const std::map<std::string, Work>& works() const { return works_; }

 private:
  std::mutex mutex_;
  std::map<std::string, Work> works_;
  std::unordered_map<std::string_view, Work*>
      index_;  // of `works_`, whose keys share long prefixes
  std::unordered_set<std::string> texts_;
};

struct Sample {
  const Work* work = nullptr;
  const std::string *device = nullptr, *engine = nullptr;
  const std::string* kernel = nullptr;  // without a rate: the reason
  int rank = 0;
  Status status = Status::kError;
  bool verified = false;
  // Each is 0 where it is not known.
  double rate = 0, noise = 0, clock_hertz = 0, celsius = 0, cpu_share = 0;
};

struct Node {
  std::string name, started, command;
  Verdict verdict = Verdict::kPass;
  bool foreign = false, complete = false, has_pci_gpus = false;
  bool read_health = false, only_health = false;
  std::size_t fingerprint = 0;  // the same for copies of a report
  Facts facts;
  std::vector<Finding> findings;  // its own, from `warn` up
  std::vector<Sample> samples;
};

/// One for each of the report's hosts, by name.
std::vector<Node> nodes_of(const Report& report, Catalog& catalog);

/// One node for each host name, sorted by name. If a host ran a test twice, the newer result
/// counts.
std::vector<Node> merge_nodes(std::vector<Node> nodes, Fleet& counts);

}  // namespace assay
