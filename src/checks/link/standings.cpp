#include "checks/link/standings.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <tuple>

#include "checks/link/ends.hpp"
#include "checks/link/link.hpp"
#include "checks/link/port_ceilings.hpp"
#include "diagnose/floors.hpp"
#include "model/result.hpp"

namespace assay::network {
namespace {

/// A lost lane or a step down in speed halves a link. Hops through switches triple a latency.
constexpr double kSlowBandwidth = 0.6, kSlowLatency = 0.25;
/// Where all links are close to their minimum, chance decides which are under it.
constexpr double kClearlySlower = 0.85;

/// One bad host of three slows two of three links, so the median would be slow too.
double upper_quartile(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() * 3 / 4];
}

double bytes_of(const Result& result) { return number_in(result.params, "bytes").value_or(0); }

/// TCP's loopback never reaches the adapter, and varies with the load on the CPUs.
bool stays_in_kernel(const Result& result) {
  return result.params.contains("adapter") && result.kernel == "tcp";
}

/// The worker has set the ceiling, since only it can ask the driver.
PortLimits gpu_limits_of(const Result& result) {
  if (!result.ceiling) return {.why_no_minimum = "the rate of its links is not known"};
  const auto share = result.ceiling->healthy_share;
  if (!share) return {.why_no_minimum = "its messages are too small to fill a link"};
  return {.minimum = kMinimumOfHealthy * *share * result.ceiling->value};
}

/// Its key in a [[link]] entry. A collective is much faster within a host than between hosts.
std::string expect_key_of(const Result& result) {
  const bool within_host = !is_between_ranks(result) && result.params.contains("gpus") &&
                           number_in(result.params, "hosts").value_or(1) == 1;
  return (within_host ? "host-" : "") + text_in(result.params, "op");
}

class Judge {
 public:
  explicit Judge(Report& report) : report_(report) {
    const PortCeilings ceilings(report);
    for (Result& result : report.results) {
      if (!result.rate || !is_about_link(result)) continue;
      links_.push_back(
          {&result, is_between_ranks(result) ? ceilings.limits_of(result) : gpu_limits_of(result)});
      double& largest = largest_[{result.device, text_in(result.params, "op")}];
      largest = std::max(largest, bytes_of(result));
    }
  }

  Standings judge() {
    std::map<std::string, std::vector<double>> ceilings_of_rail;
    for (const Link& link : links_) {
      if (const std::string rail = text_in(link.result->params, "rail"); !rail.empty())
        ceilings_of_rail[rail].push_back(link.limits.ceiling.value_or(0));
    }
    for (auto& [rail, ceilings] : ceilings_of_rail) rail_rates_[rail] = upper_quartile(ceilings);

    Standings standings;
    std::map<Kind, std::vector<const Link*>> kinds;
    for (const Link& link : links_) {
      if (const auto kind = kind_of(*link.result)) {
        kinds[*kind].push_back(&link);
      } else {
        standings[link.result] = standing_of(link, link.result->rate->value, false);
      }
    }
    for (const auto& [kind, links] : kinds) {
      std::vector<double> rates(links.size());
      std::ranges::transform(links, rates.begin(),
                             [](const Link* each) { return each->result->rate->value; });
      const double typical = upper_quartile(rates);
      for (const Link* link : links)
        standings[link->result] = standing_of(*link, typical, links.size() > 1);
    }
    return standings;
  }

 private:
  struct Link {
    Result* result;
    PortLimits limits;
  };
  /// Links of one kind should be equally fast.
  using Kind = std::tuple<std::string, std::string, double, double, double>;

  /// Rails are alike if most of their ports have the same rate. A port that came up at half its
  /// rate is so compared with the full ones.
  std::optional<Kind> kind_of(const Result& result) {
    const auto ends = ends_of(report_, result);
    if (!ends) return std::nullopt;
    const auto& [a, b] = *ends;
    // The links between a host's ranks differ by design.
    if (a.host == b.host && a.rank != b.rank) return std::nullopt;
    const bool only_its_host = !a.gpu.empty() || stays_in_kernel(result);
    return Kind{result.engine + " " + text_in(result.params, "op"), only_its_host ? a.host : "",
                bytes_of(result), number_in(result.params, "gpus").value_or(0),
                a == b && only_its_host ? 0 : rail_rates_[text_in(result.params, "rail")]};
  }

  /// The highest that applies, as a rate of the result's own.
  std::pair<const Expectation*, double> users_minimum(const Result& result) {
    std::pair<const Expectation*, double> highest{nullptr, 0};
    if (bytes_of(result) < largest_[{result.device, text_in(result.params, "op")}]) return highest;
    const double rate = result.rate->value;
    const double per_bus_rate = rate / metric_of(result, Metric::kBusRate).value_or(rate);
    for (const Expectation& entry : report_.expectations) {
      for (const Floor& floor : entry.floors) {
        if (is_minimum_for(entry, floor, result) && floor.rate * per_bus_rate > highest.second)
          highest = {&entry, floor.rate * per_bus_rate};
      }
    }
    return highest;
  }

  Standing standing_of(const Link& link, double typical, bool has_peers) {
    Result& result = *link.result;
    const double rate = result.rate->value;
    const bool erratic = bytes_of(result) < kLatencyBoundBytes || stays_in_kernel(result);
    const double share = erratic ? kSlowLatency : kSlowBandwidth;
    const bool ranks = is_between_ranks(result);
    // A slow link has no fast samples. A rank that has to wait for its CPU does.
    const bool disturbed = has_peers && ranks && rate < share * typical && result.seconds &&
                           bytes_of(result) >= share * typical * result.seconds->min;
    const double by_peers = has_peers && !disturbed ? share * typical : 0;

    const auto [entry, by_user] = users_minimum(result);
    const bool users = entry != nullptr;
    const double minimum = users ? by_user : link.limits.minimum.value_or(0);
    if (ranks) result.ceiling.reset();
    result.expected.reset();
    result.not_judged.reset();
    if (link.limits.ceiling) result.ceiling = {*link.limits.ceiling, CeilingSource::kComputed};
    // Many boards join some pairs of GPUs better than others, so those are no minimum.
    if (users || minimum > (ranks ? by_peers : 0)) {
      result.expected = {minimum, users ? ExpectedSource::kUser : ExpectedSource::kDevice};
    } else if (ranks && by_peers > 0) {
      result.expected = {by_peers, ExpectedSource::kPeers};
    } else {
      result.not_judged =
          disturbed ? "other work slowed most of its samples" : link.limits.why_no_minimum;
    }
    const bool under = rate < minimum;
    const bool alone_under =
        under && typical >= minimum && (users || rate < kClearlySlower * typical);
    return {typical, alone_under || (rate < by_peers && (under || !users)), under,
            link.limits.no_port_rate && !users, entry};
  }

  Report& report_;
  std::vector<Link> links_;
  std::map<std::pair<std::string, std::string>, double> largest_;  // by transport and test
  std::map<std::string, double> rail_rates_;
};

}  // namespace

bool is_minimum_for(const Expectation& entry, const Floor& floor, const Result& result) {
  if (!entry.links || !is_about_link(result) ||
      transport_of(result).value_or(Transport::kNccl) != entry.links->via.value ||
      floor.op != expect_key_of(result) || bytes_of(result) < kBandwidthBytes)
    return false;
  const char* key = result.params.contains("adapter") ? "adapter" : "from_adapter";
  return fnmatch(entry.links->adapter.c_str(), text_in(result.params, key).c_str(), 0) == 0;
}

Standings judge_links(Report& report) { return Judge(report).judge(); }

}  // namespace assay::network
