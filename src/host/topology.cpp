#include "host/topology.hpp"

#include <hwloc.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <system_error>

#include "core/text.hpp"
#include "host/os.hpp"

namespace assay {
namespace {

using Bitmap = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

Bitmap bitmap_of(const CpuList& members) {
  Bitmap bitmap(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  for (const int member : members) hwloc_bitmap_set(bitmap.get(), member);
  return bitmap;
}

CpuList members_of(hwloc_const_bitmap_t bitmap) {
  CpuList members;
  for (int i = hwloc_bitmap_first(bitmap); i >= 0; i = hwloc_bitmap_next(bitmap, i)) {
    members.push_back(i);
  }
  return members;
}

std::vector<hwloc_obj_t> objects(hwloc_topology_t topology, hwloc_obj_type_t type) {
  std::vector<hwloc_obj_t> all;
  for (hwloc_obj_t each = nullptr; (each = hwloc_get_next_obj_by_type(topology, type, each));) {
    all.push_back(each);
  }
  return all;
}

/// Empty if all are alike. hwloc also tells the favoured cores of an x86 CPU apart, by a top clock
/// that is a few per cent higher, and each of those would have no others to be compared with.
std::vector<CpuList> kinds_of_cpu(hwloc_topology_t topology) {
  const char* architecture =
      hwloc_obj_get_info_by_name(hwloc_get_root_obj(topology), "Architecture");
  const bool x86 = architecture != nullptr && std::string_view(architecture) == "x86_64";
  std::vector<CpuList> kinds;
  std::string first_type;
  double first_clock = 0;
  for (int kind = 0; kind < hwloc_cpukinds_get_nr(topology, 0); ++kind) {
    const Bitmap cpus = bitmap_of({});
    unsigned count = 0;
    hwloc_info_s* infos = nullptr;
    hwloc_cpukinds_get_info(topology, kind, cpus.get(), nullptr, &count, &infos, 0);
    Texts facts;
    for (unsigned i = 0; i < count; ++i) facts[infos[i].name] = infos[i].value;
    const auto clock = static_cast<double>(leading_number(facts["FrequencyMaxMHz"]).value_or(0));
    if (!x86 || facts["CoreType"] != first_type ||
        std::abs(clock - first_clock) >= 0.1 * first_clock) {
      kinds.emplace_back();
      first_type = facts["CoreType"];
      first_clock = clock;
    }
    append(kinds.back(), members_of(cpus.get()));
    std::sort(kinds.back().begin(), kinds.back().end());
  }
  return kinds.size() > 1 ? kinds : std::vector<CpuList>{};
}

}  // namespace

CpuList cpus_in(const std::string& list) {
  const Bitmap bitmap = bitmap_of({});
  // hwloc reads "3-" as a list without an end, whose weight is -1.
  const bool read = hwloc_bitmap_list_sscanf(bitmap.get(), list.c_str()) == 0;
  return read && hwloc_bitmap_weight(bitmap.get()) > 0 ? members_of(bitmap.get()) : CpuList{};
}

Topology::Topology(const std::string& synthetic) : topology_(nullptr, hwloc_topology_destroy) {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) == 0) topology_.reset(topology);
  if (!topology_ ||
      hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED) != 0 ||
      (!synthetic.empty() && hwloc_topology_set_synthetic(topology, synthetic.c_str()) != 0) ||
      hwloc_topology_load(topology) != 0) {
    throw std::runtime_error("hwloc cannot read this machine's topology");
  }
}

CpuList Topology::allowed_cpus() const {
  // With a variable such as HWLOC_XMLFILE, hwloc does not ask the system, and answers "all".
  if (hwloc_topology_is_thissystem(topology_.get()) == 0) {
    if (CpuList own = os::cpus_of_this_thread(); !own.empty()) return own;
  }
  const Bitmap bound = bitmap_of({});
  if (hwloc_get_cpubind(topology_.get(), bound.get(), HWLOC_CPUBIND_THREAD) != 0) {
    hwloc_bitmap_fill(bound.get());
  }
  hwloc_bitmap_and(bound.get(), bound.get(), hwloc_topology_get_allowed_cpuset(topology_.get()));
  return members_of(bound.get());
}

