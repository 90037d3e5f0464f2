#include <fmt/format.h>

#include <map>
#include <utility>

#include "core/format.hpp"
#include "core/text.hpp"
#include "model/gpus.hpp"
#include "report/text_parts.hpp"

namespace assay {
namespace {

std::string bytes_text(std::uint64_t bytes) { return format_bytes(static_cast<double>(bytes)); }

/// The value in a phrase, or nothing.
template <class T, class Format>
std::string phrase(const std::optional<T>& value, const Format& format) {
  return value ? format(*value) : "";
}

std::string sentence(std::vector<std::string> phrases) {
  std::erase(phrases, "");
  return join(phrases);
}

std::string processors(const Host& host) {
  return sentence({host.sockets > 1 ? counted(host.sockets, "socket") : "",
                   host.cores > 0 ? counted(host.cores, "core") : "",
                   host.cpus != host.cores ? counted(host.cpus, "hardware thread") : ""});
}

std::string modules_text(const MemoryLayout& layout) {
  const std::string of_all =
      phrase(layout.channels, [](auto all) { return fmt::format(" of {}", all); });
  return sentence(
      {phrase(layout.modules, [](auto count) { return counted(count, "module"); }),
       phrase(layout.filled_channels,
              [&](auto filled) { return fmt::format("{}{} channels", filled, of_all); }),
       phrase(layout.speed, [](double speed) { return fmt::format("{:.0f} MT/s", speed / 1e6); }),
       "from " + layout.source});
}

class Sheet {
 public:
  explicit Sheet(bool color) : color_(color) {}

  void add(const std::string& label, const std::string& value) {
    if (!value.empty()) rows_.push_back({{label, Color::kDim}, value});
  }
  void add_each(const Texts& texts) {
    for (const auto& [label, value] : texts) add(label, value.empty() ? "(empty)" : value);
  }
  /// Puts the rows so far under a heading.
  std::string section(const std::string& heading) {
    if (rows_.empty()) add("none", " ");
    return "\n" + painted(printable(heading), Color::kBold, color_) + "\n" +
           table(std::exchange(rows_, {}), "ll", color_, false);
  }

 private:
  bool color_;
  std::vector<Row> rows_;
};

void add_host(Sheet& sheet, const Host& host, const std::vector<const Rank*>& ranks) {
  sheet.add("system", host.system.value_or(""));
  sheet.add("product", host.product.value_or(""));
  sheet.add("instance type", host.instance_type.value_or(""));
  // Older reports have none of these, and say nothing about a hypervisor.
  sheet.add("hypervisor",
            host.hypervisor.value_or(host.cpu_generation || host.product ? "none found" : ""));
  sheet.add("CPU", sentence({host.cpu_model.value_or(""), processors(host)}));
  sheet.add("CPU generation", host.cpu_generation.value_or(""));
  sheet.add("base clock", phrase(host.base_clock_hertz, [](double hertz) {
              return fmt::format("{:.2f} GHz", hertz / 1e9);
            }));
  sheet.add("caches", join(texts_of(host.caches, [](const Cache& cache) {
              return fmt::format("L{} {} x {}", cache.level, cache.count, bytes_text(cache.bytes));
            })));
  for (const NumaNode& node : host.numa_nodes) {
    sheet.add(fmt::format("NUMA node {}", node.id),
              sentence({node.cpus.empty() ? "" : "CPUs " + format_cpus(node.cpus),
                        bytes_text(node.memory_bytes)}));
  }
  sheet.add("memory", sentence({phrase(host.memory_bytes, bytes_text),
                                phrase(host.free_memory_bytes,
                                       [](auto free) { return bytes_text(free) + " free"; })}));
  sheet.add("memory modules", phrase(host.memory_layout, modules_text));
  for (const Rank* rank : ranks)
    sheet.add("allowed CPUs", fmt::format("{} ({})", rank->cpus.size(), format_cpus(rank->cpus)));
  if (!host.system) return;  // another program's report does not know the limits
  sheet.add("cgroup CPU quota",
            host.cpu_quota ? fmt::format("{:g} CPUs", *host.cpu_quota) : "none");
  sheet.add("cgroup memory limit",
            host.memory_limit_bytes ? bytes_text(*host.memory_limit_bytes) : "none");
  sheet.add("address space limit", phrase(host.address_limit_bytes, bytes_text));
  sheet.add("GPUs on the PCI bus", join(host.pci_gpus));
  for (const HostGpu& gpu : host.gpus) {
    if (gpu.state != GpuState::kListed) sheet.add(title_of(gpu), describe_state(host, gpu));
  }
}

void add_device(Sheet& sheet, const Device& device) {
  const auto megahertz = [](double hertz) { return fmt::format("{:.0f} MHz", hertz / 1e6); };
  const auto number = [](std::uint32_t count) { return std::to_string(count); };
  if (!device.gpu && device.backend != "cpu")
    sheet.add("kind", "runs on the CPU; measured only when named");
  if (device.display) sheet.add("kind", "an integrated or display GPU; measured only when named");
  sheet.add("architecture", device.architecture.value_or(""));
  sheet.add("instruction sets", join(device.instruction_sets));
  sheet.add("UUID", device.uuid.value_or(""));
  sheet.add("PCI address", device.pci_address.value_or(""));
  sheet.add("threads", phrase(device.threads, number));
  if (device.backend != "cpu") {
    sheet.add("compute units", phrase(device.compute_units, number));
    sheet.add("memory", phrase(device.memory_bytes, bytes_text));
  }
  sheet.add("clock", phrase(device.clock_hertz, megahertz));
  sheet.add("memory clock", phrase(device.memory_clock_hertz, megahertz));
  sheet.add("engines", join(device.engines));
  sheet.add("cannot be used", device.problem.value_or(""));
}

}  // namespace

std::string host_summary(const Host& host) {
  const std::string parts =
      sentence({host.cpu_model.value_or(""), processors(host),
                host.numa_nodes.size() > 1 ? counted(host.numa_nodes.size(), "NUMA node") : "",
                phrase(host.memory_bytes, bytes_text)});
  return parts.empty() ? host.name : host.name + ": " + parts;
}

std::string device_summary(const Device& device) {
  if (device.threads) {
    return sentence({counted(*device.threads, "thread"),
                     device.instruction_sets.empty() ? "" : device.instruction_sets[0]});
  }
  return sentence(
      {device.name, phrase(device.memory_bytes, bytes_text), device.pci_address.value_or("")});
}

std::string machine_text(const Report& report, bool color) {
  Sheet sheet(color);
  std::string text;
  std::map<std::string_view, std::vector<const Rank*>> ranks;
  std::map<std::string_view, std::vector<const Device*>> devices;
  for (const Rank& rank : report.ranks) ranks[rank.host].push_back(&rank);
  for (const Device& device : report.devices) devices[device.host].push_back(&device);
  for (const Host& host : report.hosts) {
    add_host(sheet, host, std::exchange(ranks[host.name], {}));
    text += sheet.section("Host " + host.name);
    for (const Device* device : std::exchange(devices[host.name], {})) {
      add_device(sheet, *device);
      text += sheet.section("Device " + device->id + ": " + device->name);
    }
    sheet.add_each(host.libraries);
    text += sheet.section("Libraries");
    if (!host.system) continue;
    sheet.add_each(host.absent);
    text += sheet.section("Absent");
    sheet.add_each(host.environment);
    text += sheet.section("Environment variables that affect speed");
  }
  return text;
}

}  // namespace assay
