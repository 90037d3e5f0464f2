#include "checks/placement/remedy.hpp"

#include <fmt/format.h>

#include <utility>

#include "checks/placement/launch_command.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "model/check.hpp"
#include "model/result.hpp"
#include "placement/setup.hpp"

namespace assay::placement {
namespace {

/// What the command changes besides the binding, and what no command can do for the user.
std::string conditions_of(const HostLayout& layout, const LaunchPlan& plan, const Rank& rank) {
  std::string text;
  if (const std::size_t ranks = plan.hosts * plan.ranks;
      std::cmp_not_equal(ranks, layout.launch.ranks)) {
    text +=
        fmt::format(" This changes the number of ranks from {} to {}.", layout.launch.ranks, ranks);
  }
  if (rank.program && rank.program->own_count && plan.threads != threads_to_start(rank)) {
    text += fmt::format(" The command chooses its own number of threads, so set that to {}.",
                        plan.threads);
  } else if (rank.program && !rank.program->threaded && plan.threads > threads_to_start(rank)) {
    text += fmt::format(" The command loaded no OpenMP or BLAS, so also tell it to use {} threads.",
                        plan.threads);
  }
  if (rank.program && rank.program->own_binding)
    text += " The command binds its own threads, so turn that off.";
  const auto threading = layout.host.libraries.find(kBlasThreading);
  if (threading != layout.host.libraries.end() && threading->second == "none" && plan.threads > 1)
    text += " This BLAS was built without threads, so use a build that has them.";
  return text;
}

}  // namespace

Ranks ranks_where(const HostLayout& layout, const std::function<bool(const Rank&)>& wanted) {
  Ranks found;
  for (const Rank& rank : layout.report.ranks) {
    if (wanted(rank)) found.push_back(&rank);
  }
  return found;
}

std::string numbers_of(const Ranks& ranks) {
  CpuList numbers;
  for (const Rank* rank : ranks) numbers.push_back(rank->rank);
  return format_cpus(numbers);
}

std::string settings_text(const Texts& variables) {
  return join(texts_of(variables, [](auto& each) { return each.first + "=" + each.second; }), " ");
}

const Result* timed_result(const HostLayout& layout, const Rank& rank) {
  for (const Result& result : layout.report.results) {
    if (result.rank == rank.rank && check_of(result).job == JobKind::kRanks && result.rate)
      return &result;
  }
  return nullptr;
}

std::string cost_of(const HostLayout& layout, const Rank& rank) {
  const std::uint32_t threads = threads_to_start(rank);
  const auto time_of = [&](double cpus) {
    return fmt::format(" Measured: its {} got the time of {:.2f} CPUs (x{:.2f})",
                       counted(threads, "thread"), cpus, cpus / threads);
  };
  if (rank.program) return rank.threads.empty() ? "" : time_of(rank.program->cpu_over_wall) + ".";
  const Result* result = timed_result(layout, rank);
  if (result == nullptr) return "";
  const auto share = share_of_ceiling(*result);
  return fmt::format("{}, and reached {} each{}.",
                     time_of(metric_of(*result, Metric::kCpuOverWall).value_or(0)),
                     format_rate(result->rate->value / threads, result->rate->unit),
                     share ? ", " + format_percent(*share) + " of the ceiling of their CPUs" : "");
}

Finding finding_on(const HostLayout& layout, Code code, Severity severity, const Ranks& ranks,
                   const std::string& evidence, const std::string& cost, const std::string& advice,
                   LayoutGoal goal) {
  const std::string others =
      ranks.size() > 1
          ? " The same applies to rank " + numbers_of({ranks.begin() + 1, ranks.end()}) + "."
          : "";
  Finding finding{
      name_of(code), severity,      layout.host.name, std::nullopt, evidence + cost + others,
      advice,        ranks[0]->rank};
  const auto plan = plan_launch(layout, goal);
  const std::string command = plan ? launch_command(layout, *plan, goal) : "";
  if (!command.empty()) finding.remedy += conditions_of(layout, *plan, *ranks[0]) + " Run:";
  return with_command(finding, command);
}

}  // namespace assay::placement
