// Everything that differs between Linux and other systems. `root` is "/" outside tests.
#pragma once

#include <assay/report.hpp>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "host/files.hpp"

namespace assay::os {

/// What can be allocated and touched without swapping or meeting the OOM killer: the least of the
/// system's, the cgroup's, the process's and, if given, one NUMA node's free memory.
std::optional<std::uint64_t> free_memory(const Path& root, std::optional<int> numa_node = {});

std::optional<std::uint64_t> address_limit();

/// How much of this process's memory is in transparent huge pages.
std::optional<std::uint64_t> huge_page_bytes();

/// How many processes the kernel has killed for lack of memory, in any cgroup.
std::uint64_t oom_kills();

/// The CPUs on which any thread of this process may run. Empty where the system does not say.
CpuList cpus_of_all_threads();
/// The calling thread's CPUs; empty on a system without affinity.
CpuList cpus_of_this_thread();

/// Has the kernel kill this process when its parent exits, even if this process is stopped.
void die_with_parent();

/// Makes this process the parent of any descendant whose own parent ends.
void adopt_orphans();

void close_descriptors_above(int last_kept);

/// Sets the affinity of the calling thread and its future threads, where the system supports it.
void confine_to(const std::vector<int>& cpus);

/// At most 15 characters, for /proc.
void name_thread(std::thread& thread, const char* name);

}  // namespace assay::os
