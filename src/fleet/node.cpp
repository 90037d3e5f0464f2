#include "fleet/node.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "core/sizes.hpp"
#include "core/text.hpp"
#include "core/utc.hpp"
#include "diagnose/rule.hpp"
#include "fleet/noise.hpp"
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
                                   [&](const Device* each) { return is_from(result, *each); });
  const std::string backend = result.device.substr(0, result.device.find(':'));
  const Device device =
      listed != devices.end() ? **listed : Device{result.host, result.device, backend, backend};
  // The PyTorch script measures differently, so its rates are not comparable with assay's.
  return {device, fmt::format("{1}{0}{2}{0}{3}{0}{4}", kKeySeparator, device.name, device.backend,
                              device.compute_units.value_or(0), foreign)};
}

/// A collective from a log, on one host's GPUs, and large enough to show their links' rate.
bool is_logged_on_one_host(const Report& report, const Result& result) {
  return is_foreign(report) && report.hosts.size() == 1 &&
         text_in(result.params, "op") != kUnnamedCollective &&
         count_in(result.params, "bytes") >= 128 * kMiB;
}

Sample sample_of(const Result& result, double unrest, Catalog& catalog) {
  const auto metric = [&](Metric key) { return metric_of(result, key).value_or(0); };
  return {.engine = catalog.text(result.engine),
          .kernel = catalog.text(result.rate ? library_kernel(result)
                                             : result.reason.value_or(name_of(result.status))),
          .rank = result.rank,
          .status = result.status,
          .verified = result.verified,
          .rate = result.rate ? result.rate->value : 0,
          .noise = noise_of(result, unrest),
          .clock_hertz = metric(Metric::kClockHertz),
          .celsius = metric(Metric::kTemperatureCelsius),
          .cpu_share = cpu_share_of(result),
          .effort = effort_of(result)};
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
    const std::string* id = catalog.text(device.id);
    const std::string* slot = device.pci_address ? catalog.text(*device.pci_address) : id;
    const double unrest = unrest_of(own);
    for (std::size_t i = 0; i < own.size(); ++i) {
      Sample& sample = node.samples.emplace_back(sample_of(*own[i], unrest, catalog));
      sample.work = catalog.work(*own[i], device, kind, keys[i], engines[keys[i]].size() > 1);
      sample.device = is_about_link(*own[i]) ? catalog.text("all GPUs") : id;
      sample.slot = slot;
    }
  }
}

void add_finding(Node& node, const Report& report, const Finding& finding) {
  node.codes.emplace(finding.code, finding.device.value_or(""));
  // These compared the host with the others in its job. The fleet repeats that with more hosts.
  if (finding.severity == Severity::kInfo || finding.code == Code::kConfigDrift ||
      (finding.code == Code::kMissingResult && report.expectations.empty()))
    return;
  node.findings.push_back(finding);
  if (report.strict && finding.severity == Severity::kWarn)
    node.findings.back().severity = Severity::kFail;
}

/// A name that was taken from the file's is no part of the content.
std::size_t fingerprint_of(const Node& node) {
  std::string content =
      fmt::format("{} {} {} {} {} {}", node.foreign ? "" : node.name, node.id, node.started,
                  name_of(node.verdict), node.complete, node.codes.size());
  for (const Sample& sample : node.samples)
    content.append(reinterpret_cast<const char*>(&sample.rate), sizeof sample.rate);
  for (const auto& [name, fact] : node.facts) content += fact.text;
  return std::hash<std::string>{}(content);
}

/// A finding of a job of several hosts that names none of them. It makes no host bad.
void add_job_finding(Node& first, Finding finding) {
  if (finding.severity == Severity::kInfo || finding.code == Code::kSlowGroup) return;
  // Any host can hang a job, and an error only means that something was not measured.
  if (finding.code == Code::kWorkerStalled ||
      (finding.severity == Severity::kError && finding.code != Code::kNotEnded))
    finding.severity = Severity::kWarn;
  first.job_findings.push_back(std::move(finding));
}

