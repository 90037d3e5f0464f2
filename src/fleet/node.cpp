#include "fleet/node.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "core/text.hpp"
#include "fleet/peer_key.hpp"
#include "model/check.hpp"
#include "model/findings.hpp"
#include "model/names.hpp"
#include "model/result.hpp"
#include "model/workloads.hpp"
#include "reading/foreign.hpp"

namespace assay {
namespace {

/// A device, and the key that it shares with identical devices.
struct DeviceWithKind {
  Device device;
  std::string kind;
};

DeviceWithKind device_of(const Result& result, const std::vector<const Device*>& devices,
                         bool foreign) {
  const auto listed = std::find_if(devices.begin(), devices.end(),
                                   [&](const Device* each) { return each->id == result.device; });
  const std::string backend = result.device.substr(0, result.device.find(':'));
  const Device device =
      listed != devices.end() ? **listed : Device{result.host, result.device, backend, backend};
  // The PyTorch script measures differently, so its rates are not comparable with assay's.
  return {device, fmt::format("{1}{0}{2}{0}{3}{0}{4}", kKeySeparator, device.name, device.backend,
                              device.compute_units.value_or(0), foreign)};
}

Sample sample_of(const Result& result, const Work* work, Catalog& catalog) {
  const auto metric = [&](Metric key) { return metric_of(result, key).value_or(0); };
  const double threads = number_in(result.params, "threads").value_or(0);
  return {work,
          catalog.text(result.device),
          catalog.text(result.engine),
          catalog.text(result.rate ? result.kernel.value_or("")
                                   : result.reason.value_or(name_of(result.status))),
          result.rank,
          result.status,
          result.verified,
          result.rate ? result.rate->value : 0,
          noise_of(result),
          metric(Metric::kClockHertz),
          metric(Metric::kTemperatureCelsius),
          threads > 0 ? metric(Metric::kCpuOverWall) / threads : 0};
}

void add_samples(Node& node, const std::vector<const Result*>& results,
                 const std::vector<const Device*>& devices, Catalog& catalog) {
  std::map<std::pair<int, std::string_view>, std::vector<const Result*>> by_device;
  for (const Result* result : results) by_device[{result->rank, result->device}].push_back(result);
  node.samples.reserve(results.size());
  for (const auto& [place, own] : by_device) {
    const auto [device, kind] = device_of(*own[0], devices, node.foreign);
    const auto keys = texts_of(own, [](const Result* each) { return peer_key(*each, true); });
    // A device with one result for some work ran the engine that it found fastest.
    std::map<std::string_view, std::set<std::string_view>> engines;
    for (std::size_t i = 0; i < own.size(); ++i) engines[keys[i]].insert(own[i]->engine);
    for (std::size_t i = 0; i < own.size(); ++i) {
      const Work* work = catalog.work(*own[i], device, kind, keys[i], engines[keys[i]].size() > 1);
      node.samples.push_back(sample_of(*own[i], work, catalog));
    }
  }
}

void add_finding(Node& node, const Report& report, const Finding& finding) {
  // These compared the host with the others in its job. The fleet repeats that with more hosts.
  if (finding.severity == Severity::kInfo || finding.code == Code::kConfigDrift ||
      finding.code == Code::kMissingResult)
    return;
  node.findings.push_back(finding);
  if (report.strict && finding.severity == Severity::kWarn)
    node.findings.back().severity = Severity::kFail;
}

/// A name that was taken from the file's is no part of the content.
std::size_t fingerprint_of(const Node& node) {
  std::string content = fmt::format("{} {} {} {}", node.foreign ? "" : node.name, node.started,
                                    name_of(node.verdict), node.complete);
  for (const Sample& sample : node.samples)
    content.append(reinterpret_cast<const char*>(&sample.rate), sizeof sample.rate);
  for (const auto& [name, fact] : node.facts) content += fact.text;
  return std::hash<std::string>{}(content);
}

/// Adds the results that only an older report of the host has. Returns false if there are none.
bool merge_older(Node& node, Node older) {
  std::set<std::pair<const Work*, const std::string*>> done;
  for (const Sample& sample : node.samples) done.emplace(sample.work, sample.device);
  const bool run_again = node.complete && !node.command.empty() && older.command == node.command &&
                         older.started < node.started;
  std::erase_if(older.samples, [&](const Sample& each) {
    return run_again || done.contains({each.work, each.device});
  });
  if (older.only_health ? node.read_health : older.samples.empty() && !node.samples.empty()) {
    // Wrong results can be intermittent, so an earlier failure is still reported.
    if (older.verdict == Verdict::kFail && node.verdict != Verdict::kFail) {
      node.findings.push_back(with_command(
          {name_of(Code::kFailedEarlier), Severity::kWarn, node.name, std::nullopt,
           fmt::format("Its report from {} failed, but a later one did not.", older.started),
           "Unless it was repaired in between, test for an intermittent fault:"},
          "assay burn --duration 1h"));
      node.verdict = update_verdict(node.verdict, node.findings);
    }
    return false;
  }
  node.samples.insert(node.samples.end(), older.samples.begin(), older.samples.end());
  node.findings.insert(node.findings.end(), older.findings.begin(), older.findings.end());
  node.verdict = update_verdict(node.verdict, node.findings);
  node.complete &= older.complete;
  node.read_health |= older.read_health;
  node.facts.merge(older.facts);
  return true;
}

/// A verdict must not be lost because the report gives no finding for it.
void keep_verdict(Node& node, Verdict verdict) {
  node.verdict = update_verdict(Verdict::kPass, node.findings);
  if (verdict == Verdict::kPass || verdict == node.verdict) return;
  const Severity severity = *named<Severity>(name_of(verdict));
  node.findings.push_back({name_of(Code::kVerdict), severity, node.name, std::nullopt,
                           fmt::format("Its report says `{}`.", name_of(verdict)),
                           "Read the host's own report with `assay report FILE`."});
  node.verdict = update_verdict(node.verdict, node.findings);
}

}  // namespace

const Work* Catalog::work(const Result& result, const Device& device, const std::string& kind,
                          const std::string& key, bool by_engine) {
  std::string whole_key = kind + kKeySeparator + key;
  if (by_engine) whole_key += kKeySeparator + result.engine;
  const bool fills = fills_device(device, result);
  const std::lock_guard lock(mutex_);
  auto found = index_.find(whole_key);
  const bool added = found == index_.end();
  if (added) {
    auto& [stored_key, fresh] = *works_.try_emplace(std::move(whole_key)).first;
    found = index_.emplace(stored_key, &fresh).first;
  }
  Work& work = *found->second;
  work.fills_device |= fills;
  if (result.rate && result.rate->unit > work.group.unit) work.group.unit = result.rate->unit;
  if (!added) return &work;
  Result plain{.check = result.check, .params = result.params};
  std::erase_if(plain.params,
                [&](const auto& each) { return role_of(result, each.first) == Role::kIgnored; });
  work.kind = kind;
  work.compute = result.params.contains("dtype");
  work.comparable = rate_source_of(result) != RateSource::kErratic;
  work.by_engine = by_engine;
  work.group.title = title_of(plain) + (by_engine ? " by " + result.engine : "");
  work.group.device_name = device.name;
  work.group.check = result.check;
  for (const auto& [name, value] : plain.params)
    work.group.params[name] = text_in(plain.params, name);
  return &work;
}

const std::string* Catalog::text(const std::string& text) {
  const std::lock_guard lock(mutex_);
  return &*texts_.insert(text).first;
}

std::vector<Node> nodes_of(const Report& report, Catalog& catalog) {
  auto devices = devices_by_host(report);
  std::map<std::string, Node> nodes;
  std::map<std::string, std::vector<const Result*>> results;
  for (const Host& host : report.hosts) {
    nodes[host.name].facts = facts_of(report, host, devices[host.name]);
    nodes[host.name].has_pci_gpus = !host.pci_gpus.empty();
    nodes[host.name].read_health = host.health.has_value();
    nodes[host.name].only_health = host.health && !host.health->with_tests;
  }
  for (const Result& result : report.results) {
    if (is_about_link(result)) continue;  // it belongs to two hosts
    nodes.try_emplace(result.host);
    results[result.host].push_back(&result);
  }
  for (const Finding& finding : report.findings) {
    if (const auto own = nodes.find(finding.host); own != nodes.end()) {
      add_finding(own->second, report, finding);
    } else if (!nodes.empty() && finding.code != Code::kWorkerStalled &&
               !(finding.part && finding.part->kind == PartKind::kLink)) {
      // It is about the job, whose first host wrote the report. But any host can hang a job, and
      // a link is no one host's.
      add_finding(nodes.begin()->second, report, finding);
    }
  }
  std::vector<Node> list;
  for (auto& [name, node] : nodes) {
    node.name = name;
    node.started = report.started;
    node.command = join(report.command, " ");
    node.foreign = is_foreign(report);
    node.complete = report.complete;
    add_samples(node, results[name], devices[name], catalog);
    keep_verdict(node, nodes.size() == 1 && report.measuring ? report.verdict : Verdict::kPass);
    node.fingerprint = fingerprint_of(node);
    list.push_back(std::move(node));
  }
  return list;
}

std::vector<Node> merge_nodes(std::vector<Node> nodes, Fleet& counts) {
  // Of two reports of the same second, the worse counts as the newer.
  std::sort(nodes.begin(), nodes.end(), [](const Node& a, const Node& b) {
    return std::tie(a.name, b.started, b.verdict, b.complete, a.fingerprint, a.command) <
           std::tie(b.name, a.started, a.verdict, a.complete, b.fingerprint, b.command);
  });
  std::set<std::size_t> seen;
  std::vector<Node> hosts;
  for (Node& node : nodes) {
    if (!seen.insert(node.fingerprint).second) {
      ++counts.repeated;
    } else if (hosts.empty() || hosts.back().name != node.name) {
      hosts.push_back(std::move(node));
      ++counts.reports;
    } else {
      ++(merge_older(hosts.back(), std::move(node)) ? counts.reports : counts.superseded);
    }
  }
  return hosts;
}

}  // namespace assay
