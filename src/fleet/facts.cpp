#include "fleet/facts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/format.hpp"
#include "core/text.hpp"
#include "model/health.hpp"
#include "model/metrics.hpp"

namespace assay {
namespace {

/// One lost module of 48 is 2%.
constexpr double kMemoryTolerance = 0.01;
constexpr const char* kGpuFirmware = "GPU VBIOS";

Fact count_fact(std::uint64_t count) { return {std::to_string(count), static_cast<double>(count)}; }

Fact bytes_fact(std::uint64_t bytes) {
  return {format_bytes(static_cast<double>(bytes)), static_cast<double>(bytes)};
}

/// The smallest value among a host's GPUs is the one that reveals a fault.
void keep_least(Facts& facts, const char* name, const Fact& fact) {
  const auto [kept, added] = facts.emplace(name, fact);
  if (!added && fact.amount < kept->second.amount) kept->second = fact;
}

void add_devices(Facts& facts, const std::vector<const Device*>& devices) {
  std::set<std::string> gpus;
  std::set<std::string> models;
  for (const Device* device : devices) {
    if (device->threads) facts["CPU threads used"] = {std::to_string(*device->threads)};
    if (device->backend == "cpu" && !device->instruction_sets.empty())
      facts["instruction set"] = {device->instruction_sets[0]};
    if (!device->gpu) continue;
    gpus.insert(device->uuid.value_or(device->pci_address.value_or(device->id)));
    models.insert(device->name);
    if (device->memory_bytes) keep_least(facts, "GPU memory", bytes_fact(*device->memory_bytes));
    if (device->compute_units)
      keep_least(facts, "GPU compute units", count_fact(*device->compute_units));
  }
  if (gpus.empty()) return;
  facts[kGpuCount] = count_fact(gpus.size());
  facts[kGpuModel] = {join({models.begin(), models.end()})};
}

std::string firmware_name(const PartHealth& part) {
  if (is_port(part)) return std::string(trim("firmware of adapter " + part.name));
  return is_gpu(part) ? kGpuFirmware : "BIOS";
}

void add_firmware(Facts& facts, const Host& host, const std::vector<const Device*>& devices) {
  std::map<std::string, std::set<std::string>> versions;
  for (const Device* device : devices) {
    if (device->gpu && device->firmware) versions[kGpuFirmware].insert(*device->firmware);
  }
  if (host.health) {
    for (const PartHealth& part : host.health->parts) {
      if (part.firmware) versions[firmware_name(part)].insert(*part.firmware);
    }
  }
  for (const auto& [name, all] : versions)
    facts[name] = {join({all.begin(), all.end()}, " and "), 0, true};
}

/// Such as "7 x 400 Gb/s and 1 x 200 Gb/s", for each link layer.
void add_ports(Facts& facts, const Health& health) {
  std::map<std::string, std::map<double, int, std::greater<>>> layers;
  for (const PartHealth& part : health.parts) {
    if (!is_port(part)) continue;
    auto& counts = layers[text_of(part, Indicator::kLinkLayer)];
    if (is_active_port(part)) ++counts[static_cast<double>(reading_of(part, Indicator::kPortRate))];
  }
  for (const auto& [layer, counts] : layers) {
    Fact& fact = facts["the set of active " + layer + " ports"] = {"empty", 0, true};
    if (counts.empty()) continue;
    const auto text = [](const auto& each) {
      return fmt::format("{} x {}", each.second, format_port_rate(each.first));
    };
    fact.text = join(texts_of(counts, text), " and ");
    for (const auto& [rate, count] : counts) fact.amount += count * rate / 1e9;
  }
}

/// A scheduler sets these anew for each job.
bool names_devices(const std::string& variable) {
  return variable.ends_with("_VISIBLE_DEVICES") || variable == "GPU_DEVICE_ORDINAL" ||
         variable == "ZE_AFFINITY_MASK";
}

}  // namespace

std::map<std::string, std::vector<const Device*>> devices_by_host(const Report& report) {
  std::map<std::string, std::vector<const Device*>> devices;
  for (const Device& device : report.devices) devices[device.host].push_back(&device);
  return devices;
}

Facts facts_of(const Report& report, const Host& host, const std::vector<const Device*>& devices) {
  Facts facts;
  facts["measured by"] = {report.tool.name + " " + report.tool.version};
  if (host.system) facts["kernel"] = {*host.system};
  if (host.cpu_model) facts[kCpuModel] = {*host.cpu_model};
  if (host.cores > 0) facts["cores"] = count_fact(host.cores);
  if (host.cores > 0) facts["threads per core"] = {std::to_string(host.cpus / host.cores)};
  if (!host.numa_nodes.empty()) facts["NUMA nodes"] = {std::to_string(host.numa_nodes.size())};
  if (host.memory_bytes) facts["memory"] = bytes_fact(*host.memory_bytes);
  // Only root may be able to read these.
  if (const auto& layout = host.memory_layout) {
    if (layout->filled_channels)
      facts["memory channels"] = {std::to_string(*layout->filled_channels), 0, true};
    if (layout->speed)
      facts["memory speed"] = {fmt::format("{:.0f} MT/s", *layout->speed / 1e6), 0, true};
  }
  if (host.cpu_quota) facts["CPU quota"] = {fmt::format("{:g}", *host.cpu_quota)};
  if (host.governor) facts["governor"] = {*host.governor};
  for (const auto& [name, version] : host.libraries) facts.emplace(name, Fact{version});
  for (const auto& [name, value] : host.environment) {
    if (!names_devices(name)) facts.emplace(name, Fact{value.empty() ? "empty" : value});
  }
  add_devices(facts, devices);
  add_firmware(facts, host, devices);
  if (host.health) add_ports(facts, *host.health);
  return facts;
}

void add_huge_pages(Facts& facts, const std::vector<const Result*>& results) {
  std::optional<double> most;
  for (const Result* result : results)
    most = std::max(most, metric_of(*result, Metric::kHugePageShare));
  if (most) facts[kHugePages] = {*most >= 0.5 ? kGranted : "not granted", 0, true};
}

std::vector<Difference> differences_in(const Facts& before, const Facts& after) {
  Facts either = before;
  either.insert(after.begin(), after.end());
  std::vector<Difference> all;
  for (const auto& [name, fact] : either) {
    Difference difference{name};
    if (before.contains(name)) difference.old_value = before.at(name).text;
    if (after.contains(name)) difference.new_value = after.at(name).text;
    const bool in_both = difference.old_value && difference.new_value;
    if (in_both ? !facts_match(before.at(name), after.at(name)) : !fact.optional)
      all.push_back(std::move(difference));
  }
  return all;
}

bool facts_match(const Fact& a, const Fact& b) {
  const bool are_bytes = std::min(a.amount, b.amount) > 1e6;
  if (!are_bytes) return a.text == b.text;
  return std::abs(a.amount - b.amount) <= kMemoryTolerance * std::max(a.amount, b.amount);
}

}  // namespace assay
