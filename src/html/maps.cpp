// Grids: the CPUs of each rank, and the bandwidth between each pair of endpoints.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/format.hpp"
#include "core/statistics.hpp"
#include "core/text.hpp"
#include "html/chart.hpp"
#include "html/figures.hpp"
#include "model/result.hpp"
#include "placement/cpus.hpp"
#include "report/summary.hpp"

namespace assay::html {
namespace {

constexpr std::size_t kMostMaps = 8, kMostMapRanks = 64, kMostEnds = 64, kMostWrittenEnds = 8;

std::string grid_table(const std::string& rows, const char* kind) {
  return fmt::format(R"(<div class="scroll"><table class="{}">{}</table></div>)", kind, rows);
}

using placement::used_by;

/// A column for each CPU, core by core, under its NUMA node.
std::vector<std::pair<std::string, CpuList>> columns_of(const Host& host,
                                                        const std::vector<const Rank*>& ranks) {
  CpuList order;
  for (const CpuList& core : host.core_cpus) order.insert(order.end(), core.begin(), core.end());
  for (const Rank* rank : ranks) order.insert(order.end(), rank->cpus.begin(), rank->cpus.end());
  std::map<int, int> node_of;
  for (const NumaNode& node : host.numa_nodes) {
    for (const int cpu : node.cpus) node_of[cpu] = node.id;
  }
  std::map<int, CpuList> by_node;
  std::set<int> seen;
  for (const int cpu : order) {
    if (seen.insert(cpu).second) by_node[node_of[cpu]].push_back(cpu);
  }
  std::vector<std::pair<std::string, CpuList>> columns;
  columns.reserve(by_node.size());
  for (const auto& [node, cpus] : by_node) columns.emplace_back(fmt::format("NUMA {}", node), cpus);
  return columns;
}

/// Ranks are numbered within the host, so that identical hosts give the same markup.
std::string placement_map(const Host& host, const std::vector<const Rank*>& ranks) {
  const auto columns = columns_of(host, ranks);
  std::map<int, int> users;
  for (const Rank* rank : ranks) {
    for (const int cpu : used_by(*rank)) ++users[cpu];
  }
  std::string rows = "<tr><th></th>";
  for (const auto& [node, cpus] : columns)
    rows += fmt::format(R"(<th colspan="{}">{}</th>)", cpus.size(), node);
  rows += "<th>CPUs</th></tr>";
  for (std::size_t local = 0; local < std::min(ranks.size(), kMostMapRanks); ++local) {
    const Rank& rank = *ranks[local];
    const std::set<int> own(used_by(rank).begin(), used_by(rank).end());
    std::set<int> ran;
    for (const Thread& thread : rank.threads) ran.insert(thread.ran.begin(), thread.ran.end());
    rows += fmt::format("<tr><th>local rank {}</th>", local);
    for (const auto& [node, cpus] : columns) {
      for (const int cpu : cpus) {
        const char* css_class = !own.contains(cpu) ? "free" : users[cpu] > 1 ? "shared" : "own";
        rows += fmt::format(R"(<td class="{}">{}</td>)", css_class, ran.contains(cpu) ? "•" : "");
      }
    }
    rows += "<th>" + format_cpus(used_by(rank)) + "</th></tr>";
  }
  return grid_table(rows, "map") +
         R"(<ul class="legend"><li><i class="s0"></i>this rank</li><li><i class="alarm"></i>)"
         R"(shared with another rank</li><li>• a thread ran here</li></ul>)";
}

struct Matrix {
  std::string title;
  const char *from, *to, *end;  // the parameters that name the ends, and what an end is
  bool both_ways;               // one result stands for both directions
  std::string_view device{};    // if only its results are shown
};

using Links = std::map<std::pair<std::size_t, std::size_t>, const Result*>;

/// 0 for a link that gave no rate.
double link_rate(const Result* result) { return result->rate ? result->rate->value : 0; }

std::string link_cell(const Result* link, double usual, bool written) {
  const std::string rate =
      link->rate ? format_rate(link->rate->value, link->rate->unit) : std::string("no rate");
  const double share = link_rate(link) / usual;
  const char* css_class = !(share >= 0.5) ? "shared" : share < 0.8 ? "weak" : "own";
  return fmt::format(R"(<td class="{}" title="{}">{}</td>)", css_class, escape_html(rate),
                     written ? escape_html(rate) : "");
}

/// Of each pair, the largest size. Past kMostEnds, a cell shows the slowest of a block of pairs.
std::string link_matrix(const Report& report, const Matrix& matrix) {
  const auto end_of = [](const Result& result, const char* name) {
    const std::string text = text_in(result.params, name);
    return std::pair{text.size(), text};  // so that 10 comes after 9
  };
  std::vector<const Result*> results;
  std::map<std::pair<std::size_t, std::string>, std::size_t> ends;
  double bytes = 0;
  for (const Result& result : report.results) {
    if (!result.params.contains(matrix.from) || text_in(result.params, "op") == "latency") continue;
    if (!matrix.device.empty() && result.device != matrix.device) continue;
    results.push_back(&result);
    bytes = std::max(bytes, number_in(result.params, "bytes").value_or(0));
    for (const char* name : {matrix.from, matrix.to}) ends.try_emplace(end_of(result, name));
  }
  if (results.empty()) return "";
  const std::size_t block = (ends.size() + kMostEnds - 1) / kMostEnds;
  std::vector<std::string> names;
  std::size_t count = 0;
  for (auto& [end, index] : ends) {
    index = count++ / block;
    if (index == names.size()) names.push_back(escape_html(end.second));
  }
  Links links;
  std::vector<double> rates;
  for (const Result* result : results) {
    if (result->rate && number_in(result->params, "bytes").value_or(0) < bytes) continue;
    rates.push_back(link_rate(result));
    const std::size_t from = ends[end_of(*result, matrix.from)];
    const std::size_t to = ends[end_of(*result, matrix.to)];
    for (const auto& pair :
         {std::pair{from, to}, matrix.both_ways ? std::pair{to, from} : std::pair{from, to}}) {
      const Result*& shown = links[pair];
      if (shown == nullptr || link_rate(result) < link_rate(shown)) shown = result;
    }
  }
  const bool written = names.size() <= kMostWrittenEnds;
  const double usual = median(rates);
  std::string rows = fmt::format("<tr><th>{}</th>", matrix.end);
  for (std::size_t to = 0; to < names.size(); ++to)
    rows += "<th>" + (names.size() <= 32 ? names[to] : "") + "</th>";
  for (std::size_t from = 0; from < names.size(); ++from) {
    rows += "</tr><tr><th>" + names[from] + "</th>";
    for (std::size_t to = 0; to < names.size(); ++to) {
      const auto link = links.find({from, to});
      rows += link == links.end() ? R"(<td class="free"></td>)"
                                  : link_cell(link->second, usual, written);
    }
  }
  return figure(
      matrix.title,
      fmt::format("{}, from row to column; the median is {}{}", format_bytes(bytes),
                  format_rate(usual, "B/s"),
                  block > 1 || report.hosts.size() > 1 ? "; each cell shows its slowest pair" : ""),
      grid_table(rows + "</tr>", written ? "map written" : "map") +
          R"(<ul class="legend"><li><i class="s1"></i>under 80% of the median</li>)"
          R"(<li><i class="alarm"></i>under 50%</li></ul>)",
      names.size() > 4);
}

}  // namespace

std::string placement_maps(const Report& report) {
  if (!report.placement && report.ranks.size() < 2) return "";
  std::map<std::string_view, std::vector<const Rank*>> ranks;
  for (const Rank& rank : report.ranks) ranks[rank.host].push_back(&rank);
  std::map<std::string, std::vector<std::string>> hosts_by_map;
  for (const Host& host : report.hosts) {
    if (ranks.contains(host.name))
      hosts_by_map[placement_map(host, ranks[host.name])].push_back(host.name);
  }
  // Show the rarest layouts first.
  std::multimap<std::size_t, std::string> by_rarity;
  for (const auto& [map, hosts] : hosts_by_map)
    by_rarity.emplace(hosts.size(), figure("Placement", abbreviate_list(hosts), map, true));
  std::string figures;
  std::size_t shown = 0;
  for (const auto& [count, markup] : by_rarity) {
    if (shown++ < kMostMaps) figures += markup;
  }
  return figures;
}

std::string link_matrices(const Report& report) {
  return link_matrix(report, {"Links between ranks", "from_rank", "to_rank", "rank", true, "mpi"}) +
         link_matrix(report,
                     {"Links between adapters", "from_rank", "to_rank", "rank", true, "fabric"}) +
         link_matrix(report, {"NCCL between hosts", "from_rank", "to_rank", "rank", true, "nccl"}) +
         link_matrix(report, {"Links between GPUs", "from_device", "to_device", "", false}) +
         link_matrix(report, {"CPUs to memory", "cpu_node", "memory_node", "NUMA node", false});
}

}  // namespace assay::html
