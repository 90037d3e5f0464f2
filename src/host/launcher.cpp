#include "host/launcher.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "core/text.hpp"
#include "host/files.hpp"

namespace assay {
namespace {

std::optional<int> whole_in(const Texts& variables, const std::string& name) {
  const auto found = variables.find(name);
  const auto number = found == variables.end() ? std::nullopt : leading_number(found->second);
  return number && *number <= INT_MAX ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

/// From a list such as "4(x2),3", which has a count for each node of the step.
std::optional<int> slurm_tasks_here(const Texts& variables) {
  const auto list = variables.find("SLURM_STEP_TASKS_PER_NODE");
  if (list == variables.end()) return std::nullopt;
  auto before = static_cast<std::uint64_t>(whole_in(variables, "SLURM_NODEID").value_or(0));
  for (const std::string& item : split(list->second, ',')) {
    const std::size_t times = item.find('x');
    const std::uint64_t nodes =
        times == std::string::npos ? 1 : leading_number(item.substr(times + 1)).value_or(1);
    if (before < nodes) return std::min<std::uint64_t>(leading_number(item).value_or(1), INT_MAX);
    before -= nodes;
  }
  return std::nullopt;
}

/// A command that is typed in the shell of `srun --pty` has that task's variables, and so have the
/// tasks of an `srun` that is typed there. But only the command has a process group of its own.
bool is_typed_in_srun_shell(const Texts& variables) {
  const auto task = whole_in(variables, "SLURM_TASK_PID");
  return variables.contains("SLURM_PTY_PORT") && (!task || getpgid(*task) != getpgrp());
}

LaunchInfo read_launcher_variables(const Texts& variables) {
  const auto number = [&](const char* name) { return whole_in(variables, name); };
  const auto place = [&](Launcher launcher, std::string_view module, const char* rank,
                         const char* size, const char* local_rank, std::optional<int> here) {
    const auto own = number(rank);
    const auto all = number(size);
    if (!own || !all || *own >= *all) return LaunchInfo{};
    LaunchInfo info{launcher, *own, *all, std::string(module)};
    if (const auto local = number(local_rank); local && here > local && here <= all) {
      info.local_rank = *local;
      info.local_size = *here;
    }
    return info;
  };
  // The innermost launcher comes first. srun may start torchrun or the daemons of mpirun, and its
  // variables are then inherited.
  if (variables.contains("TORCHELASTIC_RUN_ID")) {
    return place(Launcher::kTorchrun, kSocketsModule, "RANK", "WORLD_SIZE", "LOCAL_RANK",
                 number("LOCAL_WORLD_SIZE"));
  }
  if (variables.contains("OMPI_COMM_WORLD_SIZE")) {
    return place(Launcher::kOpenMpi, "openmpi", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
                 "OMPI_COMM_WORLD_LOCAL_RANK", number("OMPI_COMM_WORLD_LOCAL_SIZE"));
  }
  // A batch script has no step, and salloc's shell has one with a number past any int.
  if (!variables.contains("MPI_LOCALRANKID") && number("SLURM_STEP_ID")) {
    if (is_typed_in_srun_shell(variables)) return {};
    const char* module = variables.contains("PMIX_RANK")  ? "openmpi"
                         : variables.contains("PMI_RANK") ? "mpich"
                                                          : "";
    return place(Launcher::kSlurm, module, "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID",
                 slurm_tasks_here(variables));
  }
  const bool intel = variables.contains("I_MPI_HYDRA_UUID");
  return place(intel ? Launcher::kIntelMpi : Launcher::kMpich, intel ? kIntelMpiModule : "mpich",
               "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", number("MPI_LOCALNRANKS"));
}

}  // namespace

Texts variables_of(const std::vector<std::string>& environment) {
  Texts variables;
  for (const std::string& each : environment) {
    const std::size_t equals = each.find('=');
    if (equals != std::string::npos)
      variables.emplace(each.substr(0, equals), each.substr(equals + 1));
  }
  return variables;
}

LaunchInfo detect_launcher(const Texts& variables) {
  LaunchInfo ticket = read_launcher_variables(variables);
  const auto chosen = variables.find("ASSAY_MPI");
  if (chosen == variables.end() || chosen->second.empty()) return ticket;
  if (chosen->second == "none") return {ticket.launcher};
  if (!contains(std::array{"openmpi", "mpich", "intelmpi"}, chosen->second)) {
    throw PlanError("ASSAY_MPI takes openmpi, mpich, intelmpi or none, not '" + chosen->second +
                    "'");
  }
  if (ticket.launcher != Launcher::kNone) ticket.module = chosen->second;
  return ticket;
}

bool is_launcher_variable(std::string_view name) {
  constexpr auto kPrefixes = std::to_array<std::string_view>(
      {"OMPI_", "ORTE_", "PRTE_", "PMIX_", "PMI_", "HYDI_", "HYDRA_", "MPI_LOCAL", "SLURM_STEP",
       "SLURM_PROCID", "TORCHELASTIC_"});
  return std::any_of(kPrefixes.begin(), kPrefixes.end(),
                     [&](std::string_view prefix) { return name.starts_with(prefix); });
}

std::string launcher_title(const Open<Launcher>& launcher) {
  constexpr std::array kTitles{"no launcher",  "Open MPI's mpirun",  "MPICH's mpiexec",
                               "Slurm's srun", "Intel MPI's mpirun", "torchrun"};
  const auto index = static_cast<std::size_t>(launcher.value);
  return index < kTitles.size() ? kTitles.at(index) : printable(launcher.unknown_name);
}

}  // namespace assay
