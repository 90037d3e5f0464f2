#include "placement/setup.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "model/dtype.hpp"
#include "placement/cpus.hpp"

namespace assay::placement {
namespace {

constexpr std::array kOtherVariables{"OMP_THREAD_LIMIT", "MKL_DYNAMIC", "SLURM_CPUS_PER_TASK",
                                     "SLURM_CPUS_ON_NODE"};

/// How a library chooses its threads.
struct ThreadRule {
  std::vector<const char*> variables;  // the first that is set decides
  std::uint32_t by_default = 1;
  std::optional<std::uint32_t> most{};
  bool openmp = true;
};

ThreadRule rule_of_blas(const Rank& rank, const Host& host) {
  const auto cpus = static_cast<std::uint32_t>(rank.cpus.size());
  const std::string& threading = host.libraries.at(kBlasThreading);
  const bool openmp = threading == "OpenMP";
  if (threading == "none") return {{}, 1, 1, false};
  if (host.libraries.contains("MKL")) {
    const auto cores = static_cast<std::uint32_t>(count_cores(host, rank.cpus));
    const auto dynamic = rank.environment.find("MKL_DYNAMIC");
    const bool exact = dynamic != rank.environment.end() && lower(dynamic->second) == "false";
    return {
        {"MKL_NUM_THREADS", "OMP_NUM_THREADS"}, cores, exact ? std::nullopt : std::optional(cores)};
  }
  if (host.libraries.contains("BLIS"))
    return {{"BLIS_NUM_THREADS", "OMP_NUM_THREADS"}, 1, std::nullopt, openmp};
  // OpenBLAS reads its own variables only if it starts its own threads.
  if (host.libraries.contains("OpenBLAS") && !openmp)
    return {{"OPENBLAS_NUM_THREADS", "GOTO_NUM_THREADS", "OMP_NUM_THREADS"}, cpus, cpus, false};
  return {{"OMP_NUM_THREADS"}, cpus, std::nullopt, openmp};
}

ThreadRule rule_for(const Rank& rank, const Plan& plan, const Host& host) {
  const bool blas = host.libraries.contains(kBlasThreading) &&
                    contains(std::array{"auto", "all", "blas"}, plan.engine);
  ThreadRule rule = blas ? rule_of_blas(rank, host)
                         : ThreadRule{{}, static_cast<std::uint32_t>(rank.cpus.size())};
  // The system's BLAS stands in for the user's, which is the one that the variables are meant for.
  if (!blas || !plan.blas)
    rule.variables.insert(rule.variables.end(), kCountVariables.begin(), kCountVariables.end());
  return rule;
}

Texts only(Texts variables, const auto& names) {
  std::erase_if(variables, [&](const auto& each) { return !contains(names, each.first); });
  return variables;
}

}  // namespace

std::optional<std::uint32_t> count_in(const Rank& rank, const std::string& variable) {
  constexpr std::uint64_t kMostThreads = 4096;
  const auto found = rank.environment.find(variable);
  const auto count =
      found == rank.environment.end() ? 0 : leading_number(found->second).value_or(0);
  if (count == 0) return std::nullopt;
  return static_cast<std::uint32_t>(std::min(count, kMostThreads));
}

void describe_threading(Rank& rank, const Plan& plan, const Texts& variables, const Host& host) {
  rank.environment = only(variables, kOtherVariables);
  rank.environment.merge(counts_in(variables));
  rank.environment.merge(binding_in(variables));
  const ThreadRule rule = rule_for(rank, plan, host);
  rank.threads_asked = plan.threads;
  if (plan.threads) rank.threads_from = "--threads";
  for (const char* name : rule.variables) {
    if (rank.threads_asked) break;
    rank.threads_asked = count_in(rank, name);
    if (rank.threads_asked) rank.threads_from = name;
  }
  if (!rank.threads_asked) rank.threads_asked = rule.by_default;
  // `--threads` is a call of the library, which OpenBLAS and MKL follow past their own limit.
  const std::uint32_t used = std::min(rule.openmp ? threads_to_start(rank) : *rank.threads_asked,
                                      plan.threads ? UINT32_MAX : rule.most.value_or(UINT32_MAX));
  if (used != threads_to_start(rank)) rank.threads_used = used;
  rank.binding = binding_in(variables).empty() ? "none" : rule.openmp ? "environment" : "ignored";
}

std::uint32_t threads_to_start(const Rank& rank) {
  if (rank.threads_used) return std::max(*rank.threads_used, 1U);
  const std::uint32_t asked = rank.threads_asked.value_or(1);
  return std::min(asked, count_in(rank, "OMP_THREAD_LIMIT").value_or(asked));
}

Texts binding_in(const Texts& variables) { return only(variables, kBindingVariables); }
Texts counts_in(const Texts& variables) { return only(variables, kCountVariables); }

Texts worker_variables(const Rank& rank) {
  // With none of these set, the CPU plug-in would bind its threads itself.
  Texts variables = rank.binding == "environment" ? binding_in(rank.environment)
                                                  : Texts{{"OMP_PROC_BIND", "false"}};
  // OpenBLAS starts its threads when it is loaded, and any that are not used would be listed too.
  variables["OPENBLAS_NUM_THREADS"] = std::to_string(threads_to_start(rank));
  return variables;
}

Placement memory_plan(const PlacementTask& task, int ranks) {
  const std::uint64_t scalar_bytes = info_of(task.dtype).input_bits > 24 ? 8 : 4;
  const std::uint64_t matrix = task.n * task.n * scalar_bytes * parts_of(task.dtype);
  return {task.n, matrix, 3 * matrix, 3 * matrix * ranks, task.affinity_only};
}

VisibleGpu visible_gpu(const Device& device, const Path& root) {
  // The instances of one partitioned card share an address, so the UUID comes first.
  VisibleGpu gpu{device.id, device.uuid.value_or(device.pci_address.value_or(device.id))};
  if (!device.pci_address) return gpu;
  const Path file = root / "sys/bus/pci/devices" / lower(*device.pci_address) / "numa_node";
  if (const auto node = leading_number(read_text(file))) gpu.numa_node = static_cast<int>(*node);
  return gpu;
}

}  // namespace assay::placement
