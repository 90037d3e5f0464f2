#include "host/os.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "core/text.hpp"
#include "host/cgroup.hpp"

#ifdef __APPLE__
#include <mach/mach.h>
#endif
#ifdef __linux__
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#endif

namespace assay::os {
namespace {

#ifdef __linux__
/// The kernel can be built for 8192 CPUs.
using Mask = std::array<cpu_set_t, 8>;

CpuList cpus_in_mask(const Mask& mask) {
  CpuList cpus;
  for (std::size_t cpu = 0; cpu < 8 * sizeof mask; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.push_back(static_cast<int>(cpu));
  }
  return cpus;
}
#endif

std::optional<std::uint64_t> system_free([[maybe_unused]] const Path& root) {
#ifdef __APPLE__
  vm_statistics64_data_t pages{};
  mach_msg_type_number_t count = HOST_VM_INFO64_COUNT;
  if (host_statistics64(mach_host_self(), HOST_VM_INFO64, reinterpret_cast<host_info64_t>(&pages),
                        &count) != KERN_SUCCESS) {
    return std::nullopt;
  }
  return (std::uint64_t{pages.free_count} + pages.inactive_count) * vm_page_size;
#else
  return field_in(read_text(root / "proc/meminfo"), "MemAvailable");
#endif
}

std::optional<std::uint64_t> node_free(const Path& root, int node) {
  const std::string text =
      read_text(root / "sys/devices/system/node" / ("node" + std::to_string(node)) / "meminfo");
  const auto free = field_in(text, "MemFree");
  if (!free) return std::nullopt;
  return *free + field_in(text, "Inactive(file)").value_or(0) +
         field_in(text, "Active(file)").value_or(0);
}

std::optional<std::uint64_t> rlimit_of(int resource) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return std::nullopt;
  return limit.rlim_cur;
}

std::optional<std::uint64_t> under_rlimit(const Path& root, int resource, const char* usage_key) {
  const auto limit = rlimit_of(resource);
  if (!limit) return std::nullopt;
  const std::uint64_t used = field_in(read_text(root / "proc/self/status"), usage_key).value_or(0);
  return *limit - std::min(*limit, used);
}

}  // namespace

std::optional<std::uint64_t> free_memory(const Path& root, std::optional<int> numa_node) {
  std::optional<std::uint64_t> free = system_free(root);
  tighten(free, read_cgroup_limits(root).free_bytes);
  tighten(free, under_rlimit(root, RLIMIT_AS, "VmSize"));
  tighten(free, under_rlimit(root, RLIMIT_DATA, "VmData"));
  if (numa_node) tighten(free, node_free(root, *numa_node));
  return free;
}

std::optional<std::uint64_t> address_limit() {
  std::optional<std::uint64_t> limit = rlimit_of(RLIMIT_AS);
  tighten(limit, rlimit_of(RLIMIT_DATA));
  return limit;
}

std::optional<std::uint64_t> huge_page_bytes() {
  return field_in(read_text("/proc/self/smaps_rollup"), "AnonHugePages");
}

std::uint64_t oom_kills() { return field_in(read_text("/proc/vmstat"), "oom_kill").value_or(0); }

CpuList cpus_of_all_threads() {
  CpuList cpus;
#ifdef __linux__
  Mask all{};
  std::error_code error;
  for (std::filesystem::directory_iterator each("/proc/self/task", error), end;
       !error && each != end; each.increment(error)) {
    const auto thread = leading_number(each->path().filename().string()).value_or(0);
    Mask own{};
    sched_getaffinity(static_cast<pid_t>(thread), sizeof own, own.data());
    CPU_OR_S(sizeof all, all.data(), all.data(), own.data());
  }
  cpus = cpus_in_mask(all);
#endif
  return cpus;
}

CpuList cpus_of_this_thread() {
#ifdef __linux__
  Mask mask{};
  if (sched_getaffinity(0, sizeof mask, mask.data()) == 0) return cpus_in_mask(mask);
#endif
  return {};
}

void die_with_parent() {
#ifdef __linux__
  prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
}

void adopt_orphans() {
#ifdef __linux__
  prctl(PR_SET_CHILD_SUBREAPER, 1);
#endif
}

void close_descriptors_above(int last_kept) {
  std::vector<int> open;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/dev/fd", ignored)) {
    open.push_back(static_cast<int>(leading_number(entry.path().filename().string()).value_or(0)));
  }
  for (const int fd : open) {
    if (fd > last_kept) close(fd);
  }
}

void confine_to([[maybe_unused]] const std::vector<int>& cpus) {
#ifdef __linux__
  Mask mask{};
  for (const int cpu : cpus) CPU_SET_S(cpu, sizeof mask, mask.data());
  sched_setaffinity(0, sizeof mask, mask.data());
#endif
}

void name_thread([[maybe_unused]] std::thread& thread, [[maybe_unused]] const char* name) {
#ifdef __linux__
  pthread_setname_np(thread.native_handle(), name);
#endif
}

}  // namespace assay::os
