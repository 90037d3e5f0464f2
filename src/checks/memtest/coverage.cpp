// What a memory test covered, and what it left out.
#include <fmt/format.h>

#include "checks/memtest/memtest.hpp"
#include "checks/memtest/patterns.hpp"
#include "core/format.hpp"
#include "model/result.hpp"

namespace assay::checks::memtest {

std::string coverage_text(const Result& result) {
  const auto bytes = metric_of(result, Metric::kTestedBytes);
  if (!result.verified || !bytes) return "";
  const std::uint64_t passes = count_in(result.metrics, name_of(Metric::kPasses)).value_or(0);
  const auto share = metric_of(result, Metric::kTestedShare);
  return fmt::format("no errors in {}{} after {}", format_bytes(*bytes),
                     share ? fmt::format(" ({:.3g}% of the memory)", 100 * *share) : "",
                     passes == 0
                         ? fmt::format("{} of the {} patterns",
                                       metric_text(result, Metric::kPatterns), kPatterns.size())
                         : fmt::format("{} {}", passes, passes == 1 ? "pass" : "passes"));
}

void partly_tested(const Subject& subject, Notes& notes) {
  for (const Result* result : subject.results) {
    if (result->check != "memtest" || !result->verified) continue;
    if (has_metric(*result, Metric::kMissingPasses)) {
      notes.push_back(
          {Code::kPartlyTested,
           Severity::kWarn,
           fmt::format("{} ended early, with {}.", title_of(*result), coverage_text(*result)),
           "Let it run to its end. A smaller --memory takes less time.",
           {result}});
    } else if (result->level) {
      notes.push_back({Code::kPartlyTested,
                       Severity::kWarn,
                       fmt::format("{} is so small that it may have stayed in the cache ({}), and "
                                   "not have reached the memory.",
                                   title_of(*result), *result->level),
                       "Use a larger --memory.",
                       {result}});
    }
  }
}

}  // namespace assay::checks::memtest
