#include "host/machine.hpp"

#include <fmt/format.h>
#include <hwloc.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "core/text.hpp"
#include "host/cgroup.hpp"
#include "host/cpu_clock.hpp"
#include "host/gpu_survey.hpp"
#include "host/identity.hpp"
#include "host/launcher.hpp"
#include "host/memory_layout.hpp"
#include "host/os.hpp"
#include "host/platform.hpp"
#include "host/speed_variables.hpp"

extern char** environ;

namespace assay {

std::vector<std::string> current_environment() {
  std::vector<std::string> variables;
  for (char** each = environ; each != nullptr && *each != nullptr; ++each) {
    variables.emplace_back(*each);
  }
  return variables;
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

Machine describe_machine(const Topology& topology, const CpuList& allowed, const Path& root,
                         const std::vector<std::string>& environment) {
  Host host;
  utsname system{};
  uname(&system);
  host.name = system.nodename;
  host.system = fmt::format("{} {} {}", system.sysname, system.release, system.machine);
  identify_host(host, root, variables_of(environment));
  topology.describe(host, allowed);
  describe_platform(host, root, hypervisor_signature());

  const CgroupLimits limits = read_cgroup_limits(root);
  host.cpu_quota = limits.cpu_quota;
  host.memory_limit_bytes = limits.memory_bytes;
  if (const auto limit = os::address_limit(); limit < host.memory_bytes)
    host.address_limit_bytes = limit;
  host.free_memory_bytes = os::free_memory(root);
  if (!allowed.empty()) describe_clock(root, allowed, host);
  for (const HostGpu& gpu : scan_gpus(root))
    host.pci_gpus.push_back(gpu.vendor + " " + gpu.pci_address.value_or(""));
  host.libraries["hwloc"] = HWLOC_VERSION;
  host.environment = speed_variables(environment);
  host.memory_layout = read_memory_layout(root, host);

  Rank rank{0, host.name, getpid(), allowed, {}};
  for (const NumaNode& node : host.numa_nodes) {
    for (const int cpu : node.cpus) {
      if (contains(allowed, cpu)) rank.numa[std::to_string(node.id)].push_back(cpu);
    }
  }
  return {host, rank};
}

std::uint32_t default_threads(std::size_t allowed_cpus, std::optional<double> cpu_quota) {
  const auto cpus = static_cast<double>(allowed_cpus);
  return static_cast<std::uint32_t>(std::max(1.0, std::min(cpus, cpu_quota.value_or(cpus))));
}

}  // namespace assay
