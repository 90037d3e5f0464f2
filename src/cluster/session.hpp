// This process as a rank of whatever launched it. Without a launcher it is a job of one, and
// nothing of MPI is loaded.
#pragma once

#include <atomic>
#include <optional>
#include <stdexcept>

#include "cluster/exchange.hpp"
#include "host/launcher.hpp"
#include "run/communicator.hpp"

namespace assay::cluster {

/// An error that a rank must print itself, because it cannot reach rank 0.
class RankError : public std::runtime_error {
 public:
  RankError(const std::string& why, Verdict outcome) : std::runtime_error(why), verdict(outcome) {}
  Verdict verdict;
};

class Session final : public Communicator {
 public:
  /// Joins the job.
  Session(const Plan& plan, std::atomic<int>& stop_signal);

  /// Whether this rank writes the report.
  [[nodiscard]] bool is_root() const { return process_.rank == 0; }
  /// On rank 0, the observer gets all ranks' results, and all are in the report.
  Report run(const Observer& observer);
  /// Leaves the job, stopping it if it was cut short. If MPI cannot be finalized, it aborts
  /// every rank with that exit code.
  void leave(int exit_code);

  [[nodiscard]] int rank() const override { return exchange_ ? process_.rank : 0; }
  [[nodiscard]] int size() const override { return exchange_ ? process_.size : 1; }
  [[nodiscard]] std::optional<Launch> launch() const override;
  Share register_rank(const Report& own) override;
  bool barrier(Stage stage) override;

 private:
  void join(std::atomic<int>& stop_signal);
  Report start_failure_report() const;
  Report lost_worker_report(const WorkerLost& error);
  Report run_this_rank(const Observer& observer);
  void publish(const Observer& observer);

  Plan plan_;
  LaunchInfo process_;
  Launch launch_;
  double timeout_seconds_;
  std::optional<ServingWorker> mpi_;  // unless MPI was not started
  std::optional<std::string> start_failure_;
  std::optional<Exchange> exchange_;
  Share share_;
  std::optional<bool> clean_;  // known once all ranks have ended
  double publish_at_ = 0;
  bool initialized_ = false, failed_fast_ = false;
};

/// A whole job's report, judged, with identical devices compared.
Report finalize_report(Report report);

}  // namespace assay::cluster
