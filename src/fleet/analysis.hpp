#pragma once

#include <map>
#include <string>
#include <vector>

#include "fleet/node.hpp"

namespace assay {

struct FleetAnalysis {
  const Catalog& catalog;
  const std::vector<Node>& nodes;
  /// The hosts are those of one job, whose report already has their own findings.
  bool one_job = false;
  Fleet fleet;  // its `hosts` start with one for each node
  std::vector<Finding> findings;
  std::map<const Node*, std::string> drift;  // how each differs from similar hosts
  std::vector<std::string> lacking;          // hosts with less hardware than similar hosts

  Standing& standing_of(const Node* node) { return fleet.hosts[node - nodes.data()]; }
  /// Hosts are compared only with those of the same label. Empty without --group-by.
  std::string label_of(const Node* node) { return standing_of(node).label.value_or(""); }
  /// Also records it in the node's standing, since two nodes can have the same name.
  void add(const Node* node, Finding finding);
};

// drift.cpp: config-drift and missing-result.
void find_drift(FleetAnalysis& analysis);

// outliers.cpp: fills `fleet.groups`, and adds the outliers, worst first, to `fleet.bad_hosts`.
void find_outliers(FleetAnalysis& analysis);

/// The peers of one test, and the node of each.
struct JudgedPeers {
  const Work* work;
  const PeerGroup* group;
  std::vector<const Node*> nodes;
};

// slow_groups.cpp: many hosts that are slow together, and labels whose hosts are slower.
void find_slow_groups(FleetAnalysis& analysis, const std::vector<JudgedPeers>& tests);

/// The typical readings for one test. Each is 0 or null if it is not known.
struct TypicalReadings {
  double clock_hertz = 0, celsius = 0, cpu_share = 0;
  const std::string* kernel = nullptr;
};

/// Which of a device's kinds of work are slow.
struct Symptom {
  bool compute = false, memory = false;
};

struct LikelyCause {
  std::string cause, remedy;
  std::optional<std::string> command{};
};

// likely_cause.cpp: the likely cause of an outlier, from its slowest sample.
TypicalReadings typical_readings_of(const std::vector<const Sample*>& samples);
LikelyCause likely_cause_of(const FleetAnalysis& analysis, const Node& node, const Sample& slowest,
                            const TypicalReadings& typical, Symptom symptom);

}  // namespace assay
