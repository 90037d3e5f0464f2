#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "checks/cores/cores.hpp"
#include "core/format.hpp"
#include "core/statistics.hpp"
#include "core/text.hpp"
#include "diagnose/rule.hpp"
#include "model/findings.hpp"
#include "model/metrics.hpp"

namespace assay {
namespace {

/// Favoured cores boost up to a tenth higher than the rest.
constexpr double kSlowCore = 0.75;

std::map<std::ptrdiff_t, std::map<int, double>> core_rates_by_kind(const Host& host,
                                                                   const Result& result) {
  std::map<std::ptrdiff_t, std::map<int, double>> rates_by_kind;
  for (const auto& [number, rate] : metrics_by_name(result, Metric::kRateOnCpu)) {
    const int cpu = std::atoi(number.c_str());
    const auto kind = std::find_if(host.cpu_kinds.begin(), host.cpu_kinds.end(),
                                   [&](const CpuList& cpus) { return contains(cpus, cpu); });
    rates_by_kind[kind - host.cpu_kinds.begin()][cpu] = rate;
  }
  return rates_by_kind;
}

void note_lone_cores(const Subject& subject, const Result& result, Notes& notes) {
  const auto kinds = core_rates_by_kind(subject.host, result);
  CpuList lone;
  for (const auto& [kind, rates] : kinds) {
    if (rates.size() == 1) lone.push_back(rates.begin()->first);
  }
  if (kinds.size() < 2 || lone.empty()) return;
  std::sort(lone.begin(), lone.end());
  notes.push_back(
      {Code::kNotJudged, Severity::kInfo,
       fmt::format("CPU {} gave correct answers, but no other core of the same kind was "
                   "measured, so the speed was not judged.",
                   format_cpus(lone)),
       "Compare `rate_on_cpu` in the JSON report with that of an identical machine."});
}

}  // namespace

std::vector<SlowCore> slow_cores(const Host& host, const Result& result) {
  std::vector<SlowCore> slow;
  for (const auto& [kind, rates] : core_rates_by_kind(host, result)) {
    for (const auto& [cpu, rate] : rates) {
      std::vector<double> others;
      for (const auto& [other, other_rate] : rates) {
        if (other != cpu) others.push_back(other_rate);
      }
      if (!others.empty() && rate < kSlowCore * median(others))
        slow.push_back({cpu, rate, median(others)});
    }
  }
  std::sort(slow.begin(), slow.end(),
            [](const SlowCore& a, const SlowCore& b) { return a.rate < b.rate; });
  return slow;
}

void slow_core(const Subject& subject, Notes& notes) {
  for (const Result* result : subject.results) {
    const std::vector<SlowCore> slow =
        result->verified ? slow_cores(subject.host, *result) : std::vector<SlowCore>{};
    if (result->verified) note_lone_cores(subject, *result, notes);
    if (slow.empty()) continue;
    CpuList cpus(slow.size());
    std::transform(slow.begin(), slow.end(), cpus.begin(),
                   [](const SlowCore& each) { return each.cpu; });
    std::sort(cpus.begin(), cpus.end());
    notes.push_back(
        {Code::kSlowCore,
         Severity::kWarn,
         fmt::format(
             "On its own, CPU {} reaches {}, which is {} of the {} that the other cores reach.{}",
             slow[0].cpu, format_rate(slow[0].rate, "flop/s"),
             format_percent(slow[0].rate / slow[0].typical_rate),
             format_rate(slow[0].typical_rate, "flop/s"),
             slow.size() > 1 ? " CPUs " + format_cpus(cpus) + " are all slow." : ""),
         "Check its clock, and look for load on its SMT sibling (in a virtual machine, from "
         "another guest). If it stays slow on an idle node, the CPU is faulty. Measure it again:",
         {result},
         fmt::format("taskset -c {} assay gemm --device cpu --sizes 1024", slow[0].cpu)});
    notes.back().part = Part{PartKind::kCore, std::to_string(slow[0].cpu)};
  }
}

}  // namespace assay
