// Reading the machine's health: alone, or as the first and last step of a run.
#pragma once

#include <assay/assay.hpp>

#include "run/health_worker.hpp"

namespace assay {

class HealthStep {
 public:
  /// Reads any saved files. Throws PlanError for one that cannot be used.
  HealthStep(const Plan& plan, HealthTask task);

  /// With saved files or a root folder, the report is not about this machine.
  void rename_host(Report& report) const;
  /// `selected` are the GPUs that the job will test. Returns whether all was read.
  bool begin(Report& report, const std::vector<Target>& selected, const Observer& observer);
  void end(Report& report, const Observer& observer);

 private:
  [[nodiscard]] bool has_saved_files() const { return task_.kernel_log || task_.nvidia_smi; }

  const Plan& plan_;
  HealthTask task_;
  Health saved_;
  std::optional<HealthWorker> worker_;
  double began_at_ = 0;
};

}  // namespace assay
