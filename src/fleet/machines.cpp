#include "fleet/machines.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <tuple>
#include <unordered_set>

#include "model/findings.hpp"
#include "model/names.hpp"

namespace assay {
namespace {

/// Of two reports of the same second, the worse counts as the newer.
bool comes_first(const Node& a, const Node& b) {
  return std::tie(a.name, a.future, b.started, b.verdict, b.complete, a.fingerprint, a.command,
                  a.file) < std::tie(b.name, b.future, a.started, a.verdict, a.complete,
                                     b.fingerprint, b.command, b.file);
}

/// Machines share a name if each has a report that is not stale. An id that was last seen before
/// that is of a machine that was replaced or reinstalled, so its reports go to the newest.
void split_by_id(std::span<Node> named, const Ages& ages, std::vector<MachineReports>& machines) {
  std::map<std::string, std::size_t> places;
  const bool any_fresh = !ages.is_stale(named[0]);
  for (const Node& node : named) {
    if (!node.id.empty() && !(any_fresh && ages.is_stale(node)))
      places.try_emplace(node.id, places.size());
  }
  const std::size_t first = machines.size();
  machines.resize(first + std::max<std::size_t>(places.size(), 1));
  std::vector<std::string> ids(machines.size() - first);
  for (const auto& [id, place] : places) ids[place] = places.size() > 1 ? id : "";
  for (Node& node : named) {
    const auto found = places.find(node.id);
    const std::size_t place = found == places.end() ? 0 : found->second;
    node.id = ids[place];
    machines[first + place].push_back(std::move(node));
  }
}

const Finding* first_blame(const Node& node) {
  for (const auto* findings : {&node.findings, &node.job_findings}) {
    const auto found = std::ranges::find_if(*findings, is_blame);
    if (found != findings->end()) return &*found;
  }
  return nullptr;
}

}  // namespace

std::optional<double> Ages::of(const Node& node) const {
  if (!node.time) return std::nullopt;
  if (node.future) return now - *node.time;
  double load_seconds = 0;
  for (const Sample& sample : node.samples)
    load_seconds = std::max<double>(load_seconds, sample.effort.seconds);
  return std::max(0.0, std::round(now - *node.time - load_seconds));
}

bool Ages::is_stale(const Node& node) const {
  const auto age = of(node);
  return !age || *age > max_seconds;
}

std::vector<MachineReports> machines_of(std::vector<Node> nodes, const Ages& ages,
                                        std::uint64_t& repeated) {
  std::sort(nodes.begin(), nodes.end(), comes_first);
  std::unordered_set<std::size_t> seen;
  repeated +=
      std::erase_if(nodes, [&](auto& each) { return !seen.insert(each.fingerprint).second; });
  std::vector<MachineReports> machines;
  for (auto first = nodes.begin(); first != nodes.end();) {
    const auto end = std::find_if(first, nodes.end(),
                                  [&](const Node& each) { return each.name != first->name; });
    split_by_id({first, end}, ages, machines);
    first = end;
  }
  return machines;
}

std::vector<Failure> failures_of(const MachineReports& reports) {
  std::vector<Failure> failures(reports.size(), Failure::kNone);
  std::vector<const Node*> clean;
  // These two keep the time linear: few failures need a search through all the clean runs.
  const Node* last_to_clear = nullptr;
  std::set<std::tuple<std::string, std::optional<std::string>, bool>> standing;
  for (std::size_t i = 0; i < reports.size(); ++i) {
    const Node& node = reports[i];
    const Finding* blame = first_blame(node);
    if (blame == nullptr) {
      if (node.complete && !node.future && node.verdict <= Verdict::kWarn) clean.push_back(&node);
      continue;
    }
    const std::tuple fault{blame->code, blame->device, blame->severity == Severity::kFail};
    if (standing.contains(fault)) {
      failures[i] = Failure::kRepeat;
      continue;
    }
    const auto clears_it = [&](const Node* later) {
      return later != nullptr && later->started > node.started && clears(*later, node);
    };
    if (!clears_it(last_to_clear)) {
      const auto found = std::find_if(clean.rbegin(), clean.rend(), clears_it);
      if (found == clean.rend()) {
        standing.insert(fault);
        failures[i] = Failure::kStands;
        continue;
      }
      last_to_clear = *found;
    }
    failures[i] = Failure::kCleared;
  }
  return failures;
}

Finding down_finding(const Node& node) {
  const bool failed = node.verdict == Verdict::kFail;
  const auto unended = std::ranges::find_if(
      node.findings, [](const Finding& each) { return each.code == Code::kNotEnded; });
  if (!failed && unended != node.findings.end()) return *unended;
  const Finding& worst = node.findings[0];
  return {failed ? name_of(Code::kHostFailed) : name_of(Code::kHostUnmeasured),
          failed ? Severity::kFail : Severity::kWarn,
          node.name,
          worst.device,
          fmt::format("Its own verdict is {}, with {}: {}", name_of(node.verdict), worst.code,
                      worst.evidence),
          worst.remedy,
          std::nullopt,
          worst.part,
          worst.command};
}

}  // namespace assay
