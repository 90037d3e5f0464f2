// Work that a device has prepared.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "device/open_device.hpp"

namespace assay {

using Matrices = std::vector<assay_matrix>;

class Job {
 public:
  /// `iteration_seconds` is a generous estimate for the watchdog, until an iteration is timed.
  Job(OpenDevice& device, const assay_work& work, Matrices operands, double iteration_seconds);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job();

  [[nodiscard]] const std::string& kernel() const { return kernel_; }
  [[nodiscard]] const Matrices& operands() const { return operands_; }
  /// The latest time, or the guess.
  [[nodiscard]] double iteration_seconds() const { return iteration_seconds_; }

  void queue(const Matrices& operands, std::uint64_t iterations, std::uint64_t turn = 0);
  /// The oldest outcome on the device, which must be of a run of this many iterations.
  assay_outcome collect(std::uint64_t iterations);
  /// Queues and collects; nothing else may be queued.
  assay_outcome run(std::uint64_t iterations);

  /// For a product, this is only the compute limit.
  std::optional<Ceiling> ceiling(double seconds);
  /// Of all the ceilings so far, the one with the best figures for the cores.
  [[nodiscard]] const assay_ceiling& best_cores() const { return best_cores_; }
  [[nodiscard]] std::optional<int> locate(std::uint64_t row, std::uint64_t col) const;

 private:
  OpenDevice& device_;
  Matrices operands_;
  double iteration_seconds_;
  bool is_product_;
  std::string kernel_;
  assay_job* handle_ = nullptr;
  assay_ceiling best_cores_{};
};

}  // namespace assay
