#include "run/library_rates.hpp"

#include <algorithm>
#include <map>
#include <string>

#include "checks/gemm/slow_libraries.hpp"
#include "core/text.hpp"
#include "diagnose/repeat.hpp"
#include "model/metrics.hpp"
#include "model/result.hpp"

namespace assay {
namespace {

std::vector<const Result*> results_on(const Device& device, const Report& report) {
  std::vector<const Result*> results;
  for (const Result& result : report.results) {
    if (result.device == device.id) results.push_back(&result);
  }
  return results;
}

Result& writable(Report& report, const Result* result) {
  return report.results[static_cast<std::size_t>(result - report.results.data())];
}

bool is_shorter(const Result* a, const Result* b) {
  return a->seconds->median < b->seconds->median;
}

}  // namespace

void add_own_rates(Assignment assignment, const Target& own, const Measure& measure,
                   Report& report) {
  std::map<std::string, const Result*> longest;
  for (const Result* result : results_on(own.device, report)) {
    if (slow_share_for(own.device, *result) == 0 || !can_be_repeated(*result)) continue;
    const auto [kept, is_first] = longest.try_emplace(text_in(result->params, "dtype"), result);
    if (is_shorter(kept->second, result)) kept->second = result;
  }
  if (longest.empty()) return;
  assignment.target = own;
  assignment.plan.engine = own.device.gpu ? "auto" : "native";
  for (const auto& [dtype, result] : longest) assignment.repeat.push_back(*result);
  std::vector<Result> failed;
  for (const Result& second : measure(assignment)) {
    if (second.status == Status::kFail) failed.push_back(second);
    for (const auto& [dtype, result] : longest) {
      if (second.rate && is_same_work(*result, second) && is_fair_reference(second))
        set_metric(writable(report, result), Metric::kOwnRate, second.rate->value, second.engine);
    }
  }
  append(report.results, failed);
}

void confirm_slow_libraries(Assignment assignment, const Measure& measure, Report& report) {
  const Device& device = assignment.target.device;
  std::map<std::string, std::vector<const Result*>> by_engine;
  for (const SlowLibrary& slow : slow_libraries(device, results_on(device, report))) {
    if (slow.result != nullptr && contains(device.engines, slow.engine) &&
        can_be_repeated(*slow.result))
      by_engine[slow.engine].push_back(slow.result);
  }
  for (auto& [engine, results] : by_engine) {
    std::sort(results.begin(), results.end(), is_shorter);
    assignment.plan.engine = engine;
    for (const Result* first : results) {
      assignment.repeat = {*first};
      for (Result second : measure(assignment)) {
        for (const auto& [own, rate] : metrics_by_name(*first, Metric::kOwnRate))
          set_metric(second, Metric::kOwnRate, rate, own);
        if (first->rate) keep_better(writable(report, first), second);
      }
      const std::vector<SlowLibrary> still = slow_libraries(device, results_on(device, report));
      if (std::any_of(still.begin(), still.end(), [&](auto& each) { return each.result == first; }))
        break;
    }
  }
}

}  // namespace assay
