#include "report/text_job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/format.hpp"
#include "core/text.hpp"
#include "host/launcher.hpp"
#include "model/result.hpp"
#include "report/listings.hpp"
#include "report/text_parts.hpp"

namespace assay {
namespace {

constexpr std::size_t kListedDevices = 8, kListedFindings = 3;

std::string launch_text(const Report& report) {
  const Launch launch = report.launch.value_or(Launch{});
  std::string text =
      fmt::format("{} on {}, started by {}", counted(report.ranks.size(), "rank"),
                  counted(report.hosts.size(), "host"), launcher_title(launch.launcher));
  if (report.placement && !report.placement->program.empty()) {
    const std::string command = join(texts_of(report.placement->program, shell_word), " ");
    return text + "\nProgram: " + printable(command) + "\n";
  }
  text += "; MPI: " + printable(launch.mpi.value_or("none")) + "\n";
  if (!report.placement || report.hosts.empty()) return text;
  const auto libraries = texts_of(report.hosts[0].libraries,
                                  [](auto& each) { return each.first + " " + each.second; });
  const auto bytes = [](std::uint64_t count) { return format_bytes(static_cast<double>(count)); };
  const Placement& plan = *report.placement;
  return text + wrapped("Libraries: " + join(libraries, "; "), 0) +
         fmt::format("Memory plan for n = {}: {} per matrix, {} per rank, {} for all ranks\n",
                     plan.n, bytes(plan.matrix_bytes), bytes(plan.rank_bytes),
                     bytes(plan.total_bytes));
}

std::string job_results_text(const Report& report, bool color) {
  ResultList others;
  std::map<std::pair<int, std::string>, ResultList> by_device;
  for (const Result& result : report.results) {
    if (check_of(result).own_table != nullptr) continue;
    others.push_back(&result);
    by_device[{result.rank, result.device}].push_back(&result);
  }
  std::string text = own_tables(report, false, color);
  if (by_device.size() > kListedDevices) return text + summary_table(others, color);
  for (const auto& [key, results] : by_device) {
    const std::string heading =
        fmt::format("rank {} on {}, {}:", key.first, results[0]->host, key.second);
    text += "\n" + painted(printable(heading), Color::kBold, color) + "\n" +
            results_text(results, color);
  }
  return text;
}

}  // namespace

std::string summary_table(const ResultList& results, bool color) {
  std::vector<ResultList> groups;
  std::map<std::string, std::size_t> places;
  const auto title = [](const Result& each) {
    return each.device.substr(0, each.device.find(':')) + " " + title_of(each);
  };
  for (const Result* result : results) {
    const auto [place, fresh] = places.try_emplace(title(*result), groups.size());
    (fresh ? groups.emplace_back() : groups[place->second]).push_back(result);
  }
  std::vector<Row> rows{
      {"work", "verified", "median", "fastest", "slowest", "expected", "slowest on", "imbalance"}};
  for (ResultList& group : groups) {
    Row& row = rows.emplace_back(Row{title(*group[0])});
    const std::size_t all = group.size();
    std::erase_if(group, [](const Result* each) { return !each->rate; });
    row.emplace_back(fmt::format("{} of {}", group.size(), all));
    std::sort(group.begin(), group.end(),
              [](auto* a, auto* b) { return a->rate->value < b->rate->value; });
    if (!group.empty()) {
      for (const Result* each : {group[group.size() / 2], group.back(), group.front()}) {
        row.emplace_back(format_rate(each->rate->value, each->rate->unit));
      }
      row.push_back(expected_cell(*group[0]));
      row.emplace_back(fmt::format("{} rank {}", group[0]->host, group[0]->rank));
      row.emplace_back(format_percent(group.back()->rate->value / group[0]->rate->value - 1));
    }
    row.resize(rows[0].size(), "");
  }
  return "\n" + table(rows, "lrrrrrlr", color);
}

bool has_cluster_view(const Report& report) {
  return report.placement || (report.launch && report.ranks.size() > 1);
}

std::string cluster_text(const Report& report, bool color) {
  return launch_text(report) + hosts_text(report, color) + job_results_text(report, color) +
         own_tables(report, true, color);
}

std::vector<std::string> placement_summary(const Report& report) {
  std::size_t threads = 0;
  for (const Rank& rank : report.ranks) threads += rank.threads.size();
  std::vector<std::string> notes{fmt::format("the placement of {} in {} was judged, and no rate",
                                             counted(threads, "thread"),
                                             counted(report.ranks.size(), "rank"))};
  if (!report.complete) notes.emplace_back("the run is incomplete");
  return notes;
}

std::vector<Finding> group_findings(const Report& report) {
  if (!report.launch || report.ranks.size() <= kListedDevices) return report.findings;
  std::map<std::pair<std::string, Severity>, std::vector<std::string>> hosts;
  for (const Finding& finding : report.findings)
    hosts[{finding.code, finding.severity}].push_back(finding.host);
  std::vector<Finding> shown;
  for (const Finding& finding : report.findings) {
    std::vector<std::string>& like = hosts[{finding.code, finding.severity}];
    if (like.empty()) continue;
    Finding& first = shown.emplace_back(finding);
    if (like.size() <= kListedFindings) continue;
    first.evidence +=
        fmt::format(" There are {} such findings, on {}.", like.size(), host_list(like));
    like.clear();
  }
  return shown;
}

}  // namespace assay
