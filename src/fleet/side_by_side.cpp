// Lines up machines that need not be alike, by kind of work. No rate is judged.
#include <fmt/format.h>

#include <algorithm>
#include <assay/stored.hpp>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "core/format.hpp"
#include "core/text.hpp"
#include "fleet/peer_key.hpp"
#include "model/check.hpp"
#include "model/findings.hpp"
#include "model/names.hpp"
#include "model/parts.hpp"
#include "model/result.hpp"
#include "reading/foreign.hpp"

namespace assay {
namespace {

/// Such as "AMD EPYC, Zen 4, 2 cores, 8 GiB, m7a.large".
std::string machine_description(const Report& report) {
  const Host& host = report.hosts[0];
  std::vector<std::string> parts{
      host.cpu_model.value_or(""), host.cpu_generation.value_or(""),
      host.cores > 0 ? counted(host.cores, "core") : "",
      host.memory_bytes ? format_bytes(static_cast<double>(*host.memory_bytes)) : "",
      host.instance_type.value_or(host.hypervisor ? "virtual" : "")};
  std::erase(parts, "");
  return join(parts);
}

/// Reports that share a name get their place on the command line.
std::vector<std::string> machine_names(const std::vector<Report>& reports) {
  std::vector<std::string> names = texts_of(reports, [](const Report& report) {
    const std::size_t others = report.hosts.size() - 1;
    return report.hosts[0].name + (others > 0 ? fmt::format("+{}", others) : "");
  });
  const std::multiset<std::string> all(names.begin(), names.end());
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (all.count(names[i]) > 1) names[i] += fmt::format("#{}", i + 1);
  }
  return names;
}

/// Only the imports have rates that are shown without having been verified.
bool can_be_lined_up(const Report& report, const Result& result) {
  return result.rate && (result.verified || is_foreign(report)) &&
         rate_source_of(result) != RateSource::kErratic;
}

std::string measured_size(const Result& result) {
  for (const std::string& size : {layout_text(result), size_text(result)}) {
    if (!size.empty()) return size;
  }
  const auto n = number_in(result.params, "n");
  return n ? format_count(*n) : "";
}

/// A host, a rank and a device's id.
using DevicePlace = std::tuple<std::string_view, int, std::string_view>;

/// A report's devices of one model, and the best result of each in each kind of work.
struct DeviceModel {
  const Device* first;
  std::set<DevicePlace> places{};
  std::map<std::string, std::map<DevicePlace, const Result*>> best{};
};

class Lineup {
 public:
  void add(const Report& report, const ComparedMachine& machine) {
    side_.machines.push_back(machine);
    const std::vector<DeviceModel> models = models_of(report);
    for (const DeviceModel& model : models) {
      const Device& first = *model.first;
      const bool ambiguous = std::ranges::count_if(models, [&](const DeviceModel& each) {
                               return each.first->backend == first.backend;
                             }) > 1;
      std::string label = machine.name + " " + first.backend;
      if (ambiguous) label += fmt::format("/{}", &model - models.data() + 1);
      side_.devices.push_back(
          {label, machine.name, first.name, model.places.size(), first.threads});
      for (const auto& [title, results] : model.best) add_rate(title, label, results, machine);
    }
  }

  [[nodiscard]] bool has_shared_work() const {
    return std::ranges::any_of(kinds_, [](auto& each) { return each.second.machines.size() > 1; });
  }

  /// Work that has no kind is lined up by its exact title, and left out if one report alone has it.
  SideBySide finish() && {
    std::erase_if(side_.work, [&](const KindOfWork& work) {
      const Known& known = kinds_.at(work.title);
      return known.exact && known.machines.size() < 2;
    });
    std::stable_sort(side_.work.begin(), side_.work.end(), [&](auto& a, auto& b) {
      return kinds_.at(a.title).check_place < kinds_.at(b.title).check_place;
    });
    return std::move(side_);
  }

 private:
  struct Known {
    std::size_t place, check_place;
    bool exact;
    std::set<std::string> machines{};
  };

  /// Also makes a row for each new kind of work, in the order in which it was measured.
  std::vector<DeviceModel> models_of(const Report& report) {
    std::map<DevicePlace, const Device*> devices;
    for (const Device& device : report.devices)
      devices[{device.host, device.rank.value_or(-1), device.id}] = &device;
    std::vector<DeviceModel> models;
    std::map<std::pair<std::string_view, std::string_view>, std::size_t> places;
    for (const Result& result : report.results) {
      auto found = devices.find({result.host, result.rank, result.device});
      if (found == devices.end()) found = devices.find({result.host, -1, result.device});
      if (found == devices.end() || !can_be_lined_up(report, result)) continue;
      const Device& device = *found->second;
      const auto [place, added] = places.try_emplace({device.backend, device.name}, models.size());
      DeviceModel& model =
          added ? models.emplace_back(DeviceModel{&device}) : models[place->second];
      model.places.insert(found->first);
      const Result*& best = model.best[add_kind(result)][found->first];
      if (best == nullptr || result.rate->value > best->rate->value) best = &result;
    }
    return models;
  }

