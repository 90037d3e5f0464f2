#include "expect/writing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "core/format.hpp"
#include "core/text.hpp"
#include "diagnose/floors.hpp"
#include "expect/product_key.hpp"
#include "model/health.hpp"
#include "model/result.hpp"
#include "model/workloads.hpp"

namespace assay {
namespace {

std::string toml_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    const auto code = static_cast<unsigned char>(c);
    const bool plain = code >= ' ' && c != '"' && c != '\\' && code != 0x7F;
    quoted += plain ? std::string(1, c) : fmt::format("\\u{:04x}", code);
  }
  return quoted + '"';
}

/// To the three digits that are written, so that a margin of 0 still passes the same rate.
double round_down(double rate) {
  const double step = std::pow(10.0, std::floor(std::log10(rate)) - 2);
  return std::floor(rate / step) * step;
}

void require_good_host(const Report& report) {
  const auto refuse = [](const std::string& why) {
    throw PlanError("expectations cannot be made from this report, because " + why);
  };
  if (report.analysis || report.hosts.size() != 1) refuse("it is not the run of one host");
  if (report.injected) refuse("it has an injected fault");
  if (report.verdict >= Verdict::kFail) refuse("its verdict is " + name_of(report.verdict));
  if (!report.complete) refuse("its run is incomplete");
}

/// Such as "gemm.fp32"; empty if the result sets no minimum.
std::string expect_key_of(const Result& result) {
  const Floor floor = floor_from(result);
  const ExpectKey& key = check_of(result).expect_key;
  if (key.value_for == nullptr || !result.verified || !result.rate || !covers(floor, result) ||
      rate_source_of(result) != RateSource::kDevice)
    return "";
  try {
    const std::string value = key.value_for(key.parameter == "dtype" ? floor.dtype : floor.op);
    if (!is_thin(result)) return floor.check + "." + value;
    // Parsed first, since a stored report can hold any text.
    return key_of(product_floor(floor.check, value + " " + floor.shape));
  } catch (const PlanError&) {
    return "";  // work that only a later release knows
  }
}

struct DeviceEntry {
  std::set<std::string> gpus;
  /// A minimum holds for many sizes and every such device, so it comes from the slowest.
  std::map<std::string, const Result*> slowest;
};

std::map<std::string, DeviceEntry> entries_by_name(const Report& report) {
  std::map<std::string, DeviceEntry> entries;
  std::map<std::pair<std::string_view, int>, DeviceEntry*> by_id;
  const bool has_vendor_gpu = std::ranges::any_of(
      report.devices, [](const Device& each) { return each.gpu && each.backend != "opencl"; });
  for (const Device& device : report.devices) {
    if (device.problem) continue;
    DeviceEntry& entry = entries[device.name.empty() ? device.backend : device.name];
    by_id[{device.id, device.rank.value_or(0)}] = &entry;
    // OpenCL shows the same cards again.
    if (device.gpu && !device.display && (device.backend != "opencl" || !has_vendor_gpu))
      entry.gpus.insert(device.uuid.value_or(device.id));
  }
  for (const Result& result : report.results) {
    const auto entry = by_id.find({result.device, result.rank});
    const std::string key = expect_key_of(result);
    if (key.empty() || entry == by_id.end()) continue;
    const Result*& slowest = entry->second->slowest[key];
    if (slowest == nullptr || result.rate->value < slowest->rate->value) slowest = &result;
  }
  return entries;
}

std::string device_entries(const Report& report, double margin) {
  std::string text;
  for (const auto& [name, entry] : entries_by_name(report)) {
    if (entry.gpus.empty() && entry.slowest.empty()) continue;
    text += "\n[[device]]\nname = " + toml_string(name) + "\n";
    if (!entry.gpus.empty()) text += fmt::format("count = {}\n", entry.gpus.size());
    for (const auto& [key, result] : entry.slowest) {
      const auto& [rate, unit] = *result->rate;
      text += fmt::format("{} = {}  # {}\n", key,
                          toml_string(format_rate(round_down(rate * (1 - margin)), unit)),
                          printable(title_of(*result) + " ran at " + format_rate(rate, unit)));
    }
  }
  return text;
}

/// An entry counts the ports at its rate or above.
std::string port_entries(const Health& health) {
  std::map<std::string, std::map<std::uint64_t, int, std::greater<>>> counts;
  for (const PartHealth& part : health.parts) {
    const std::string layer = text_of(part, Indicator::kLinkLayer);
    const std::uint64_t rate = reading_of(part, Indicator::kPortRate);
    if (is_active_port(part) && rate > 0 && (layer == "InfiniBand" || layer == "Ethernet"))
      ++counts[layer][rate];
  }
  std::string text;
  for (const auto& [layer, by_rate] : counts) {
    int total = 0;
    for (const auto& [rate, count] : by_rate) {
      total += count;
      text += fmt::format("\n[[port]]\nlink_layer = \"{}\"\ncount = {}\nrate = \"{}\"\n", layer,
                          total, format_port_rate(static_cast<double>(rate)));
    }
  }
  return text;
}

}  // namespace

std::string expect_file_from(const Report& report, double margin) {
  require_good_host(report);
  const Host& host = report.hosts[0];
  const std::string entries =
      device_entries(report, margin) + (host.health ? port_entries(*host.health) : "");
  if (entries.empty())
    throw PlanError("this report has no verified rate, GPU or port to make expectations from");
  std::set<std::string> warnings;
  for (const Finding& finding : report.findings) {
    if (finding.original_severity.value_or(finding.severity) != Severity::kInfo)
      warnings.insert(finding.code);
  }
  std::string text = fmt::format("# From {} at {}, with a margin of {:g}%.\n", printable(host.name),
                                 printable(report.started), 100 * margin);
  if (!warnings.empty()) {
    text += "# Its rates may be too low, since it has these findings: " +
            printable(join({warnings.begin(), warnings.end()})) + ".\n";
  }
  return text + entries;
}

}  // namespace assay
