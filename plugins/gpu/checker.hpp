// Making and checking data where it is: by kernels on the device, by the SDK in host memory.
#pragma once

#include <cstdint>

#include "card.hpp"
#include "queue.hpp"

namespace assay::gpu {

class Checker {
 public:
  Checker(const Card& card, Queue& queue, unsigned host_threads);

  void generate(const assay_matrix& matrix, const assay_pattern& pattern);
  std::uint64_t project(const assay_matrix& matrix, const std::uint64_t* weights,
                        std::uint64_t* sums);
  void project_real(const assay_matrix& matrix, const double* weights, double* sums);
  void audit(const assay_audit& audit);

 private:
  /// Launches the audit's kernel, and returns on how many blocks.
  [[nodiscard]] std::uint64_t launch(const assay_audit& audit) const;
  /// Device memory for a projection. It is kept, since one runs between any two timed samples.
  void* scratch(std::uint64_t bytes);

  const Card& card_;
  Queue& queue_;
  unsigned host_threads_;
  Handle totals_;  // an outcome for each resident block
  std::uint64_t scratch_bytes_ = 0;
  Handle scratch_{nullptr, nullptr};
};

}  // namespace assay::gpu
