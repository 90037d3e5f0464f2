// Carries out a plan: the one blocked, threaded loop nest of every type and instruction path.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "../pages.hpp"
#include "../team.hpp"
#include "plan.hpp"

namespace assay::cpu::gemm {

/// Counts off the work of one pass. Passes use the two in turn, so that one can be reset while the
/// other is in use. It has two lines to itself, since CPUs fetch them in pairs.
struct alignas(128) Tickets {
  std::array<std::atomic<std::uint64_t>, 2> next{};
};

class Barrier {
 public:
  void wait_for(int threads);

 private:
  alignas(128) std::atomic<int> arrived_ = 0;
  std::atomic<unsigned> round_ = 0;
};

/// Which member of its crew took each strip of a share.
using Takers = std::vector<std::uint16_t>;

/// What the members of a crew share.
struct Workshop {
  std::byte* scratch = nullptr;
  std::uint64_t passes_done = 0;  // in earlier calls
  std::vector<Takers> takers;     // for each share of each block, if the plan is repeatable
  Tickets rows_to_pack;
  Barrier barrier;
};

class Driver {
 public:
  /// The plan must have been made for the team's seating.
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
  std::vector<Workshop> workshops_;  // one a crew
  std::vector<Tickets> strips_;      // one a thread
};

/// The most that a Driver allocates.
std::uint64_t scratch_bytes(const Plan& plan);

}  // namespace assay::cpu::gemm
