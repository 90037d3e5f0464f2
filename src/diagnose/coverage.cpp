// What the verdict does not cover: untested GPUs, and expectations that match no result.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "core/format.hpp"
#include "core/text.hpp"
#include "diagnose/floors.hpp"
#include "diagnose/rule.hpp"
#include "model/findings.hpp"
#include "model/gpus.hpp"
#include "model/health.hpp"
#include "model/result.hpp"
#include "model/workloads.hpp"

namespace assay {
namespace {

std::vector<const Device*> devices_for(const Report& report, const Host& host,
                                       const Expectation& expectation) {
  std::vector<const Device*> found;
  for (const Device& device : report.devices) {
    const bool counts = !device.problem && (!device.display || lower(expectation.device) != "gpu");
    if (device.host == host.name && counts && concerns(expectation, device))
      found.push_back(&device);
  }
  // OpenCL shows the same cards again.
  if (std::any_of(found.begin(), found.end(),
                  [](const Device* each) { return each->backend != "opencl"; })) {
    std::erase_if(found, [](const Device* each) { return each->backend == "opencl"; });
  }
  return found;
}

std::string entry_text(const Expectation* entry) {
  return fmt::format("'{}' ({})", entry->device, entry->source);
}

/// An entry may be for the CPU of another kind of node.
bool is_for_cpus(const Report& report, const Expectation& entry) {
  constexpr std::array kWords{"cpu", "epyc", "ryzen", "xeon"};
  const std::string name = lower(entry.device);
  return std::any_of(kWords.begin(), kWords.end(),
                     [&](const char* word) { return name.find(word) != std::string::npos; }) ||
         std::any_of(report.devices.begin(), report.devices.end(), [&](const Device& each) {
           return each.backend == "cpu" && concerns(entry, each) && name != "*";
         });
}

Finding count_finding(const Host& host, const Expectation& expectation, std::size_t count) {
  return {name_of(Code::kDeviceCount),
          expectation.baseline ? Severity::kWarn : Severity::kFail,
          host.name,
          std::nullopt,
          fmt::format("{} expects {} of '{}', but this host has {} that can be used.",
                      expectation.source, *expectation.count, expectation.device, count),
          "Compare `assay info` with `lspci`, and check CUDA_VISIBLE_DEVICES and the resources "
          "that the job requested."};
}

/// A run that only reads health lists the GPUs and no other device, and has no rates.
std::vector<Finding> unmet_without_tests(const Report& report, const Host& host) {
  const bool counts_gpus = host.health && (!host.health->saved || !report.devices.empty());
  std::vector<Finding> findings;
  std::vector<const Expectation*> unused;
  for (const Expectation& entry : report.expectations) {
    if (entry.ports || entry.links) continue;
    const bool counted = entry.count && counts_gpus && !is_for_cpus(report, entry);
    if (!counted || !entry.floors.empty()) unused.push_back(&entry);
    const std::size_t count = devices_for(report, host, entry).size();
    if (counted && count != *entry.count) findings.push_back(count_finding(host, entry, count));
  }
  if (unused.empty()) return findings;
  findings.push_back({name_of(Code::kNotJudged), Severity::kInfo, host.name, std::nullopt,
                      "This run measured no rates, and could count only GPUs. These entries were "
                      "not fully checked: " +
                          join(texts_of(unused, entry_text)) + ".",
                      "Give the same file to `assay check`."});
  return findings;
}

}  // namespace

void unchecked_floors(const Subject& subject, Notes& notes) {
  if (!subject.report.complete) return;
  for (const Expectation& expectation : subject.report.expectations) {
    if (!concerns(expectation, subject.device)) continue;
    std::vector<std::string> unchecked;
    std::string remedy = "Use a --level that measures them, and the same options as the baseline.";
    for (const Floor& floor : expectation.floors) {
      const auto answers = [&](const Result& each) {
        return covers(floor, each) && (each.rate || each.status == Status::kFail);
      };
      if (!results_where(subject, answers).empty()) continue;
      unchecked.push_back(key_of(floor));
      for (const Result* thin : results_where(subject, is_thin)) {
        const Floor own = floor_from(*thin);
        if (!floor.size && own.check == floor.check && own.dtype == floor.dtype)
          remedy = "A thin product needs a minimum of its own, such as `" + key_of(own) + "`.";
      }
    }
    // A baseline may have more tests than this run. One test in common is enough.
    if (unchecked.empty() || (expectation.baseline && unchecked.size() < expectation.floors.size()))
      continue;
    notes.push_back({Code::kMissingResult, Severity::kWarn,
                     expectation.baseline
                         ? "This run has no test in common with " + expectation.source + "."
                         : fmt::format("{} sets minimum rates that were not measured: {}.",
                                       expectation.source, join(unchecked)),
                     remedy});
  }
}

void uncovered_gpu(const Subject& subject, Notes& notes) {
  if (!subject.device.gpu) return;
  std::vector<const Expectation*> entries;
  for (const Expectation& entry : subject.report.expectations) {
    if (!entry.baseline && !entry.ports && !entry.links && !is_for_cpus(subject.report, entry))
      entries.push_back(&entry);
  }
  // An entry with only a count must not hide that no entry with rates matches this GPU.
  const auto only_counts = [](const Expectation* each) { return each->floors.empty(); };
  if (!std::all_of(entries.begin(), entries.end(), only_counts))
    std::erase_if(entries, only_counts);
  const auto covers_it = [&](const Expectation* each) { return concerns(*each, subject.device); };
  if (entries.empty() || std::any_of(entries.begin(), entries.end(), covers_it)) return;
  notes.push_back(
      {Code::kGpuNotCovered, Severity::kWarn,
       fmt::format("No entry for GPUs matches '{}', so none of their minimums was "
                   "applied to it: {}.",
                   subject.device.name, join(texts_of(entries, entry_text))),
       "Add an entry with this name. The whole name must match, and * matches any text."});
}

std::vector<Finding> unmet_expectations(const Report& report, const Host& host) {
  if (is_health_only(report)) return unmet_without_tests(report, host);
  std::vector<Finding> findings;
  for (const bool baseline : {false, true}) {
    std::vector<const Expectation*> unmatched;
    bool any_used = false;
    for (const Expectation& expectation : report.expectations) {
      if (expectation.baseline != baseline || expectation.ports || expectation.links) continue;
      const std::size_t count = devices_for(report, host, expectation).size();
      any_used |= count > 0 || expectation.count;
      if (!expectation.count) {
        if (count == 0) unmatched.push_back(&expectation);
      } else if (baseline ? count < *expectation.count : count != *expectation.count) {
        findings.push_back(count_finding(host, expectation, count));
      }
    }
    if (unmatched.empty()) continue;
    const std::string entries = join(texts_of(unmatched, entry_text));
    if (any_used) {
      findings.push_back({name_of(Code::kEntryUnmatched), Severity::kInfo, host.name, std::nullopt,
                          "No device here matches " + entries + ".",
                          "If it is meant for this node, use the name that `assay info` shows."});
    } else {
      findings.push_back(
          {name_of(Code::kMissingResult), Severity::kError, host.name, std::nullopt,
           fmt::format("No device here matches an entry in the {}, so nothing was compared: {}.",
                       baseline ? "baseline" : "expectations", entries),
           "Use the names that `assay info` shows."});
    }
  }
  return findings;
}

std::optional<Finding> untested_gpus(const Report& report, const Host& host) {
  if (!report.measuring) return std::nullopt;
  const GpuTally tally = tally_gpus(report);
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const HostGpu* gpu : tally.untested) {
    // A listed GPU was left out by the user, and an unlisted one already has an error.
    if (gpu->state != GpuState::kListed && gpu->state != GpuState::kUnlisted)
      by_reason[describe_state(host, *gpu)].push_back(title_of(*gpu));
  }
  if (by_reason.empty()) return std::nullopt;
  const auto reasons = texts_of(
      by_reason, [](const auto& each) { return join(each.second) + ": " + each.first + "."; });
  return Finding{name_of(Code::kGpuUnused),
                 Severity::kInfo,
                 host.name,
                 std::nullopt,
                 fmt::format("{} seen, and {} tested. {}",
                             counted(tally.tested + tally.untested.size(), "GPU"), tally.tested,
                             join(reasons, " ")),
                 "To fail a node that is missing a GPU, set `count` in an --expect file."};
}

}  // namespace assay
