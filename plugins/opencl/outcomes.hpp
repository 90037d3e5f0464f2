// The runs and audits that are queued and not yet collected.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>

#include "memory.hpp"
#include "queue.hpp"

namespace assay::opencl {

/// Mirrors Partial in common.cl.
struct Partial {
  cl_float sum[2], magnitude[2];
  cl_ulong checksum, wrong, first_wrong, actual, expected, wrong_bits;
  cl_uint last_row, least_col, greatest_col, col_changes;
};

class Outcomes {
 public:
  /// Queues commands, and returns how many partials they leave in `partials()`.
  using Commands = std::function<std::uint64_t()>;

  explicit Outcomes(Queue& queue);

  /// Room for a partial from each group of the widest grid.
  [[nodiscard]] cl_mem partials() const { return partials_.get(); }

  /// Neither waits for the device.
  void add_run(const Commands& commands);
  void add_audit(const Commands& commands);
  /// An outcome that the host has worked out.
  void add_known(const assay_outcome& outcome);
  /// Runs the commands once, so that no kernel is compiled inside a later timing.
  void warm_up(const Commands& commands);

  assay_outcome collect();

 private:
  struct Pending {
    Event start, end;
    Event copied;  // of `total`
    const Partial* total = nullptr;
    assay_outcome known{};
  };

  void add(const Commands& commands, bool timed);
  void merge_partials(std::uint64_t count);

  Queue& queue_;
  Buffer partials_, total_;
  Pinned ring_;  // a copy to pageable memory may wait for the whole queue
  std::uint64_t added_ = 0;
  std::deque<Pending> pending_;
};

}  // namespace assay::opencl
