// Runs a plan: the one blocked, threaded loop nest of every type and instruction path.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "../pages.hpp"
#include "../team.hpp"
#include "barrier.hpp"
#include "plan.hpp"

namespace assay::cpu::gemm {

/// Hands out the work of one pass. Passes alternate between two counters, so that one can be reset
/// while the other is in use. It fills two cache lines, since CPUs fetch them in pairs.
struct alignas(128) WorkCounter {
  std::array<std::atomic<std::uint64_t>, 2> next{};
};

/// Which member of its group took each strip of a share.
using StripOwners = std::vector<std::uint16_t>;

/// The memory and counters that the threads of a group share.
struct GroupScratch {
  std::byte* scratch = nullptr;
  std::uint64_t passes_done = 0;    // in earlier calls
  std::vector<StripOwners> owners;  // for each share of each block, if the plan is repeatable
  WorkCounter rows_to_pack;
  Barrier barrier;
};

class Driver {
 public:
  /// The plan must have been made for the team's layout.
  Driver(const Team& team, Plan plan);

  [[nodiscard]] const Plan& plan() const { return plan_; }

  /// Every element's sum is taken in the same order, whichever thread takes it.
  void multiply(const assay_matrix* operands, std::uint64_t iterations, std::uint64_t turn);

  /// The one thread that summed an element in the last product of a repeatable plan, or -1.
  [[nodiscard]] int thread_of(std::uint64_t row, std::uint64_t col) const;

 private:
  const Team& team_;
  Plan plan_;
  Pages scratch_;
  std::vector<GroupScratch> group_scratch_;  // one per group
  std::vector<WorkCounter> strips_;          // one per thread
};

/// The most that a Driver allocates.
std::uint64_t scratch_bytes(const Plan& plan);

}  // namespace assay::cpu::gemm
