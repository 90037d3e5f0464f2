// Each result is compared with its peers. So is each device's mean over its compute tests, its
// memory tests and both, which finds a slowdown that the noise of a single result would hide.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <tuple>

#include "core/format.hpp"
#include "fleet/analysis.hpp"
#include "fleet/peer_stats.hpp"
#include "model/findings.hpp"

namespace assay {
namespace {

/// The false alarms that a whole fleet may expect from each of the three kinds of test.
constexpr double kAlarmsOfResults = 0.02, kAlarmsOfFamilies = 0.02, kAlarmsOfDevices = 0.1;
/// Past this, a device that is a quarter slower than its peers no longer stands out.
constexpr double kWideDeviation = 0.07;
/// Keeps a test on which all peers agree exactly from outweighing the rest.
constexpr double kLeastDeviation = 0.01;
constexpr double kLeastCpuShare = 0.9;

enum class Family { kCompute, kMemory, kBoth };

struct GroupStats {
  std::size_t group;  // in `fleet.groups`
  PeerStats stats;
  TypicalReadings typical;
  std::size_t peers;
};

struct Entry {
  const Sample* sample;
  const GroupStats* judged;
  Peer* peer;
  double shortfall;  // the logarithm of its share of the median
};

/// One device, or one rank's part of a CPU.
struct DeviceEntries {
  const Node* node = nullptr;
  std::size_t host = 0;  // the node's number
  std::vector<Entry> entries;
  bool slow = false, unclear = false;
};

using UnitKey = std::tuple<std::size_t, std::string_view, int, std::string_view>;
using Units = std::map<UnitKey, DeviceEntries>;
using Members = std::vector<std::pair<const Node*, const Sample*>>;

DeviceEntries& unit_of(Units& units, const FleetAnalysis& analysis, const Node* node,
                       const Sample& sample) {
  DeviceEntries& unit =
      units[{node - analysis.nodes.data(), *sample.device, sample.rank, sample.work->kind}];
  unit.node = node;
  unit.host = node - analysis.nodes.data();
  return unit;
}

/// Adds the work's group, and its entries if it can be judged.
void add_group(FleetAnalysis& analysis, const Work& work, const Members& members,
               GroupStats& judged, Units& units) {
  PeerGroup& group = analysis.fleet.groups.emplace_back(work.group);
  group.label = analysis.standing_of(members[0].first).label;
  group.peers.reserve(members.size());
  std::vector<Reading> readings;
  std::vector<const Sample*> rated;
  std::vector<std::pair<DeviceEntries*, Peer*>> owners;
  for (const auto& [node, sample] : members) {
    Peer& peer = group.peers.emplace_back(Peer{node->name, *sample->device, *sample->engine,
                                               sample->rank, sample->status, sample->verified});
    if (sample->rate == 0) continue;
    peer.rate = sample->rate;
    rated.push_back(sample);
    owners.emplace_back(&unit_of(units, analysis, node, *sample), &peer);
    readings.push_back({std::log(sample->rate), sample->noise, owners.back().first->host});
  }
  if (readings.size() < kLeastPeers) return;
  const PeerStats stats = peer_stats_of(readings);
  std::vector<const Sample*> usual = rated;
  const double least_usual = std::exp(stats.center - stats.least_margin);
  std::erase_if(usual, [&](const Sample* each) { return each->rate < least_usual; });
  judged = {analysis.fleet.groups.size() - 1, stats, typical_readings_of(usual), rated.size()};
  group.median = std::exp(judged.stats.center);
  group.spread = judged.stats.deviation;
  group.judged = work.comparable;
  for (std::size_t i = 0; group.judged && i < rated.size(); ++i) {
    const auto [unit, peer] = owners[i];
    unit->entries.push_back({rated[i], &judged, peer, readings[i].value - judged.stats.center});
    std::optional<double>& least = analysis.standing_of(unit->node).least_share;
    const double share = rated[i]->rate / *group.median;
    least = std::min(least.value_or(share), share);
  }
}

void test_results(FleetAnalysis& analysis, Units& units) {
  std::size_t tests = 0;
  for (const auto& [key, unit] : units) tests += unit.entries.size();
  const double deviations = deviations_for(tests, kAlarmsOfResults);
  for (auto& [key, unit] : units) {
    for (const Entry& entry : unit.entries) {
      const PeerStats& stats = entry.judged->stats;
      const double margin = stats.margin(deviations);
      analysis.fleet.groups[entry.judged->group].limit = std::exp(stats.center - margin);
      entry.peer->outlier = entry.shortfall < -stats.margin(deviations, entry.sample->noise);
      unit.slow |= entry.peer->outlier;
      unit.unclear |= entry.shortfall < -margin;
    }
  }
}

bool belongs(const Entry& entry, Family family) {
  return family == Family::kBoth || entry.sample->work->compute == (family == Family::kCompute);
}

/// Steadier results weigh more. Absent if the mean would only repeat another test.
std::optional<Reading> mean_of(const DeviceEntries& unit, Family family) {
  double weights = 0;
  double sum = 0;
  double variance = 0;
  std::size_t count = 0;
  for (const Entry& entry : unit.entries) {
    if (!belongs(entry, family)) continue;
    const double deviation = std::max(entry.judged->stats.deviation, kLeastDeviation);
    const double weight = 1 / (deviation * deviation);
    weights += weight;
    sum += weight * entry.shortfall;
    // A disturbance may affect all of a device's results, so averaging does not reduce the noise.
    variance += weight * entry.sample->noise * entry.sample->noise;
    ++count;
  }
  const bool repeats = family != Family::kBoth && (count == 1 || count == unit.entries.size());
  if (count == 0 || repeats) return std::nullopt;
  return Reading{sum / weights, std::sqrt(variance / weights), unit.host};
}

void test_means(FleetAnalysis& analysis, Units& units, Family family, double alarms) {
  using Pool = std::pair<std::vector<DeviceEntries*>, std::vector<Reading>>;
  std::map<std::pair<std::string_view, std::string>, Pool> kinds;
  for (auto& [key, unit] : units) {
    const auto mean = mean_of(unit, family);
    if (!mean) continue;
    auto& [members, readings] = kinds[{std::get<3>(key), analysis.label_of(unit.node)}];
    members.push_back(&unit);
    readings.push_back(*mean);
  }
  const double deviations = deviations_for(units.size(), alarms);
  for (const auto& [kind, pool] : kinds) {
    const auto& [members, readings] = pool;
    if (members.size() < kLeastPeers) continue;
    const PeerStats stats = peer_stats_of(readings);
    for (std::size_t i = 0; i < members.size(); ++i) {
      if (!stats.is_slow(readings[i], deviations)) continue;
      for (const Entry& entry : members[i]->entries) {
        const PeerStats& own = entry.judged->stats;
        if (!belongs(entry, family) || entry.shortfall > -own.least_margin) continue;
        entry.peer->outlier = members[i]->slow = true;
      }
    }
  }
}

/// Of the outliers among its entries, if it has any.
const Entry& slowest_of(const DeviceEntries& unit) {
  return *std::min_element(
      unit.entries.begin(), unit.entries.end(), [](const Entry& a, const Entry& b) {
        return std::tie(b.peer->outlier, a.shortfall) < std::tie(a.peer->outlier, b.shortfall);
      });
}

Finding finding_of(const FleetAnalysis& analysis, const DeviceEntries& unit) {
  const Entry& slowest = slowest_of(unit);
  const PeerGroup& group = analysis.fleet.groups[slowest.judged->group];
  Symptom symptom;
  std::size_t slow = 0;
  for (const Entry& entry : unit.entries) {
    slow += entry.peer->outlier ? 1 : 0;
    (entry.sample->work->compute ? symptom.compute : symptom.memory) |= entry.peer->outlier;
  }
  Finding finding{unit.slow ? name_of(Code::kOutlier) : name_of(Code::kNoisy), Severity::kWarn,
                  unit.node->name, *slowest.sample->device};
  const GroupStats& judged = *slowest.judged;
  const std::string of_group = judged.stats.peers < judged.peers
                                   ? fmt::format("the fastest {} of ", judged.stats.peers)
                                   : "";
  finding.evidence = fmt::format("{}: {} is {} of the median of {}{} identical devices, {}.",
                                 group.title, format_rate(slowest.sample->rate, group.unit),
                                 format_percent(std::exp(slowest.shortfall)), of_group,
                                 judged.peers, format_rate(*group.median, group.unit));
  if (!unit.slow) {
    const double cpu_share = slowest.sample->cpu_share;
    finding.evidence += cpu_share > 0 && cpu_share < kLeastCpuShare
                            ? fmt::format(" Its threads got only {} of their CPUs' time.",
                                          format_percent(cpu_share))
                            : " Its run was too unsteady to tell whether it is slow.";
    finding.remedy = "Stop other work on the host, and measure it again with --iters 50.";
    return finding;
  }
  const LikelyCause cause =
      likely_cause_of(analysis, *unit.node, *slowest.sample, slowest.judged->typical, symptom);
  if (slow > 1)
    finding.evidence += fmt::format(" {} of its {} results are slow.", slow, unit.entries.size());
  finding.evidence += " Likely cause: " + cause.cause;
  finding.remedy = cause.remedy;
  finding.command = cause.command;
  return finding;
}

void report_units(FleetAnalysis& analysis, const Units& units) {
  std::vector<std::tuple<bool, double, std::size_t, const DeviceEntries*>> order;
  for (const auto& [key, unit] : units) {
    if (unit.slow || unit.unclear)
      order.emplace_back(!unit.slow, slowest_of(unit).shortfall, order.size(), &unit);
  }
  std::sort(order.begin(), order.end());
  for (const auto& [unclear, shortfall, index, unit] : order) {
    analysis.add(unit->node, finding_of(analysis, *unit));
    if (!unclear) analysis.fleet.bad_hosts.push_back(unit->node->name);
  }
}

void report_unjudged(FleetAnalysis& analysis, const Units& units) {
  for (const auto& [key, unit] : units) {
    if (!unit.entries.empty() || analysis.one_job) continue;
    analysis.add(
        unit.node,
        {name_of(Code::kTooFewPeers), Severity::kWarn, unit.node->name,
         std::string(std::get<1>(key)),
         fmt::format(
             "Its rates were not judged: fewer than {} identical devices ran the same test.",
             kLeastPeers),
         "Add reports of the same command from similar hosts, or compare two reports with `assay "
         "compare OLD NEW`."});
  }
  if (units.empty() && !analysis.one_job && !analysis.nodes.empty()) {
    const bool only_health = std::all_of(analysis.nodes.begin(), analysis.nodes.end(),
                                         [](const Node& each) { return each.only_health; });
    analysis.findings.push_back(with_command(
        {name_of(Code::kTooFewPeers), only_health ? Severity::kInfo : Severity::kWarn, "",
         std::nullopt, "No report has a rate, so no rates were judged.", "Measure each host:"},
        "assay check --out-dir reports"));
  }
}

void report_spread(FleetAnalysis& analysis, const Work& work, const PeerGroup& group) {
  if (!work.fills_device || *group.spread < kWideDeviation) return;
  analysis.findings.push_back(
      {name_of(Code::kPeersDisagree), analysis.one_job ? Severity::kInfo : Severity::kWarn, "",
       std::nullopt,
       fmt::format("{} on {}: the rates vary by {}, which could hide a slow device.", group.title,
                   group.device_name, format_percent(*group.spread)),
       "Measure on idle hosts. If they differ by design, label them and use --group-by."});
}

}  // namespace

void find_outliers(FleetAnalysis& analysis) {
  std::map<const Work*, std::map<std::string, Members>> by_label;
  for (const Node& node : analysis.nodes) {
    const std::string label = analysis.label_of(&node);
    for (const Sample& sample : node.samples)
      by_label[sample.work][label].emplace_back(&node, &sample);
  }
  std::size_t count = 0;
  for (const auto& [work, labels] : by_label) count += labels.size();
  analysis.fleet.groups.reserve(count);  // entries point into it
  std::deque<GroupStats> judged;
  std::vector<JudgedPeers> tests;
  Units units;
  for (const auto& [key, work] : analysis.catalog.works()) {
    for (const auto& [label, members] : by_label[&work]) {
      add_group(analysis, work, members, judged.emplace_back(), units);
      JudgedPeers& test = tests.emplace_back(JudgedPeers{&work, &analysis.fleet.groups.back(), {}});
      for (const auto& [node, sample] : members) test.nodes.push_back(node);
    }
  }
  test_results(analysis, units);
  test_means(analysis, units, Family::kCompute, kAlarmsOfFamilies / 2);
  test_means(analysis, units, Family::kMemory, kAlarmsOfFamilies / 2);
  test_means(analysis, units, Family::kBoth, kAlarmsOfDevices);
  std::erase_if(tests, [](const JudgedPeers& each) { return !each.group->judged; });
  find_slow_groups(analysis, tests);
  report_units(analysis, units);
  report_unjudged(analysis, units);
  for (const JudgedPeers& test : tests) report_spread(analysis, *test.work, *test.group);
}

}  // namespace assay