void add_findings(std::map<std::string, Node>& nodes, const Report& report) {
  const bool is_job = nodes.size() > 1 || report.ranks.size() > 1;
  bool any_blamed = false;
  for (const Finding& finding : report.findings) {
    if (!is_job || finding.host.empty() || !is_blame(finding)) continue;
    nodes.try_emplace(finding.host);  // its rank may have hung before it described the host
    any_blamed = true;
  }
  if (nodes.empty()) return;
  Node& first = nodes.begin()->second;
  for (Finding finding : report.findings) {
    const auto own = nodes.find(finding.host);
    // The host that is to blame stopped the job for all the others.
    if (any_blamed && finding.severity == Severity::kError &&
        (finding.code == Code::kRankLost || finding.code == Code::kNotMeasured))
      finding.severity = Severity::kWarn;
    if (own != nodes.end() || nodes.size() == 1) {
      add_finding(own != nodes.end() ? own->second : first, report, finding);
    } else {
      add_job_finding(first, std::move(finding));
    }
  }
}

void describe_host(Node& node, const Report& report, const Host& host,
                   const std::vector<const Device*>& devices, Catalog& catalog) {
  node.id = host.id.value_or("");
  node.facts = facts_of(report, host, devices);
  node.has_pci_gpus = !host.pci_gpus.empty();
  node.read_health = host.health.has_value();
  node.only_health = host.health && !host.health->with_tests;
  if (host.health) node.health_sources = {host.health->sources.begin(), host.health->sources.end()};
  for (const Device* device : devices) {
    if (!device->gpu || (!device->uuid && !device->serial)) continue;
    node.gpus.push_back({catalog.text(device->id), catalog.text(device->name),
                         catalog.text(device->uuid.value_or("")),
                         catalog.text(device->serial.value_or("")), device->rank});
  }
}

/// A failed result has no metrics, so only the command says how many iterations it was to have.
std::optional<double> asked_iterations(const std::vector<std::string>& command) {
  constexpr std::array kNames{"--iters", "--num_trails", "--num_trials"};
  std::optional<double> count;
  for (std::size_t i = 0; i < command.size(); ++i) {
    const std::size_t equals = command[i].find('=');
    if (!contains(kNames, command[i].substr(0, equals))) continue;
    if (equals != std::string::npos) {
      count = std::strtod(&command[i][equals + 1], nullptr);
    } else if (i + 1 < command.size()) {
      count = std::strtod(command[i + 1].c_str(), nullptr);
    }
  }
  return count;
}

void describe_run(Node& node, const Report& report) {
  node.started = report.started;
  node.time = utc_seconds(report.started);
  node.command = join(report.command, " ");
  const bool names_one = report.command.size() > 1 && !report.command[1].starts_with('-');
  node.subcommand = names_one ? report.command[1] : "check";
  node.asked_iterations = asked_iterations(report.command);
  node.labels = report.labels;
  node.foreign = is_foreign(report);
  node.measuring = report.measuring;
  node.complete = report.complete;
  node.has_expectations = !report.expectations.empty();
}

/// A verdict must not be lost because the report gives no finding for it.
void keep_verdict(Node& node, Verdict verdict) {
  node.verdict = update_verdict(Verdict::kPass, node.findings);
  if (severity_rank(verdict) <= severity_rank(node.verdict)) return;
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
  work.scope = scope_of(result);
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
  std::set<std::string> link_tests;
  for (const Host& host : report.hosts)
    describe_host(nodes[host.name], report, host, devices[host.name], catalog);
  for (const Result& result : report.results) {
    if (is_about_link(result) && !is_logged_on_one_host(report, result)) {  // it has two ends
      if (result.status != Status::kUnsupported) link_tests.insert(result.engine);
      continue;
    }
    nodes.try_emplace(result.host);
    results[result.host].push_back(&result);
  }
  add_findings(nodes, report);
  std::vector<Node> list;
  for (auto& [name, node] : nodes) {
    node.name = name;
    describe_run(node, report);
    node.link_tests = link_tests;
    add_samples(node, results[name], devices[name], catalog);
    add_huge_pages(node.facts, results[name]);
    keep_verdict(node, nodes.size() == 1 && report.measuring ? report.verdict : Verdict::kPass);
    node.fingerprint = fingerprint_of(node);
    list.push_back(std::move(node));
  }
  return list;
}

bool is_blame(const Finding& finding) {
  return finding.severity == Severity::kFail ||
         (finding.code == Code::kSlowNode && finding.severity != Severity::kInfo);
}

}  // namespace assay
