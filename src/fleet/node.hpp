// What is kept of one host in one report. Whole reports of 10,000 hosts would not fit in memory.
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
#include "fleet/thoroughness.hpp"

namespace assay {

/// One test on one kind of device.
struct Work {
  std::string kind;  // the same for devices that can be compared
  PeerGroup group;   // without its peers
  bool compute = false, comparable = false, fills_device = false;
  bool by_engine = false;  // the engine was requested, and is part of the test's identity
  TestScope scope;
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
  const std::string* slot = nullptr;    // the PCI address if there is one; ids differ between jobs
  const std::string* kernel = nullptr;  // a library's choice, if any; without a rate: the reason
  int rank = 0;
  Status status = Status::kError;
  bool verified = false;
  // Each is 0 where it is not known.
  double rate = 0, noise = 0, clock_hertz = 0, celsius = 0, cpu_share = 0;
  Effort effort;
};

/// A GPU that can be recognised in another host. One of `uuid` and `serial` may be empty.
struct GpuIdentity {
  const std::string *device = nullptr, *name = nullptr, *uuid = nullptr, *serial = nullptr;
  std::optional<int> rank;
};

struct Node {
  std::string name, id;
  std::string file, started, command, subcommand;
  std::optional<double> time;  // of its start, in seconds since 1970
  Verdict verdict = Verdict::kPass;
  bool future = false;  // its clock was wrong, so nothing is known to be older or newer
  bool foreign = false, measuring = false, complete = false, has_pci_gpus = false;
  bool read_health = false, only_health = false, has_expectations = false;
  std::optional<double> asked_iterations;
  std::size_t fingerprint = 0;  // the same for copies of a report
  Texts labels;
  Facts facts;
  std::vector<Finding> findings;      // its own, from `warn` up
  std::vector<Finding> job_findings;  // those that name no host; the job's first host holds them
  std::set<std::pair<std::string, std::string>> codes;  // of all its findings, each with its device
  std::set<std::string> health_sources;
  std::set<std::string> link_tests;  // the engine of each
  std::vector<Sample> samples;
  std::vector<GpuIdentity> gpus;
};

/// One for each of the report's hosts, by name.
std::vector<Node> nodes_of(const Report& report, Catalog& catalog);

/// Whether the finding is a reason to keep jobs off the host that it names.
bool is_blame(const Finding& finding);

}  // namespace assay
