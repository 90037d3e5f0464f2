#include "checks/placement/launch_command.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/format.hpp"
#include "core/text.hpp"
#include "placement/setup.hpp"

namespace assay::placement {
namespace {

/// OpenMP binds the main thread to one core, and every thread that is not OpenMP's inherits that.
/// A program that may have such threads is better off with only its rank's mask.
bool has_only_openmp_threads(const HostLayout& layout) {
  const auto threading = layout.host.libraries.find(kBlasThreading);
  return !layout.report.ranks[0].program &&
         (threading == layout.host.libraries.end() || threading->second == "OpenMP");
}

/// `env` after the launcher's flags reaches the ranks on every host, under every launcher.
std::string variables_for(const HostLayout& layout, const LaunchPlan& plan) {
  const Texts& set = layout.report.ranks[0].environment;
  const Texts binding = has_only_openmp_threads(layout)
                            ? Texts{{"OMP_PROC_BIND", "close"}, {"OMP_PLACES", "cores"}}
                            : Texts{};
  std::string line = "env";
  for (const auto& [name, value] : set) {
    if ((contains(kBindingVariables, name) && !binding.contains(name)) ||
        name == "OMP_THREAD_LIMIT")
      line += " -u " + name;
  }
  for (const char* name : kCountVariables) {
    if (name == kCountVariables[0] || set.contains(name))
      line += fmt::format(" {}={}", name, plan.threads);
  }
  for (const char* name : kBindingVariables) {
    if (binding.contains(name)) line += fmt::format(" {}={}", name, binding.at(name));
  }
  return line;
}

std::string program_for(const HostLayout& layout, const LaunchPlan& plan) {
  const std::vector<std::string>& given = layout.report.command;
  std::vector<std::string> words;
  for (std::size_t i = 0; i < given.size() && given[i] != "--"; ++i) {
    if (given[i] == "--threads") {
      ++i;
    } else if (!given[i].starts_with("--threads=")) {
      words.push_back(given[i]);
    }
  }
  const std::vector<std::string>& program = layout.report.placement->program;
  if (!program.empty()) words.emplace_back("--");
  append(words, program);
  return variables_for(layout, plan) + " " + join(texts_of(words, shell_word), " ");
}

std::string by_mask(const LaunchPlan& plan, const char* local_rank, const std::string& program) {
  return "sh -c " +
         shell_word(fmt::format("set -- {}; shift ${}; exec taskset -c $1 {}",
                                join(texts_of(plan.masks, format_cpus), " "), local_rank, program));
}

std::string open_mpi_line(const HostLayout& layout, const LaunchPlan& plan,
                          const std::string& program) {
  const std::string start = fmt::format(
      "mpirun{} -np {}", layout.launch.root ? " --allow-run-as-root" : "", plan.hosts * plan.ranks);
  if (!plan.masks.empty()) {
    return fmt::format("{} --map-by ppr:{}:node --bind-to none {}", start, plan.ranks,
                       by_mask(plan, "OMPI_COMM_WORLD_LOCAL_RANK", program));
  }
  return fmt::format("{} --map-by ppr:{}:{}:PE={} --bind-to core {}", start,
                     plan.ranks / plan.nodes, plan.nodes > 1 ? "numa" : "node", plan.cores,
                     program);
}

std::string mpich_line(const LaunchPlan& plan, const std::string& program) {
  const std::string start =
      fmt::format("mpiexec.hydra -n {} -ppn {}", plan.hosts * plan.ranks, plan.ranks);
  if (!plan.masks.empty())
    return start + " -bind-to none " + by_mask(plan, "MPI_LOCALRANKID", program);
  return fmt::format("{} -bind-to core:{} {}", start, plan.cores, program);
}

std::string hexadecimal_mask(const CpuList& cpus) {
  std::vector<unsigned> digits(cpus.back() / 4 + 1);
  for (const int cpu : cpus) digits[cpu / 4] |= 1U << cpu % 4;
  std::string text = "0x";
  for (std::size_t i = digits.size(); i-- > 0;) text += fmt::format("{:x}", digits[i]);
  return text;
}

/// Intel MPI ignores Hydra's -bind-to.
std::string intel_mpi_line(const HostLayout& layout, const LaunchPlan& plan,
                           const std::string& program) {
  const std::string domain =
      plan.masks.empty()
          ? fmt::format("{}:compact", plan.cores * layout.host.cpus / layout.host.cores)
          : "'[" + join(texts_of(plan.masks, hexadecimal_mask), ",") + "]'";
  return fmt::format("I_MPI_PIN=1 I_MPI_PIN_DOMAIN={} mpirun -n {} -ppn {} {}", domain,
                     plan.hosts * plan.ranks, plan.ranks, program);
}

std::string slurm_line(const HostLayout& layout, const LaunchPlan& plan, LayoutGoal goal,
                       const std::string& program) {
  // srun refuses --hint together with --cpu-bind, and the hint binds too.
  return fmt::format(
      "srun --nodes={} --ntasks-per-node={} --cpus-per-task={} {}{}{} {}", plan.hosts, plan.ranks,
      plan.cores,
      layout.host.cpus > layout.host.cores ? "--hint=nomultithread" : "--cpu-bind=cores",
      goal != LayoutGoal::kByGpu && (plan.nodes > 1 || goal == LayoutGoal::kByNode)
          ? " --distribution=block:block"
          : "",
      goal == LayoutGoal::kByGpu ? " --gpu-bind=closest" : "", program);
}

/// Every release of torchrun takes these options with underscores.
std::string torchrun_line(const LaunchPlan& plan, const std::string& program) {
  return fmt::format("torchrun --nnodes={} --nproc_per_node={} --no_python {}", plan.hosts,
                     plan.ranks, by_mask(plan, "LOCAL_RANK", program));
}

}  // namespace

std::string launch_command(const HostLayout& layout, const LaunchPlan& plan, LayoutGoal goal) {
  const std::string program = program_for(layout, plan);
  switch (layout.launch.launcher) {
    case Launcher::kNone:
      return fmt::format("taskset -c {} {}", format_cpus(plan.masks.at(0)), program);
    case Launcher::kOpenMpi: return open_mpi_line(layout, plan, program);
    case Launcher::kMpich: return mpich_line(plan, program);
    case Launcher::kIntelMpi: return intel_mpi_line(layout, plan, program);
    case Launcher::kSlurm: return slurm_line(layout, plan, goal, program);
    case Launcher::kTorchrun: return torchrun_line(plan, program);
  }
  return "";
}

}  // namespace assay::placement
