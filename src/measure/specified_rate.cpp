#include "measure/specified_rate.hpp"

#include <algorithm>

#include "diagnose/floors.hpp"
#include "model/cpu_specification.hpp"
#include "model/metrics.hpp"
#include "model/result.hpp"

namespace assay {
namespace {

/// A hypervisor may show the base clock of the host that the guest was started on.
constexpr double kLeastGuestClockShare = 0.5;
/// Healthy servers copy at 55% to 85% of what their channels carry.
constexpr double kLeastShareOfChannels = 0.4;
/// A CPU with few cores or chiplets cannot fill its channels.
constexpr double kLeastCoreBytesPerSecond = 4e9;

/// Empty if both the clock and the work per cycle are judged.
std::string compute_gap(const Host& host, const ComputeSpecification& specified) {
  if (specified.least_clock_share == 0) return "assay has no specification for this CPU";
  if (host.hypervisor) return "a virtual machine may share its cores";
  if (specified.fp64_per_cycle == 0) return "these instructions have no specified work per cycle";
  return host.base_clock_hertz ? "" : "the system does not give the base clock";
}

}  // namespace

void record_compute_specification(const Host& host, const Device& device,
                                  const assay_ceiling& cores, Result& result) {
  if (cores.cores == 0) return;
  set_metric(result, Metric::kCores, cores.cores);
  set_metric(result, Metric::kMeasuredClockHertz, cores.clock_hertz);
  set_metric(result, Metric::kOperationsPerCycle, cores.operations_per_cycle);
  const ComputeSpecification specified = compute_specification(host, device.instruction_sets);
  const std::string dtype = text_in(result.params, "dtype");
  const double width = specified.fp64_per_cycle * (dtype == "fp32" || dtype == "c64" ? 2 : 1);
  if (width > 0) set_metric(result, Metric::kSpecifiedPerCycle, width);
  const std::string gap = compute_gap(host, specified);
  if (!gap.empty()) set_metric(result, Metric::kSpecificationGap, gap);
  if (!host.base_clock_hertz || specified.least_clock_share == 0) return;

  const double share =
      std::min(specified.least_clock_share, host.hypervisor ? kLeastGuestClockShare : 1);
  set_metric(result, Metric::kLeastClockHertz, share * *host.base_clock_hertz);
  if (!gap.empty()) return;
  const double peak = static_cast<double>(cores.cores) * *host.base_clock_hertz * width;
  set_metric(result, Metric::kSpecifiedRate, peak);
  set_metric(result, Metric::kSpecifiedMinimum, kGemmFloor * share * peak);
}

void record_memory_specification(const Host& host, Result& result) {
  // Part of the machine may not reach all channels.
  const bool whole = host.cpus > 0 && number_in(result.params, "threads") >= host.cpus &&
                     !result.params.contains("cpu_node");
  if (result.level != "memory" || !whole) return;
  const std::optional<MemoryLayout>& layout = host.memory_layout;
  if (!layout || !layout->filled_channels || !layout->speed) {
    set_metric(result, Metric::kSpecificationGap,
               host.hypervisor ? "a virtual machine does not see its memory channels"
               : layout        ? "the memory's channels or speed are not known"
                               : "no list of the memory modules could be read");
    return;
  }
  const double peak = 8.0 * *layout->filled_channels * *layout->speed;
  set_metric(result, Metric::kSpecifiedRate, peak);
  set_metric(result, Metric::kSpecifiedMinimum,
             std::min(kLeastShareOfChannels * peak, kLeastCoreBytesPerSecond * host.cores));
}

}  // namespace assay
