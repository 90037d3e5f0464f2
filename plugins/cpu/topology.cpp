#include "topology.hpp"

#include <assay/sdk/backend.hpp>
#include <new>

namespace assay::cpu {

Topology::Topology(const char* synthetic) : topology_(nullptr, hwloc_topology_destroy) {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) throw std::bad_alloc();
  topology_.reset(topology);
  if ((synthetic != nullptr && hwloc_topology_set_synthetic(topology, synthetic) != 0) ||
      hwloc_topology_load(topology) != 0) {
    throw sdk::Failure(ASSAY_UNAVAILABLE,
                       "hwloc cannot read the machine's topology. Check that /sys is mounted and "
                       "that no HWLOC_ variable is set.");
  }
}

std::string Topology::cpu_model() const {
  for (hwloc_obj_t object = hwloc_get_obj_by_type(get(), HWLOC_OBJ_PU, 0); object != nullptr;
       object = object->parent) {
    if (const char* model = hwloc_obj_get_info_by_name(object, "CPUModel")) {
      std::string name = model;
      return name.erase(name.find_last_not_of(' ') + 1);
    }
    // Arm cores have numbers in place of a name.
    const char* maker = hwloc_obj_get_info_by_name(object, "CPUImplementer");
    const char* part = hwloc_obj_get_info_by_name(object, "CPUPart");
    if (maker != nullptr && part != nullptr) {
      return std::string("Arm implementer ") + maker + " part " + part;
    }
  }
  return "CPU";
}

std::uint64_t Topology::memory_bytes() const { return hwloc_get_root_obj(get())->total_memory; }

int Topology::numa_node_of(const void* address) const {
  // A container may forbid the question, which one node makes needless.
  if (hwloc_get_nbobjs_by_type(get(), HWLOC_OBJ_NUMANODE) == 1) {
    return static_cast<int>(hwloc_get_obj_by_type(get(), HWLOC_OBJ_NUMANODE, 0)->os_index);
  }
  const std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)> nodes(hwloc_bitmap_alloc(),
                                                                        hwloc_bitmap_free);
  const bool found =
      hwloc_get_area_memlocation(get(), address, 1, nodes.get(), HWLOC_MEMBIND_BYNODESET) == 0;
  return found ? hwloc_bitmap_first(nodes.get()) : -1;
}

}  // namespace assay::cpu
