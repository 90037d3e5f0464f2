// A ring of operand sets, so that a burn covers as much memory as was requested.
#pragma once

#include <deque>

#include "measure/gemm_problem.hpp"

namespace assay {

class Ring {
 public:
  /// The minimum for a burn: the reference result and one more output.
  static Footprint least_footprint(const GemmStorage& storage);

  /// The first slot shares the problem's inputs. The others, as many as fit in `bytes`, hold copies
  /// of them, so that every slot has the same correct result. Copies would hide two slots that
  /// share their cells, so the whole ring first holds its own addresses. Throws WrongResult.
  Ring(CheckContext& context, const GemmProblem& problem, std::uint64_t bytes);

  [[nodiscard]] std::uint64_t slots() const { return slots_; }
  /// A, B and C.
  [[nodiscard]] Matrices operands(std::uint64_t slot) const;
  /// The size of the reference result and of the first `visited` slots.
  [[nodiscard]] std::uint64_t used_bytes(std::uint64_t visited) const;
  /// All slots, with guard bands and the engine's scratch.
  [[nodiscard]] std::uint64_t reserved_bytes() const { return reserved_bytes_; }
  void require_guards_intact() const;

 private:
  /// Leaves all of the ring zero, as its padding must be.
  void test_addresses(OpenDevice& device) const;

  const GemmProblem& problem_;
  Operand first_output_;
  std::deque<Operand> banks_;  // A, B and C in turn, each with many slots' copies
  std::uint64_t slots_ = 1, slots_per_bank_ = 1;
  std::uint64_t reserved_bytes_;
};

}  // namespace assay