void Topology::describe(Host& host, const CpuList& allowed) const {
  hwloc_topology_t topology = topology_.get();
  const auto count = [&](hwloc_obj_type_t type) {
    return static_cast<std::uint32_t>(objects(topology, type).size());
  };
  host.sockets = std::max(count(HWLOC_OBJ_PACKAGE), 1U);
  host.cpus = count(HWLOC_OBJ_PU);
  host.cores = count(HWLOC_OBJ_CORE) > 0 ? count(HWLOC_OBJ_CORE) : host.cpus;
  for (hwloc_obj_t package : objects(topology, HWLOC_OBJ_PACKAGE)) {
    if (const char* model = hwloc_obj_get_info_by_name(package, "CPUModel")) {
      host.cpu_model = trim(model);
    }
  }
  if (const std::uint64_t bytes = hwloc_get_root_obj(topology)->total_memory) {
    host.memory_bytes = bytes;
  }
  host.cpu_kinds = kinds_of_cpu(topology);
  const hwloc_obj_type_t core_type = count(HWLOC_OBJ_CORE) > 0 ? HWLOC_OBJ_CORE : HWLOC_OBJ_PU;
  for (hwloc_obj_t core : objects(topology, core_type)) {
    host.core_cpus.push_back(members_of(core->cpuset));
  }
  host.usable_cpus = members_of(hwloc_topology_get_allowed_cpuset(topology));
  const Bitmap reach = bitmap_of(allowed);
  for (const hwloc_obj_type_t type : {HWLOC_OBJ_L1CACHE, HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L3CACHE}) {
    Cache cache;
    for (hwloc_obj_t each : objects(topology, type)) {
      if (hwloc_bitmap_intersects(each->cpuset, reach.get()) == 0) continue;
      cache.level = static_cast<int>(each->attr->cache.depth);
      cache.bytes = std::max<std::uint64_t>(cache.bytes, each->attr->cache.size);
      ++cache.count;
    }
    if (cache.bytes > 0) host.caches.push_back(cache);
  }
  // hwloc gives a node that has only memory the CPUs near it, and lists it after their own node.
  const Bitmap taken = bitmap_of({});
  for (hwloc_obj_t node : objects(topology, HWLOC_OBJ_NUMANODE)) {
    const Bitmap own = bitmap_of({});
    hwloc_bitmap_andnot(own.get(), node->cpuset, taken.get());
    hwloc_bitmap_or(taken.get(), taken.get(), own.get());
    host.numa_nodes.push_back({static_cast<int>(node->os_index), members_of(own.get()),
                               node->attr->numanode.local_memory});
  }
}

CpuList Topology::one_per_core(const CpuList& cpus) const {
  CpuList firsts;
  std::vector<hwloc_obj_t> cores;
  for (const int cpu : cpus) {
    hwloc_obj_t unit = hwloc_get_pu_obj_by_os_index(topology_.get(), cpu);
    hwloc_obj_t core = unit == nullptr
                           ? nullptr
                           : hwloc_get_ancestor_obj_by_type(topology_.get(), HWLOC_OBJ_CORE, unit);
    if (core == nullptr || !contains(cores, core)) firsts.push_back(cpu);
    cores.push_back(core);
  }
  return firsts;
}

bool Topology::confine(const CpuList& cpus) const {
  return hwloc_set_cpubind(topology_.get(), bitmap_of(cpus).get(), HWLOC_CPUBIND_THREAD) == 0;
}

void Topology::bind(const CpuList& cpus, int memory_node) const {
  if (!confine(cpus) ||
      hwloc_set_membind(topology_.get(), bitmap_of({memory_node}).get(), HWLOC_MEMBIND_BIND,
                        HWLOC_MEMBIND_THREAD | HWLOC_MEMBIND_BYNODESET | HWLOC_MEMBIND_STRICT) !=
          0) {
    throw std::system_error(errno, std::generic_category(),
                            "cannot bind to NUMA node " + std::to_string(memory_node));
  }
}

}  // namespace assay
