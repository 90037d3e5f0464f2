// The other ranks of a job, as one rank's run sees them.
#pragma once

#include <assay/assay.hpp>

#include "model/names.hpp"
#include "placement/share.hpp"

namespace assay {

/// Ranks that wait at an earlier stage go first, so one that has no work in a stage is not missed.
enum class Stage { kSetup, kTogether, kAlone, kGpuLinks, kConnect, kLinks };
constexpr auto names(Stage) {
  return in_order("setup", "together", "alone", "gpu-links", "connect", "links");
}

/// The base class is a job of one rank.
class Communicator {
 public:
  Communicator() = default;
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  virtual ~Communicator() = default;

  [[nodiscard]] virtual int rank() const { return 0; }
  [[nodiscard]] virtual int size() const { return 1; }
  [[nodiscard]] virtual std::optional<Launch> launch() const { return std::nullopt; }
  /// Sends a description of this rank and its host, and waits for its share.
  virtual Share register_rank(const Report& own) { return partition_hosts({&own})[0]; }
  /// Waits until every other rank waits too, or is gone. Returns whether all are still running.
  virtual bool barrier(Stage /*stage*/) { return true; }
};

/// This process and its host, with nothing measured.
Report blank_report(const Plan& plan);
/// The longest silence of a worker or a rank.
double timeout_of(const Plan& plan);
/// One rank's part of `run`.
Report run_rank(const Plan& plan, const Observer& observer, Communicator& communicator);

}  // namespace assay
