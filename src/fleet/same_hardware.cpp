#include "fleet/same_hardware.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "reading/foreign.hpp"

namespace assay {
namespace {

/// Where one report does not say, there is no difference.
template <class T>
bool are_known_to_differ(const std::optional<T>& a, const std::optional<T>& b) {
  return a && b && *a != *b;
}

/// A cloud gives several generations one name, and older reports have no generation.
std::optional<std::uint64_t> second_cache_bytes(const Host& host) {
  if (host.caches.size() < 2 || !host.cpu_kinds.empty()) return std::nullopt;
  return host.caches[1].bytes;
}

/// Older reports have no id.
bool is_one_host(const Host& a, const Host& b) {
  return a.id && b.id ? a.id == b.id : a.name == b.name;
}

bool is_one_host(const Report& a, const Report& b) {
  return !a.hosts.empty() && !b.hosts.empty() && is_one_host(a.hosts[0], b.hosts[0]);
}

bool are_unlike_hosts(const Host& a, const Host& b) {
  // A virtual machine keeps its id when it is given another size.
  const bool one_machine = is_one_host(a, b) && !a.hypervisor && !b.hypervisor;
  return are_known_to_differ(a.cpu_model, b.cpu_model) ||
         are_known_to_differ(a.cpu_generation, b.cpu_generation) ||
         are_known_to_differ(a.instance_type, b.instance_type) ||
         are_known_to_differ(second_cache_bytes(a), second_cache_bytes(b)) ||
         (!one_machine && a.cores > 0 && b.cores > 0 && a.cores != b.cores);
}

/// In reports of several hosts, results are paired by the host's name.
bool has_unlike_hosts(const Report& a, const Report& b) {
  if (a.hosts.size() == 1 && b.hosts.size() == 1) return are_unlike_hosts(a.hosts[0], b.hosts[0]);
  std::map<std::string_view, const Host*> by_name;
  for (const Host& host : a.hosts) by_name[host.name] = &host;
  bool any_shared = false;
  for (const Host& host : b.hosts) {
    const auto found = by_name.find(host.name);
    if (found == by_name.end()) continue;
    if (!are_unlike_hosts(*found->second, host)) return false;
    any_shared = true;
  }
  return any_shared ||
         (!a.hosts.empty() && !b.hosts.empty() && are_unlike_hosts(a.hosts[0], b.hosts[0]));
}

struct GpuSet {
  std::set<std::string> models, uuids;
};

GpuSet gpu_set_of(const Report& report) {
  GpuSet gpus;
  for (const Device& device : report.devices) {
    if (!device.gpu || device.name.empty() || device.name == kUnnamedGpu) continue;
    gpus.models.insert(device.name);
    if (device.uuid) gpus.uuids.insert(*device.uuid);
  }
  return gpus;
}

bool has_unlike_gpus(const Report& a, const Report& b) {
  const GpuSet first = gpu_set_of(a);
  const GpuSet second = gpu_set_of(b);
  if (first.models.empty() || second.models.empty()) return false;
  // A new driver may give a card another name.
  if (!first.uuids.empty() && first.uuids == second.uuids) return false;
  return !std::ranges::includes(first.models, second.models) &&
         !std::ranges::includes(second.models, first.models);
}

/// One measured only its CPU, and the other only GPUs.
bool is_cpu_against_gpu(const Report& a, const Report& b) {
  const auto kinds_of = [](const Report& report) {
    std::set<bool> on_cpu;
    for (const Result& result : report.results) on_cpu.insert(result.device == "cpu");
    return on_cpu;
  };
  const std::set<bool> first = kinds_of(a);
  const std::set<bool> second = kinds_of(b);
  return first.size() == 1 && second.size() == 1 && first != second;
}

/// Absent if the CPU was not measured.
std::optional<std::uint32_t> measured_cpu_threads(const Report& report) {
  const auto cpu = std::ranges::find(report.devices, "cpu", &Device::id);
  if (cpu == report.devices.end() ||
      std::ranges::find(report.results, "cpu", &Result::device) == report.results.end())
    return std::nullopt;
  return cpu->threads;
}

}  // namespace

bool has_unlike_cpu_shares(const Report& a, const Report& b) {
  return are_known_to_differ(measured_cpu_threads(a), measured_cpu_threads(b));
}

bool is_same_hardware(const Report& a, const Report& b) {
  if (has_unlike_hosts(a, b) || has_unlike_gpus(a, b)) return false;
  // On one host these are losses: the same command measures the CPU once the GPUs are gone.
  return is_one_host(a, b) || !(is_cpu_against_gpu(a, b) || has_unlike_cpu_shares(a, b));
}

}  // namespace assay