  std::string add_kind(const Result& result) {
    const Check& check = check_of(result);
    const bool exact = check.kind_of_work == nullptr;
    std::string title = exact ? title_of(result) : check.kind_of_work(result);
    const auto check_place = static_cast<std::size_t>(
        std::ranges::find(all_checks(), check.name, &Check::name) - all_checks().begin());
    if (kinds_.try_emplace(title, Known{side_.work.size(), check_place, exact}).second)
      side_.work.push_back({title, result.rate->unit, has_metric(result, Metric::kLatencySeconds)});
    return title;
  }

  void add_rate(const std::string& title, const std::string& label,
                const std::map<DevicePlace, const Result*>& results,
                const ComparedMachine& machine) {
    const Result* best = results.begin()->second;
    double total = 0;
    for (const auto& [place, result] : results) {
      total += result->rate->value;
      if (result->rate->value > best->rate->value) best = result;
    }
    Known& known = kinds_.at(title);
    known.machines.insert(machine.name);
    KindOfWork& work = side_.work[known.place];
    BestRate& rate = work.rates.emplace_back(
        BestRate{label, best->rate->value, measured_size(*best), best->engine, best->verified});
    // A wait, or a link's rate, is not something that each device adds to.
    if (work.latency || is_about_link(*best)) return;
    if (const auto watts = metric_of(*best, Metric::kPowerWatts); watts > 0.0)
      rate.per_watt = rate.rate / *watts;
    if (machine.price) rate.per_price = total / *machine.price;
  }

  SideBySide side_;
  std::map<std::string, Known> kinds_;
};

/// What a reader must know before trusting the machine's rates.
void add_machine_caveats(const Report& report, const std::string& name,
                         std::vector<Finding>& findings) {
  const auto add = [&](Code code, Severity severity, const std::string& evidence,
                       const char* remedy = "Read its report with `assay report FILE`.") {
    findings.push_back({name_of(code), severity, name, std::nullopt, evidence, remedy});
  };
  if (is_foreign(report)) {
    findings.push_back(unverified_finding(report, Host{.name = name}));
    return;
  }
  std::set<std::string> codes;
  for (const Finding& own : report.findings) {
    if (own.severity != Severity::kInfo) codes.insert(own.code);
  }
  const std::string verdict =
      fmt::format("Its own verdict is {}{}{}.", name_of(report.verdict), codes.empty() ? "" : ": ",
                  join({codes.begin(), codes.end()}));
  if (report.injected) {
    add(Code::kInjectedReport, Severity::kWarn,
        "It was measured with an injected fault, so its rates may not be the machine's.",
        "Measure it again without --inject.");
  } else if (report.verdict == Verdict::kFail) {
    add(Code::kHostFailed, Severity::kFail, verdict);
  } else if (report.verdict == Verdict::kError) {
    add(Code::kHostUnmeasured, Severity::kWarn, verdict);
  } else if (std::ranges::none_of(report.results, [&](const Result& each) {
               return can_be_lined_up(report, each);
             })) {
    add(Code::kMissingResult, Severity::kWarn, "Its report has no rate that can be compared.",
        "Measure it with `assay check`.");
  } else if (report.verdict == Verdict::kWarn) {
    add(Code::kHostWarned, Severity::kWarn, verdict);
  }
}

void require_comparable(const std::vector<Report>& reports, const std::vector<double>& prices) {
  if (!prices.empty() && prices.size() != reports.size()) {
    throw PlanError(fmt::format("--price has {} for {}; give one for each, such as 0.50,2.25",
                                counted(prices.size(), "amount"),
                                counted(reports.size(), "report")));
  }
  if (!std::ranges::all_of(prices, [](double each) { return each >= 1e-9 && std::isfinite(each); }))
    throw PlanError("--price takes amounts above 0");
  for (std::size_t i = 0; i < reports.size(); ++i) {
    if (reports[i].hosts.empty())
      throw PlanError(fmt::format("report {} is not a run on a machine: it has no host", i + 1));
  }
}

}  // namespace

Report side_by_side(const std::vector<Report>& reports, const std::vector<double>& prices) {
  require_comparable(reports, prices);
  const std::vector<std::string> names = machine_names(reports);
  Report all{.complete = true};
  Lineup lineup;
  for (std::size_t i = 0; i < reports.size(); ++i) {
    const Report& report = reports[i];
    lineup.add(report, {names[i], machine_description(report), report.started, report.verdict,
                        prices.empty() ? std::nullopt : std::optional(prices[i])});
    add_machine_caveats(report, names[i], all.findings);
    all.started = std::max(all.started, report.started);
  }
  if (!lineup.has_shared_work()) {
    all.findings.push_back({name_of(Code::kNothingToCompare), Severity::kError, "", std::nullopt,
                            "No kind of work has a rate in two of the reports.",
                            "Run the same command, such as `assay check`, on each machine."});
  }
  all.verdict = update_verdict(Verdict::kPass, all.findings);
  all.analysis = Analysis{.side_by_side = std::move(lineup).finish()};
  add_parts(all);
  return all;
}

}  // namespace assay
