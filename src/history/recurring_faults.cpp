#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/format.hpp"
#include "core/text.hpp"
#include "core/utc.hpp"
#include "history/rules.hpp"
#include "model/findings.hpp"

namespace assay {
namespace {

/// Most warnings are about noise or settings. These are about the hardware.
bool is_fault(const Finding& finding) {
  constexpr std::array kWarnings{Code::kEccErrors,   Code::kEccCorrected, Code::kThrottled,
                                 Code::kTooHot,      Code::kRateFell,     Code::kPcieNarrow,
                                 Code::kPcieSlow,    Code::kSlowLink,     Code::kSlowNode,
                                 Code::kXid,         Code::kGpuReset,     Code::kMemoryRepair,
                                 Code::kGpuLinkDown, Code::kFabricFault,  Code::kGpuLinkErrors,
                                 Code::kPcieErrors,  Code::kMachineCheck, Code::kAdapterFault,
                                 Code::kPortDown,    Code::kPortSlow,     Code::kPortErrors};
  return finding.severity >= Severity::kFail || contains(kWarnings, finding.code);
}

struct FaultTrail {
  FaultRecord record;
  const Finding* newest = nullptr;
  const Node* newest_run = nullptr;
  std::size_t machine = 0;
  std::set<std::string> hosts;
};

/// For each run, when its machine next completed the same command.
std::vector<double> next_times(const std::vector<PastRun>& runs) {
  std::vector<double> times(runs.size());
  std::map<std::pair<std::size_t, std::string_view>, double> next;
  for (std::size_t i = runs.size(); i-- > 0;) {
    const Node& node = *runs[i].node;
    double& time = next.try_emplace({runs[i].machine, node.subcommand}, INFINITY).first->second;
    times[i] = time;
    if (node.complete) time = *node.time;
  }
  return times;
}

std::string_view part_name(const Finding& finding) {
  if (finding.device) return *finding.device;
  return finding.part && finding.part->kind != PartKind::kHost ? std::string_view(finding.part->id)
                                                               : "";
}

std::vector<FaultTrail> trails_of(const Timeline& timeline) {
  const std::vector<PastRun>& runs = timeline.runs();
  const std::vector<double> next = next_times(runs);
  // With the time of the first run that could have been without it.
  std::map<std::pair<TrackedPart, std::string_view>, std::pair<FaultTrail, double>> trails;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const Node& node = *runs[i].node;
    for (const Finding& finding : node.findings) {
      if (!is_fault(finding)) continue;
      const std::string_view name = part_name(finding);
      const GpuIdentity* gpu = gpu_in(node, name, finding.rank);
      auto& [trail, next_time] = trails[{timeline.part_of(runs[i], gpu, name), finding.code}];
      if (trail.newest_run == &node) continue;
      FaultRecord& record = trail.record;
      if (record.runs++ == 0) record.first = node.started;
      if (record.runs == 1 || next_time < *node.time || trail.machine != runs[i].machine)
        ++record.episodes;
      record.code = finding.code;
      record.host = node.name;
      record.last = node.started;
      if (!name.empty()) record.part = name;
      if (gpu != nullptr && !gpu->serial->empty()) record.serial = *gpu->serial;
      trail.newest = &finding;
      trail.newest_run = &node;
      trail.machine = runs[i].machine;
      trail.hosts.insert(node.name);
      next_time = next[i];
    }
  }
  std::vector<FaultTrail> list;
  list.reserve(trails.size());
  for (auto& [key, each] : trails) list.push_back(std::move(each.first));
  return list;
}

Finding recurring_finding(const FaultTrail& trail) {
  const FaultRecord& record = trail.record;
  const Finding& newest = *trail.newest;
  const bool moved = trail.hosts.size() > 1;
  return {
      name_of(Code::kRecurringFault),
      Severity::kWarn,
      record.host,
      newest.device,
      fmt::format("{} has come back {}: it is in {} from {} to {}{}. The last time: {}",
                  record.code, counted(record.episodes - 1, "time"), counted(record.runs, "run"),
                  date_of(record.first), date_of(record.last),
                  moved ? ", in " + join({trail.hosts.begin(), trail.hosts.end()}, " and ") : "",
                  newest.evidence),
      moved ? "The fault moved with the card, so replace the card."
            : "A clean run does not rule out such a fault. Find its cause, or replace the part.",
      std::nullopt,
      newest.part};
}

}  // namespace

void follow_faults(HistoryAnalysis& analysis) {
  std::vector<FaultTrail> trails = trails_of(analysis.timeline);
  std::erase_if(trails, [&](const FaultTrail& trail) {
    return std::ranges::none_of(trail.hosts,
                                [&](const auto& each) { return analysis.hosts.contains(each); });
  });
  std::ranges::stable_sort(trails, std::greater(), [](const FaultTrail& each) {
    return std::tie(each.record.episodes, each.record.last);
  });
  for (const FaultTrail& trail : trails) {
    analysis.history.faults.push_back(trail.record);
    if (trail.record.episodes > 1) analysis.findings.push_back(recurring_finding(trail));
  }
}

}  // namespace assay
