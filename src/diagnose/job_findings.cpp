#include "diagnose/job_findings.hpp"

#include <fmt/format.h>

#include "host/launcher.hpp"
#include "model/findings.hpp"
#include "model/parts.hpp"

namespace assay {
namespace {

using Findings = std::vector<Finding>;

std::string launcher_advice(Launcher launcher) {
  switch (launcher) {
    case Launcher::kSlurm:
      return "Use `srun --mpi=pmix` for Open MPI, or `srun --mpi=pmi2` for MPICH.";
    case Launcher::kIntelMpi:
      return "Unset ASSAY_MPI, and build assay with MPICH, whose plug-in also serves Intel MPI.";
    case Launcher::kTorchrun:
      return "Unset ASSAY_MPI. Between hosts, set ASSAY_PORT to a free port of MASTER_ADDR.";
    default: return "Unset ASSAY_MPI, and build assay with the MPI that this launcher belongs to.";
  }
}

void mismatch(const Report& report, Findings& findings) {
  if (!report.launch || !report.launch->mismatch) return;
  const Launch& launch = *report.launch;
  findings.push_back(
      {name_of(Code::kLauncherMismatch), Severity::kError,
       report.hosts.empty() ? "" : report.hosts[0].name, std::nullopt,
       fmt::format("{} started {} ranks, but {}. Nothing was measured.",
                   launcher_title(launch.launcher), launch.ranks, *launch.mismatch),
       launcher_advice(launch.launcher) + " For a separate run on each rank, set ASSAY_MPI=none."});
}

void silent_ranks(const Report& report, Findings& findings) {
  for (const Rank& rank : report.ranks) {
    if (rank.state != RankState::kStalled && rank.state != RankState::kLost) continue;
    const bool stalled = rank.state == RankState::kStalled;
    findings.push_back({stalled ? name_of(Code::kRankStalled) : name_of(Code::kRankLost),
                        stalled ? Severity::kFail : Severity::kError, rank.host, std::nullopt,
                        fmt::format("Rank {} on {}{} {}.", rank.rank, host_of(report, rank.rank),
                                    rank.pid == 0 ? "" : fmt::format(" (pid {})", rank.pid),
                                    stalled ? "did not respond within the timeout"
                                            : "did not respond when the job was stopped"),
                        "Check that host's `dmesg`, memory and network. On an overloaded machine, "
                        "raise --timeout.",
                        rank.rank});
  }
}

}  // namespace

std::vector<Finding> job_findings(const Report& report) {
  Findings findings;
  for (const auto rule : {mismatch, silent_ranks}) rule(report, findings);
  return findings;
}

}  // namespace assay
