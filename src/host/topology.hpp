#pragma once

#include <assay/report.hpp>
#include <memory>
#include <string>

struct hwloc_topology;

namespace assay {

/// From the kernel's notation, such as "0-3,8". Empty if the text is no such list.
CpuList cpus_in(const std::string& list);

class Topology {
 public:
  /// This machine, or one in hwloc's synthetic notation such as "pack:2 numa:1 core:4 pu:2".
  explicit Topology(const std::string& synthetic = "");

  /// The calling thread's CPUs: on a system without affinity, all.
  [[nodiscard]] CpuList allowed_cpus() const;
  /// Fills in the model, counts, memory and NUMA nodes, and the caches that `allowed` reach.
  void describe(Host& host, const CpuList& allowed) const;
  /// The first of `cpus` on each core.
  [[nodiscard]] CpuList one_per_core(const CpuList& cpus) const;
  /// Confines this thread, and those that it starts. False where the system cannot.
  [[nodiscard]] bool confine(const CpuList& cpus) const;
  /// Confines this thread and those that it starts to the CPUs and to one node's memory.
  void bind(const CpuList& cpus, int memory_node) const;

 private:
  std::unique_ptr<hwloc_topology, void (*)(hwloc_topology*)> topology_;
};

}  // namespace assay
