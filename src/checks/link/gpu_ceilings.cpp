#include "checks/link/gpu_ceilings.hpp"

#include <algorithm>
#include <limits>

#include "core/sizes.hpp"

namespace assay {
namespace {

using Kind = GpuRoute::Kind;

/// Shorter messages do not reach the rates below.
constexpr std::uint64_t kLeastJudgedBytes = 128 * kMiB;
/// Azure's health checks ask for 79% of NVLink's rate on an A100, and 70% on an H100.
constexpr double kCopyShare = 0.7;
/// One of AMD's copy engines does no more, however many links there are.
constexpr double kXgmiEngineRate = 64e9;
/// Eight A100s reach 67% at 128 MiB, and fewer GPUs reach less.
constexpr double kAllReduceShare = 0.5;
/// A way through the host or between its sockets is slow by design, and GPUs share it in an
/// all-reduce. Only what is far slower still is a fault.
constexpr double kPcieCopyShare = 0.2, kPcieAllReduceShare = 0.1;

std::optional<Ceiling> ceiling_of(double rate, double healthy_share, std::uint64_t bytes) {
  if (rate <= 0) return std::nullopt;
  Ceiling ceiling{rate, CeilingSource::kComputed};
  if (bytes >= kLeastJudgedBytes) ceiling.healthy_share = healthy_share;
  return ceiling;
}

}  // namespace

std::optional<Ceiling> peer_copy_ceiling(const GpuRoute& route, std::uint64_t bytes) {
  double share = route.kind == Kind::kPcie ? kPcieCopyShare : kCopyShare;
  if (route.kind == Kind::kXgmi) share *= std::min(1.0, kXgmiEngineRate / route.bytes_per_second);
  return ceiling_of(route.bytes_per_second, share, bytes);
}

std::optional<Ceiling> all_reduce_ceiling(const std::vector<std::vector<GpuRoute>>& routes,
                                          std::uint64_t bytes) {
  const Kind kind = routes.at(0).at(0).kind;
  const bool shared = kind == Kind::kPcie || kind == Kind::kNvswitch;
  double bus_rate = std::numeric_limits<double>::infinity();
  for (const std::vector<GpuRoute>& of_gpu : routes) {
    double sum = 0;
    for (const GpuRoute& route : of_gpu) {
      // Where only some pairs have links of their own, it depends on the rings that NCCL finds.
      if (route.kind != kind) return std::nullopt;
      sum += route.bytes_per_second;
      if (shared) bus_rate = std::min(bus_rate, route.bytes_per_second);
    }
    bus_rate = std::min(bus_rate, sum);
  }
  const auto gpus = static_cast<double>(routes.size());
  return ceiling_of(bus_rate * gpus / (2 * (gpus - 1)),
                    kind == Kind::kPcie ? kPcieAllReduceShare : kAllReduceShare, bytes);
}

}  // namespace assay
