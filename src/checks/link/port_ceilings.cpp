#include "checks/link/port_ceilings.hpp"

#include <algorithm>

#include "checks/link/ends.hpp"
#include "checks/link/link.hpp"
#include "checks/link/transfers.hpp"
#include "model/result.hpp"

namespace assay::network {
namespace {

/// A healthy RDMA port carries 90% to 95% of its rate, and one that lost a lane or a step of speed
/// at most half.
constexpr double kRdmaShare = 0.6;
/// In an all-to-all, many senders meet at each port.
constexpr double kAllToAllShare = 0.3;
/// One TCP stream uses one port of a bond, and on a fast port a core limits it.
constexpr double kSocketShare = 0.4, kMostSocketMinimum = 250e6;
/// Allowed for each message, whatever its size.
constexpr double kRdmaSeconds = 20e-6, kSocketSeconds = 500e-6;

/// The ports through which one end sends.
struct Ports {
  double bytes_per_second = 0;  // 0 if it is not known
  bool rdma = false;
  auto operator<=>(const Ports&) const = default;
};

Ports ports_through(const Adapter* adapter) {
  return adapter == nullptr ? Ports{}
                            : Ports{adapter->bits_per_second.value_or(0) / 8, adapter->rdma};
}

/// MPI and NCCL should choose the host's best ports: RDMA ones if it has any, and the fastest.
Ports best_ports(const Host& host, double most_ports) {
  const auto quality = [](const Adapter& each) {
    return std::pair(each.rdma, each.bits_per_second);
  };
  const auto best = std::ranges::max_element(host.adapters, {}, quality);
  if (best == host.adapters.end()) return {};
  const auto count = std::ranges::count(host.adapters, quality(*best), quality);
  Ports ports = ports_through(&*best);
  if (ports.rdma) ports.bytes_per_second *= std::min(static_cast<double>(count), most_ports);
  return ports;
}

/// Of a whole job. The median, so that one slow port does not lower what is expected of all.
Ports usual_ports(const Report& report, double most_ports) {
  std::vector<Ports> all(report.hosts.size());
  std::ranges::transform(report.hosts, all.begin(),
                         [&](const Host& host) { return best_ports(host, most_ports); });
  std::ranges::sort(all);
  return all.empty() ? Ports{} : all[all.size() / 2];
}

}  // namespace

PortLimits PortCeilings::limits_of(const Result& result) const {
  const auto ends = ends_of(report_, result);
  const auto op = named<LinkOp>(text_in(result.params, "op"));
  if (!op) return {.why_no_minimum = "this test has no known minimum"};
  if (transport_of(result) == Transport::kMpi && op != LinkOp::kPingPong)
    return {.why_no_minimum = "the CPUs and MPI's algorithm set its rate"};
  if (ends && ends->first.host == ends->second.host &&
      (op != LinkOp::kLoopback || result.kernel == "tcp"))
    return {.why_no_minimum = "its data does not pass through an adapter"};

  const double gpus = number_in(result.params, "gpus").value_or(2);
  const double on_host = gpus / number_in(result.params, "hosts").value_or(2);
  const auto ports_at = [&](const End& end) {
    return end.adapter.empty() ? best_ports(hosts_.named(end.host), on_host)
                               : ports_through(hosts_.adapter(end.host, end.adapter));
  };
  const Ports ports = ends ? std::min(ports_at(ends->first), ports_at(ends->second))
                           : usual_ports(report_, on_host);
  const double bytes = number_in(result.params, "bytes").value_or(0);
  const bool large = bytes >= kBandwidthBytes;
  if (!(ports.bytes_per_second > 0 && gpus > on_host))
    return {.why_no_minimum = "the rate of its ports is not known", .no_port_rate = large};

  // The bytes that leave a host, for each byte of the message. A ring leaves it once.
  const double load =
      op == LinkOp::kAllToAll ? on_host * (gpus - on_host) / gpus : bus_factor(*op, gpus);
  PortLimits limits{.ceiling = ports.bytes_per_second / load,
                    .why_no_minimum = "its messages are too small to fill a port"};
  if (!large) return limits;
  const double least = !ports.rdma
                           ? std::min(kSocketShare * ports.bytes_per_second, kMostSocketMinimum)
                       : op == LinkOp::kAllToAll ? kAllToAllShare * ports.bytes_per_second
                                                 : kRdmaShare * ports.bytes_per_second;
  const double messages = (op == LinkOp::kAllReduce ? 2 : 1) * (gpus - 1);
  limits.minimum =
      bytes / (load * bytes / least + messages * (ports.rdma ? kRdmaSeconds : kSocketSeconds));
  return limits;
}

}  // namespace assay::network
