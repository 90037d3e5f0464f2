// One data type in a burn. Each iteration is compared bit for bit with a verified reference result.
#pragma once

#include <deque>
#include <vector>

#include "checks/burn/load_clock.hpp"
#include "checks/burn/ring.hpp"
#include "checks/burn/stats.hpp"

namespace assay {

class BurnWorkload {
 public:
  /// Allocates and fills `bytes` of memory, or the least that the work needs.
  BurnWorkload(CheckContext& context, const GemmSpec& spec, double expected_rate,
               std::uint64_t bytes, double interval_seconds, Result& result);

  // Call these two first. They throw WrongResult.
  void exact_passes();
  void compute_reference();
  /// For a pulse. Throws if an iteration takes longer.
  void require_shorter_than(double seconds);

  /// Queues an iteration and its comparison. One that is not `timed` is a warm-up.
  void queue(bool timed);
  /// Waits for the oldest iteration, which must be the oldest work on the device. Records the time
  /// since `since`, and updates `since`. Returns whether this was the first wrong result.
  bool collect(LoadClock& clock, double& since);
  /// Reads back what the slots still hold, if there is time, and checks the guard bands.
  void finish(bool read_back);

  void publish(double elapsed_seconds);

  [[nodiscard]] BurnStats& stats() { return stats_; }
  [[nodiscard]] Result& result() { return result_; }
  [[nodiscard]] std::uint64_t timed_iterations() const { return timed_; }
  [[nodiscard]] double iteration_seconds();

 private:
  struct Queued {
    std::uint64_t slot;
    std::uint64_t number;  // among the timed iterations, from 1; a warm-up has 0
    bool reads_back;
  };

  [[nodiscard]] assay_audit comparison(std::uint64_t slot, bool poison) const;
  void collect_read_back(std::uint64_t slot);
  void note(const Mismatch& mismatch, const std::string& reason);
  void with_cpu_of_error(const std::function<void()>& check);

  CheckContext& context_;
  Result& result_;
  GemmProblem problem_;
  Ring ring_;
  BurnStats stats_;
  std::deque<Queued> queued_;
  std::vector<bool> was_right_;  // for each slot, when it was written
  std::uint64_t turns_ = 0, timed_ = 0, injected_ = 0;
  std::optional<Ceiling> ceiling_;
  double fastest_checked_seconds_ = 0;
  bool has_ended_ = false;
};

}  // namespace assay
