#include "fleet/environment.hpp"

#include "fleet/facts.hpp"
#include "fleet/peer_key.hpp"
#include "model/names.hpp"
#include "model/result.hpp"

namespace assay {
namespace {

void add_differences(const Facts& before, const Facts& after,
                     const std::optional<std::string>& host, std::vector<Difference>& all) {
  for (Difference& difference : differences_in(before, after)) {
    difference.host = host;
    all.push_back(std::move(difference));
  }
}

std::map<std::string, Facts> facts_by_host(const Report& report) {
  auto devices = devices_by_host(report);
  std::map<std::string, std::vector<const Result*>> results;
  for (const Result& result : report.results) results[result.host].push_back(&result);
  std::map<std::string, Facts> facts;
  for (const Host& host : report.hosts) {
    Facts& own = facts[host.name] = facts_of(report, host, devices[host.name]);
    for (const auto& [name, value] : host.environment) own.emplace(name, Fact{value});
    add_huge_pages(own, results[host.name]);
  }
  return facts;
}

Facts facts_of_run(const Report& report) {
  Facts facts;
  if (report.hosts.size() == 1) facts["host"] = {report.hosts[0].name};
  if (report.hosts.size() > 1) facts["hosts"] = {std::to_string(report.hosts.size())};
  if (report.injected) facts["injected fault"] = {name_of(*report.injected)};
  for (const auto& [key, value] : report.labels) facts["label " + key] = {value};
  return facts;
}

void add_settings(const Result& result, Facts& facts) {
  const bool raced = has_metric(result, Metric::kTrialRate, result.engine);
  const std::string kernel = library_kernel(result);
  facts.emplace("engine of " + title_of(result),
                Fact{raced ? "auto" : result.engine + (kernel.empty() ? "" : " (" + kernel + ")")});
  for (const char* name : {"isa", "blas"}) {
    if (result.params.contains(name))
      facts[std::string("--") + name] = {text_in(result.params, name)};
  }
}

}  // namespace

std::vector<Difference> differences(const Report& older, const Report& newer,
                                    const std::vector<const Result*>& partners) {
  std::vector<Difference> all;
  add_differences(facts_of_run(older), facts_of_run(newer), std::nullopt, all);
  const auto before = facts_by_host(older);
  const auto after = facts_by_host(newer);
  if (before.size() == 1 && after.size() == 1) {
    add_differences(before.begin()->second, after.begin()->second, std::nullopt, all);
  } else {
    for (const auto& [host, facts] : after) {
      if (before.contains(host)) add_differences(before.at(host), facts, host, all);
    }
  }
  if (older.tool.name != newer.tool.name) return all;  // then every engine differs
  Facts ran_before;
  Facts ran_after;
  for (std::size_t i = 0; i < partners.size(); ++i) {
    if (partners[i] == nullptr || !partners[i]->rate || !newer.results[i].rate) continue;
    add_settings(*partners[i], ran_before);
    add_settings(newer.results[i], ran_after);
  }
  add_differences(ran_before, ran_after, std::nullopt, all);
  return all;
}

}  // namespace assay
