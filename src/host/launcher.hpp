// Detects the launcher from the environment.
#pragma once

#include <assay/report.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace assay {

/// Intel MPI has MPICH's ABI, so its module is MPICH's plug-in with Intel's library.
inline constexpr std::string_view kIntelMpiModule = "intelmpi";
/// torchrun starts no MPI, and its ranks talk over plain sockets.
inline constexpr std::string_view kSocketsModule = "sockets";

/// From "NAME=value" each.
Texts variables_of(const std::vector<std::string>& environment);

/// This process's place in the job, according to the launcher.
struct LaunchInfo {
  Launcher launcher = Launcher::kNone;
  int rank = 0, size = 1;
  std::string module;                  // the MPI that can talk to this launcher; empty if none can
  int local_rank = 0, local_size = 1;  // on this host
};

/// Throws PlanError for an invalid ASSAY_MPI.
LaunchInfo detect_launcher(const Texts& variables);

/// Whether this variable would make a child process act as a rank of the job.
bool is_launcher_variable(std::string_view name);

/// "Open MPI's mpirun".
std::string launcher_title(const Open<Launcher>& launcher);

}  // namespace assay
