#include "diagnose/factors.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/format.hpp"
#include "core/text.hpp"
#include "diagnose/libraries.hpp"
#include "model/result.hpp"
#include "model/workloads.hpp"
#include "placement/cpus.hpp"

namespace assay {
namespace {

/// Threads that synchronize lose some CPU time even on an idle machine.
constexpr double kBusyShare = 0.75;
/// With other load, at least this many threads wait for a CPU on average.
constexpr double kWaitingThreads = 0.2;
/// A few pages of a library may be read from disk during any run.
constexpr double kSwappingFaults = 200;

double threads_of(const Result& result) { return number_in(result.params, "threads").value_or(1); }

double cpu_count(const Subject& subject) {
  const CpuList* cpus = allowed_cpus(subject);
  return static_cast<double>(cpus == nullptr ? subject.host.cpus : cpus->size());
}

/// Both metrics, if both are known and the first is below `share` of the second.
std::optional<std::pair<double, double>> reduced_metric(const Result& result, Metric metric,
                                                        Metric full, double share) {
  const auto value = metric_of(result, metric);
  const auto most = metric_of(result, full);
  if (!value || !most || *value >= share * *most) return std::nullopt;
  return std::pair{*value, *most};
}

std::optional<Factor> mask_factor(const Subject& subject, const Result& result) {
  const double used = available_cpus(subject, result);
  if (!subject.device.threads || !fills_device(subject.device, result) || used >= subject.host.cpus)
    return std::nullopt;
  Factor factor{fmt::format("it had only {:g} of the machine's {} CPUs", used, subject.host.cpus),
                {}};
  // Bandwidth does not grow in step with cores, and SMT siblings add little to anything.
  if (result.params.contains("dtype") && subject.host.cores == subject.host.cpus)
    factor.ratio = used / subject.host.cpus;
  return factor;
}

std::optional<Factor> lost_cpus_factor(const Subject& /*subject*/, const Result& result) {
  if (!result.fall || result.fall->during.cpus.empty()) return std::nullopt;
  return Factor{"its CPU mask was narrowed to " + counted(result.fall->during.cpus.size(), "CPU"),
                {}};
}

std::optional<Factor> library_factor(const Subject& subject, const Result& result) {
  if (!subject.device.threads || result.engine == "native" || !result.params.contains("dtype"))
    return std::nullopt;
  const std::vector<std::string> forcing = forcing_variables(subject.host, result.engine);
  Factor factor{
      fmt::format("engine {} runs its {} kernel{}", result.engine, result.kernel.value_or("own"),
                  forcing.empty() ? "" : " because " + join(forcing) + " is set"),
      {}};
  const auto own = metric_of(result, Metric::kTrialRate, result.engine);
  const auto native = metric_of(result, Metric::kTrialRate, "native");
  if (own && native && *own > 0.9 * *native) return std::nullopt;
  if (own && native) factor.ratio = *own / *native;
  return factor;
}

std::optional<Factor> thermal_factor(const Subject& subject, const Result& result) {
  if (result.throttle.size() == result.throttle.count("power-cap")) return std::nullopt;
  Factor factor{"the device slowed its clock to protect itself", {}};
  const auto clock = metric_of(result, Metric::kClockHertz);
  if (clock && subject.device.clock_hertz)
    factor.ratio = std::min(1.0, *clock / *subject.device.clock_hertz);
  return factor;
}

std::optional<Factor> ecc_factor(const Subject& /*subject*/, const Result& result) {
  const double errors = metric_of(result, Metric::kNewEccCorrected).value_or(0);
  if (errors == 0) return std::nullopt;
  return Factor{fmt::format("its memory corrected {} errors", errors), {}};
}

/// A locked clock (`nvidia-smi --lock-gpu-clocks`) sets no throttle reason.
std::optional<Factor> locked_clock_factor(const Subject& subject, const Result& result) {
  const auto clock = metric_of(result, Metric::kClockHertz);
  const auto highest = subject.device.clock_hertz;
  if (!subject.device.gpu || !result.throttle.empty() || !result.params.contains("dtype") ||
      !fills_device(subject.device, result) || !clock || !highest || *clock > 0.5 * *highest)
    return std::nullopt;
  return Factor{
      fmt::format("its clock was limited to {:.0f} of {:.0f} MHz", *clock / 1e6, *highest / 1e6),
      *clock / *highest};
}

/// The buffer is wherever the worker happened to run.
std::optional<Factor> far_memory_factor(const Subject& subject, const Result& result) {
  const std::vector<NumaNode>& nodes = subject.host.numa_nodes;
  const auto with_cpus = std::count_if(nodes.begin(), nodes.end(),
                                       [](const NumaNode& each) { return !each.cpus.empty(); });
  if (!is_pinned_transfer(result) || with_cpus < 2) return std::nullopt;
  return Factor{"the host buffer may have been on a different NUMA node from the GPU", {}};
}

/// Generations 1 and 2 send 8 bits in 10, and each later one doubles the third's 8 GT/s.
double lane_bytes_per_second(double generation) {
  return generation < 3 ? 0.25e9 * generation : 1e9 * 128 / 130 * std::exp2(generation - 3);
}

/// Virtual machines report slower and narrower links than they really have.
bool exceeds_link_speed(const Subject& subject) {
  return !results_where(subject, [](const Result& result) {
            const auto width = metric_of(result, Metric::kPcieWidth);
            const auto generation = metric_of(result, Metric::kPcieGeneration);
            return is_pinned_transfer(result) && result.rate && width && generation &&
                   result.rate->value > 1.05 * *width * lane_bytes_per_second(*generation);
          }).empty();
}

/// Whether a product has some tens of microseconds of work for each thread.
bool is_divisible(const Result& result) {
  const auto extent = [&](const char* key) { return number_in(result.params, key).value_or(0); };
  const double outputs = extent("m") * extent("n") * std::max(extent("batch"), 1.0);
  return outputs >= 64 * threads_of(result) && outputs * extent("k") >= 0x1p18 * threads_of(result);
}

std::optional<Factor> lost_time_factor(const Subject& subject, const Result& result) {
  const auto obtained = metric_of(result, Metric::kCpuOverWall);
  // A library may use fewer threads than it is given, and so may small work.
  if (!obtained || result.engine != "native" ||
      !(fills_device(subject.device, result) || is_divisible(result)))
    return std::nullopt;
  if (result.fall && !result.fall->during.cpus.empty()) return std::nullopt;
  const double share = *obtained / available_cpus(subject, result);
  if (share >= kBusyShare) return std::nullopt;
  // Threads that finish early sleep, as a hybrid CPU's fast cores do. They wait for no CPU.
  const auto waiting = metric_of(result, Metric::kWaitingOverWall);
  if (waiting ? *waiting < kWaitingThreads : subject.host.cpu_kinds.size() > 1) return std::nullopt;
  return Factor{
      fmt::format("other processes or guests took {} of the CPU time", format_percent(1 - share)),
      share};
}

}  // namespace

const CpuList* allowed_cpus(const Subject& subject) {
  for (const Rank& rank : subject.report.ranks) {
    if (rank.host == subject.host.name && rank.rank == subject.results[0]->rank)
      return &placement::used_by(rank);
  }
  return nullptr;
}

double available_cpus(const Subject& subject, const Result& result) {
  return std::min({threads_of(result), cpu_count(subject),
                   subject.host.cpu_quota.value_or(threads_of(result))});
}

std::optional<Factor> quota_factor(const Subject& subject, const Result& result) {
  const double running = std::min(threads_of(result), cpu_count(subject));
  const auto quota = subject.host.cpu_quota;
  if (!subject.device.threads || !quota || *quota >= running) return std::nullopt;
  return Factor{fmt::format("the cgroup's quota is {:g} CPUs", *quota), *quota / running};
}

std::optional<Factor> busy_factor(const Subject& subject, const Result& result) {
  return fills_device(subject.device, result) ? lost_time_factor(subject, result) : std::nullopt;
}

std::optional<Factor> clock_factor(const Subject& subject, const Result& result) {
  const Host& host = subject.host;
  auto clock = metric_of(result, Metric::kMeasuredClockHertz);
  if (!clock) clock = metric_of(result, Metric::kClockHertz);
  if (!subject.device.threads || !clock || !host.clock_limit_hertz || !host.clock_max_hertz)
    return std::nullopt;
  // Some drivers boost past their stated limit, so it counts only if the clock stayed below it.
  if (*host.clock_limit_hertz > 0.9 * *host.clock_max_hertz ||
      *clock > 1.02 * *host.clock_limit_hertz)
    return std::nullopt;
  return Factor{fmt::format("the {} governor's policy limits the clock to {:.0f} of {:.0f} MHz",
                            host.governor.value_or("unknown"), *host.clock_limit_hertz / 1e6,
                            *host.clock_max_hertz / 1e6),
                *host.clock_limit_hertz / *host.clock_max_hertz};
}

std::optional<Factor> swap_factor(const Subject& /*subject*/, const Result& result) {
  const double faults = metric_of(result, Metric::kMajorFaults).value_or(0);
  if (faults < kSwappingFaults) return std::nullopt;
  return Factor{fmt::format("{} pages had to be read back from disk", faults), {}};
}

std::optional<Factor> power_limit_factor(const Subject& /*subject*/, const Result& result) {
  const auto watts =
      reduced_metric(result, Metric::kPowerLimitWatts, Metric::kDefaultPowerLimitWatts, 0.98);
  if (!watts) return std::nullopt;
  return Factor{fmt::format("its power limit is {:.0f} W, below its default of {:.0f} W",
                            watts->first, watts->second),
                {}};
}

std::optional<Factor> pcie_factor(const Subject& subject, const Result& result) {
  const auto lanes = reduced_metric(result, Metric::kPcieWidth, Metric::kPcieMaxWidth, 1);
  if (!lanes || exceeds_link_speed(subject)) return std::nullopt;
  return Factor{fmt::format("its PCIe link has {} of {} lanes", lanes->first, lanes->second),
                lanes->first / lanes->second};
}

std::optional<Factor> pcie_generation_factor(const Subject& subject, const Result& result) {
  const auto generation =
      reduced_metric(result, Metric::kPcieGeneration, Metric::kPcieMaxGeneration, 1);
  // An idle link drops to a lower generation.
  const bool loaded = is_pinned_transfer(result) && result.ceiling && result.ceiling->healthy_share;
  if (!generation || !loaded || exceeds_link_speed(subject)) return std::nullopt;
  return Factor{
      fmt::format(
          "its PCIe link runs at generation {}, but the card and slot support generation {}",
          generation->first, generation->second),
      lane_bytes_per_second(generation->first) / lane_bytes_per_second(generation->second)};
}

std::optional<Factor> sharing_factor(const Subject& /*subject*/, const Result& result) {
  const double others = metric_of(result, Metric::kOtherProcesses).value_or(0);
  if (others == 0) return std::nullopt;
  return Factor{
      fmt::format("{} other {} the GPU", others, others == 1 ? "process uses" : "processes use"),
      {}};
}

std::vector<Factor> factors_of(const Subject& subject, const Result& result, bool against_history) {
  std::vector causes{quota_factor,        lost_time_factor,   swap_factor,    library_factor,
                     sharing_factor,      power_limit_factor, thermal_factor, ecc_factor,
                     locked_clock_factor, lost_cpus_factor};
  if (against_history) causes.insert(causes.begin(), {mask_factor, clock_factor});
  if (result.params.contains("host_memory"))
    causes.insert(causes.end(), {pcie_factor, pcie_generation_factor, far_memory_factor});
  std::vector<Factor> factors;
  for (const auto cause : causes) {
    if (const auto factor = cause(subject, result)) factors.push_back(*factor);
  }
  if (subject.device.threads && threads_of(result) > cpu_count(subject)) {
    factors.push_back(
        {fmt::format("{} threads shared {} CPUs", threads_of(result), cpu_count(subject)), {}});
  }
  return factors;
}

std::string describe_factors(const std::vector<Factor>& factors, double ratio) {
  std::vector<std::string> phrases;
  bool all_measured = true;
  for (const Factor& factor : factors) {
    phrases.push_back(factor.ratio ? fmt::format("{} (x{:.2f})", factor.phrase, *factor.ratio)
                                   : factor.phrase);
    ratio /= factor.ratio.value_or(1);
    all_measured &= factor.ratio.has_value();
  }
  if (phrases.empty()) return "no cause was found";
  if (all_measured && ratio < 0.8)
    phrases.push_back(fmt::format("the rest is unexplained (x{:.2f})", ratio));
  if (phrases.size() > 1) phrases.back().insert(0, "and ");
  return join(phrases);
}

}  // namespace assay
