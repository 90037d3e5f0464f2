#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "checks/link/link.hpp"
#include "core/format.hpp"
#include "model/findings.hpp"
#include "model/parts.hpp"
#include "model/result.hpp"
#include "report/table.hpp"

namespace assay {
namespace {

constexpr std::size_t kMatrixEnds = 8;

struct LinkGroup {
  std::string title;
  std::vector<const Result*> links;
};

std::string end_name(const Report& report, const Result& link, const std::string& side) {
  if (!is_between_ranks(link))
    return (report.hosts.size() > 1 ? link.host + " " : "") +
           text_in(link.params, side + "_device");
  const int rank = rank_in(link.params, side + "_rank");
  return report.hosts.size() > 1 ? host_of(report, rank) : fmt::format("rank {}", rank);
}

std::string pair_name(const Report& report, const Result& link) {
  return end_name(report, link, "from") + " to " + end_name(report, link, "to");
}

/// Small messages are shown as a latency.
Cell figure_of(const Result& link) {
  if (!link.rate || !link.seconds)
    return {link.status == Status::kUnsupported ? name_of(Code::kUnsupported) : "FAIL",
            Color::kRed};
  if (number_in(link.params, "bytes") <= 4096) return format_seconds(link.seconds->median);
  return format_rate(link.rate->value, link.rate->unit);
}

/// Empty if there are too many ends to show.
std::string matrix_of(const Report& report, const LinkGroup& group, bool color) {
  std::vector<Row> rows{{group.title}};
  std::map<std::string, std::size_t> places;
  const auto place_of = [&](const std::string& name) {
    if (places.try_emplace(name, rows.size()).second) {
      rows[0].emplace_back(name);
      rows.push_back({name});
    }
    return places[name];
  };
  // Hosts go in the order of their ranks, and not in that of their meetings.
  std::map<int, std::string> by_rank;
  for (const Result* link : group.links) {
    for (const std::string side : {"from", "to"}) {
      if (is_between_ranks(*link))
        by_rank[rank_in(link->params, side + "_rank")] = end_name(report, *link, side);
    }
  }
  for (const auto& [rank, name] : by_rank) place_of(name);
  for (const Result* link : group.links) {
    const std::size_t from = place_of(end_name(report, *link, "from"));
    const std::size_t to = place_of(end_name(report, *link, "to"));
    if (places.size() > kMatrixEnds) return "";
    for (Row& row : rows) row.resize(rows.size(), "");
    rows[from][to] = figure_of(*link);
    if (is_between_ranks(*link)) rows[to][from] = figure_of(*link);
  }
  return "\n" + table(rows, "l" + std::string(rows.size() - 1, 'r'), color);
}

/// A collective's is a bus rate, like the figure beside it.
std::string limit_text(const Result& link, double value) {
  if (!link.rate || number_in(link.params, "bytes") <= 4096) return "";
  const double rate = link.rate->value;
  return format_rate(value * metric_of(link, Metric::kBusRate).value_or(rate) / rate, "B/s");
}

Row spread_of(const Report& report, LinkGroup group, bool pairs) {
  const auto rate = [](const Result* link) { return link->rate ? link->rate->value : 0; };
  std::sort(group.links.begin(), group.links.end(),
            [&](auto* a, auto* b) { return rate(a) < rate(b); });
  const Result& worst = *group.links.front();
  const Result& middle = *group.links[group.links.size() / 2];
  const auto bus = metric_of(middle, Metric::kBusRate);
  const bool several = group.links.size() > 1;
  return {group.title,
          is_between_ranks(middle) ? middle.kernel.value_or("") : "",
          figure_of(middle),
          bus && middle.rate ? format_rate(*bus, "B/s") : "",
          middle.expected ? limit_text(middle, middle.expected->value) : "",
          middle.ceiling ? limit_text(middle, middle.ceiling->value) : "",
          several ? figure_of(*group.links.back()) : "",
          several ? figure_of(worst) : "",
          !several ? ""
          : pairs  ? pair_name(report, worst)
                   : worst.host};
}

bool joins_two(const Result& result) {
  return result.params.contains("to_rank") || result.params.contains("to_device");
}

/// Such as "all-reduce (nccl, 4 hosts)" or "loopback mlx5_0".
std::string group_name(const Result& result) {
  std::string op = text_in(result.params, "op");
  if (transport_of(result) == Transport::kFabric) return op + " " + text_in(result.params, "rail");
  if (transport_of(result) == Transport::kNccl)
    return fmt::format("{} ({}, {} hosts)", op, result.engine, text_in(result.params, "hosts"));
  return joins_two(result) ? op : op + " (" + result.engine + ")";
}

}  // namespace

std::string links_text(const Report& report, const ResultList& results, bool color) {
  std::map<std::pair<std::string, double>, LinkGroup> groups;
  std::string reason;
  for (const Result* each : results) {
    const Result& result = *each;
    const std::string name = group_name(result);
    const double bytes = number_in(result.params, "bytes").value_or(0);
    LinkGroup& group = groups[{name, bytes}];
    group.title = name + " " + format_bytes(bytes);
    group.links.push_back(&result);
    if (result.status == Status::kUnsupported) reason = wrapped(result.reason.value_or(""), 2);
  }
  std::string text;
  std::vector<Row> rows{{"work", "over", "median", "bus bandwidth", "expected", "ceiling", "best",
                         "worst", "worst on"}};
  for (const auto& [key, group] : groups) {
    const bool pairs = joins_two(*group.links[0]);
    const auto next = groups.upper_bound(key);
    const auto own = groups.find(key);
    // The smallest size and the largest get a matrix.
    const bool extreme = own == groups.begin() || std::prev(own)->first.first != key.first ||
                         next == groups.end() || next->first.first != key.first;
    // A matrix for each rail would fill several screens.
    const bool rail = group.links[0]->params.contains("rail");
    if (pairs && extreme && !rail && group.links.size() > 1)
      text += matrix_of(report, group, color);
    rows.push_back(spread_of(report, group, pairs));
  }
  return text + "\n" + table(rows, "llrrrrrrl", color) + reason;
}

}  // namespace assay
