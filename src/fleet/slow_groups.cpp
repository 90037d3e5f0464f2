// Hosts that are slow together usually share a cause: a rack, a firmware version or a setting.
#include <fmt/format.h>

#include <algorithm>

#include "core/format.hpp"
#include "core/statistics.hpp"
#include "core/text.hpp"
#include "fleet/analysis.hpp"
#include "fleet/peer_stats.hpp"
#include "model/findings.hpp"
#include "report/text_job.hpp"

namespace assay {
namespace {

/// Fewer slow hosts than this share are single outliers.
constexpr double kShareOfAGroup = 0.2;

using NodeSet = std::set<const Node*>;

std::set<std::string> traits_of(const Node& node) {
  std::set<std::string> traits;
  for (const auto& [key, value] : node.labels)
    traits.insert(fmt::format("the label {}={}", key, value));
  for (const auto& [name, fact] : node.facts) traits.insert(name + " " + fact.text);
  return traits;
}

/// What all slow hosts have, and none of the others.
std::vector<std::string> shared_traits(const NodeSet& slow, const NodeSet& others) {
  std::set<std::string> shared = traits_of(**slow.begin());
  for (const NodeSet* nodes : {&slow, &others}) {
    for (auto node = nodes->begin(); node != nodes->end() && !shared.empty(); ++node) {
      const std::set<std::string> own = traits_of(**node);
      std::erase_if(shared, [&](auto& each) { return own.contains(each) == (nodes == &others); });
    }
  }
  return {shared.begin(), shared.end()};
}

Finding slower_hosts_finding(const PeerGroup& group, const NodeSet& slow, const NodeSet& others,
                             double share) {
  const std::vector<std::string> traits = shared_traits(slow, others);
  return {name_of(Code::kSlowGroup),
          Severity::kWarn,
          "",
          std::nullopt,
          fmt::format("{} on {}: {} of {} hosts reach {} of the others' {}: {}.{}", group.title,
                      group.device_name, slow.size(), slow.size() + others.size(),
                      format_percent(share), format_rate(*group.median, group.unit),
                      host_list(texts_of(slow, [](const Node* each) { return each->name; })),
                      traits.empty() ? "" : " Only these have " + join(traits, " and ") + "."),
          "Look for what these hosts share, such as a rack, firmware or a power setting. If the "
          "difference is intended, label the hosts and use --group-by."};
}

/// One finding for each kind of device and label, on the test with the most slow hosts.
void find_slower_hosts(FleetAnalysis& analysis, const std::vector<JudgedPeers>& tests) {
  std::map<std::pair<std::string, std::string>, std::pair<std::size_t, Finding>> largest;
  for (const auto& [work, group, nodes] : tests) {
    NodeSet slow;
    std::vector<double> shares;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      if (!group->peers[i].outlier) continue;
      slow.insert(nodes[i]);
      shares.push_back(*group->peers[i].rate / *group->median);
    }
    if (slow.size() < kLeastPeers ||
        static_cast<double>(shares.size()) < kShareOfAGroup * static_cast<double>(nodes.size()))
      continue;
    NodeSet others(nodes.begin(), nodes.end());
    std::erase_if(others, [&](const Node* each) { return slow.contains(each); });
    auto& [count, finding] = largest[{work->kind, group->label.value_or("")}];
    if (slow.size() <= count) continue;
    count = slow.size();
    finding = slower_hosts_finding(*group, slow, others, median(shares));
  }
  for (auto& [kind, each] : largest) analysis.findings.push_back(std::move(each.second));
}

/// The user has said that the labels may differ, so no host counts as bad for this.
void find_slower_labels(FleetAnalysis& analysis, const std::vector<JudgedPeers>& tests) {
  std::map<const Work*, const PeerGroup*> fastest;
  for (const auto& [work, group, nodes] : tests) {
    const PeerGroup*& best = fastest[work];
    if (best == nullptr || group->median > best->median) best = group;
  }
  std::set<std::pair<std::string, std::string>> named;
  for (const auto& [work, group, nodes] : tests) {
    const PeerGroup& best = *fastest[work];
    if (!group->label || !group->limit || !best.limit || *group->median >= *best.limit ||
        *group->median / *best.median >= *group->limit / *group->median ||
        !named.emplace(work->kind, *group->label).second)
      continue;
    analysis.findings.push_back(
        {name_of(Code::kSlowGroup), Severity::kWarn, "", std::nullopt,
         fmt::format("{} on {}: the median of the hosts with {} is {} of that with {} ({}).",
                     group->title, group->device_name, *group->label,
                     format_percent(*group->median / *best.median), *best.label,
                     format_rate(*best.median, best.unit)),
         "Unless that is intended, look for what the slower hosts share, such as cooling, firmware "
         "or a power setting."});
  }
}

}  // namespace

void find_slow_groups(FleetAnalysis& analysis, const std::vector<JudgedPeers>& tests) {
  find_slower_hosts(analysis, tests);
  find_slower_labels(analysis, tests);
}

}  // namespace assay
