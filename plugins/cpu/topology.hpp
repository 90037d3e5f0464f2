// The machine as hwloc sees it.
#pragma once

#include <hwloc.h>

#include <cstdint>
#include <memory>
#include <string>

namespace assay::cpu {

class Topology {
 public:
  /// This machine, or one in hwloc's synthetic notation: "pack:2 l3:2 core:4 pu:2".
  explicit Topology(const char* synthetic = nullptr);

  [[nodiscard]] hwloc_topology_t get() const { return topology_.get(); }
  [[nodiscard]] std::string cpu_model() const;
  [[nodiscard]] std::uint64_t memory_bytes() const;
  /// The node whose memory holds that byte, or -1 if the system does not say.
  [[nodiscard]] int numa_node_of(const void* address) const;

 private:
  std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> topology_;
};

}  // namespace assay::cpu
