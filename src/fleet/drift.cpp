// Hosts that differ from similar hosts in their configuration, or in which results they have.
#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "core/text.hpp"
#include "fleet/analysis.hpp"
#include "fleet/peer_stats.hpp"
#include "model/findings.hpp"

namespace assay {
namespace {

using Hosts = std::vector<const Node*>;

const Fact& fact_of(const Node& node, const std::string& name) {
  static const Fact kAbsent{"absent"};
  static const Fact kNoGpu{"0"};
  const auto found = node.facts.find(name);
  return found != node.facts.end() ? found->second : name == kGpuCount ? kNoGpu : kAbsent;
}

/// Groups hosts by label, CPU and GPU model. A host that shows no GPU joins the GPU hosts if its
/// PCI bus has one, or if almost all other hosts with its CPU have one.
std::vector<Hosts> classes_of(FleetAnalysis& analysis) {
  std::map<std::tuple<bool, std::string, std::string>, std::map<std::string, Hosts>> by_cpu;
  for (const Node& node : analysis.nodes) {
    const std::string gpu = node.facts.contains(kGpuModel) ? fact_of(node, kGpuModel).text : "";
    by_cpu[{node.foreign, analysis.label_of(&node), fact_of(node, kCpuModel).text}][gpu].push_back(
        &node);
  }
  std::vector<Hosts> classes;
  for (auto& [cpu, by_gpu] : by_cpu) {
    Hosts bare = std::move(by_gpu.try_emplace("").first->second);
    by_gpu.erase("");
    const auto most = std::max_element(by_gpu.begin(), by_gpu.end(), [](auto& a, auto& b) {
      return a.second.size() < b.second.size();
    });
    if (most != by_gpu.end()) {
      const bool rare = bare.size() < kLeastPeers && bare.size() < most->second.size();
      std::erase_if(bare, [&](const Node* node) {
        if (rare || node->has_pci_gpus) most->second.push_back(node);
        return rare || node->has_pci_gpus;
      });
      std::sort(most->second.begin(), most->second.end());
    }
    if (!bare.empty()) classes.push_back(std::move(bare));
    for (auto& [gpu, hosts] : by_gpu) classes.push_back(std::move(hosts));
  }
  return classes;
}

struct MostCommon {
  Fact fact;
  std::size_t hosts = 0, of = 0;
};

/// The most common value. A tie goes to more hardware, and then to the later text.
MostCommon most_common_of(const Hosts& hosts, const std::string& name) {
  std::map<std::pair<double, std::string_view>, std::size_t> uses;
  const bool optional = std::any_of(
      hosts.begin(), hosts.end(), [&](const Node* node) { return fact_of(*node, name).optional; });
  std::size_t compared = 0;
  for (const Node* node : hosts) {
    const Fact& fact = fact_of(*node, name);
    if (optional && !fact.optional) continue;
    ++compared;
    ++uses[{fact.amount, fact.text}];
  }
  MostCommon best;
  MostCommon run;
  for (const auto& [value, count] : uses) {
    const Fact fact{std::string(value.second), value.first, optional};
    if (run.hosts == 0 || !facts_match(run.fact, fact)) run = {fact};
    run.hosts += count;
    if (run.hosts >= best.hosts) best = run;
  }
  best.of = compared;
  return best;
}

void find_config_drift(FleetAnalysis& analysis, const Hosts& hosts) {
  std::map<std::string, MostCommon> common_values;
  for (const Node* node : hosts) {
    for (const auto& [name, fact] : node->facts) common_values.try_emplace(name);
  }
  for (auto& [name, common] : common_values) common = most_common_of(hosts, name);
  for (const Node* node : hosts) {
    std::vector<std::string> differences;
    bool lacking = false;
    bool lacks_ports = false;
    for (const auto& [name, common] : common_values) {
      const Fact& own = fact_of(*node, name);
      const bool unknown = !node->facts.contains(name) && name != kGpuCount;
      if (facts_match(own, common.fact) ||
          (unknown && (common.fact.amount > 0 || common.fact.optional || name == kGpuModel)))
        continue;
      const bool less = own.amount < common.fact.amount && 2 * common.hosts > common.of;
      (own.optional ? lacks_ports : lacking) |= less;
      differences.push_back(fmt::format("{} is {}, but {} on {} of {} similar hosts", name,
                                        own.text, common.fact.text, common.hosts, common.of));
    }
    if (differences.empty()) continue;
    const std::string& drift = analysis.drift[node] = join(differences, "; ");
    if (lacking || lacks_ports) analysis.lacking.push_back(node->name);
    analysis.add(
        node,
        {name_of(Code::kConfigDrift), Severity::kWarn, node->name, std::nullopt, drift + ".",
         lacking       ? "This host has less hardware than similar hosts. Look for a failed GPU or "
                         "memory module in `dmesg` and in the BMC's log."
         : lacks_ports ? "This host has fewer or slower ports than similar hosts. Reseat their "
                         "cables, and check the switch's ports."
                       : "Configure it like the other hosts, unless the difference is intended."});
  }
}

std::map<const Work*, std::size_t> rates_by_work(const Node& node) {
  std::map<const Work*, std::size_t> counts;
  for (const Sample& sample : node.samples) {
    if (sample.rate > 0) ++counts[sample.work];
  }
  return counts;
}

/// For each test, the number of rates that more than half of the hosts have.
std::vector<std::pair<const Work*, std::size_t>> typical_rate_counts(const Catalog& catalog,
                                                                     const Hosts& hosts) {
  std::map<const Work*, std::vector<std::size_t>> counts;
  for (const Node* node : hosts) {
    for (const auto& [work, count] : rates_by_work(*node)) counts[work].push_back(count);
  }
  std::vector<std::pair<const Work*, std::size_t>> typical;
  for (const auto& [key, work] : catalog.works()) {
    const auto found = counts.find(&work);
    if (found == counts.end() || 2 * found->second.size() <= hosts.size()) continue;
    std::sort(found->second.rbegin(), found->second.rend());
    typical.emplace_back(&work, found->second[hosts.size() / 2]);
  }
  return typical;
}

void find_missing_results(FleetAnalysis& analysis, const Hosts& hosts) {
  const auto typical = typical_rate_counts(analysis.catalog, hosts);
  for (const Node* node : hosts) {
    auto own = rates_by_work(*node);
    std::vector<std::pair<const Work*, std::size_t>> missing;
    for (const auto& [work, count] : typical) {
      if (own[work] < count) missing.emplace_back(work, count - own[work]);
    }
    if (missing.empty()) continue;
    const Work* first = missing[0].first;
    std::size_t total = 0;
    for (const auto& [work, count] : missing) total += count;
    const auto tried = std::find_if(node->samples.begin(), node->samples.end(), [&](auto& each) {
      return each.work == first && each.rate == 0;
    });
    analysis.add(
        node,
        {name_of(Code::kMissingResult), Severity::kWarn, node->name, std::nullopt,
         fmt::format("This host has no result for {} on {}{}, which most similar hosts have{}.",
                     first->group.title, first->group.device_name,
                     total > 1 ? fmt::format(" and {} more", total - 1) : "",
                     tried == node->samples.end() ? "" : ": " + *tried->kernel),
         "Run the same command as on the other hosts, with the same devices and threads."});
  }
}

}  // namespace

void find_drift(FleetAnalysis& analysis) {
  for (const Hosts& hosts : classes_of(analysis)) {
    find_config_drift(analysis, hosts);
    // The hosts of one job can have different numbers of ranks.
    if (!analysis.one_job) find_missing_results(analysis, hosts);
  }
}

}  // namespace assay
