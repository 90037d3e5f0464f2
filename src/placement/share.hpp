// Divides a host's CPUs, GPUs and memory among its ranks.
#pragma once

#include <assay/report.hpp>
#include <optional>
#include <string>
#include <vector>

namespace assay {

struct Share {
  std::string host_name;          // no other machine of the job has it
  CpuList cpus;                   // empty: all that the rank may use
  std::vector<std::string> gpus;  // identities
  std::uint32_t neighbours = 1;   // the ranks on this host, this one included
  bool first_on_host = true;
  std::optional<std::uint64_t> memory_bytes;  // among several, its part of what was free
  bool refused = false;                       // some host cannot hold the memory plan
};

/// One share for each report, which describes one rank with its host.
std::vector<Share> partition_hosts(const std::vector<const Report*>& reports);

/// The NUMA node of a CPU. Where several nodes serve it, as with HBM beside DRAM, the first.
std::optional<int> node_of(const Host& host, int cpu);
/// The nodes of those CPUs, in ascending order.
std::vector<int> nodes_of(const Host& host, const CpuList& cpus);

}  // namespace assay
