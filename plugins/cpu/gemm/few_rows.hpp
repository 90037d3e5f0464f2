// Products in which A has few rows, as in a language model that writes its answer. Such a product
// uses each element of B only a few times, so B is read where it lies and is never packed.
//
// The threads form *crews*. A crew has a range of columns or, in a batch, of whole products. It
// takes its columns block by block. Each member has a range of k, and adds slab after slab of B to
// sums that stay in its second-level cache. The crew then adds up its members' sums and stores C.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "../pages.hpp"
#include "../team.hpp"
#include "barrier.hpp"
#include "kernel.hpp"

namespace assay::cpu::gemm {

struct FewRowsPlan {
  const FewRowsKernel* kernel = nullptr;
  std::uint64_t rows = 0, cols = 0, depth = 0, products = 1;
  std::array<std::uint64_t, 3> batch_strides{};
  bool transposed_a = false, transposed_b = false;
  bool whole_products = false;  // the crews share a batch, and not each product
  int crews = 1, crew_size = 1;
  std::uint64_t block_cols = 0, slab_depth = 0;  // at most
  std::uint64_t sums_rows = 0;                   // the rows, padded to whole tiles
  // Scratch memory of each thread. There are two buffers of sums, so that a member can begin a
  // block while another still reads the one before.
  std::uint64_t sums_bytes = 0, packed_bytes = 0, turned_bytes = 0;

  [[nodiscard]] const SlabLoop& loop() const {
    return transposed_b ? kernel->by_columns : kernel->by_rows;
  }
  [[nodiscard]] std::uint64_t thread_bytes() const {
    return 2 * sums_bytes + packed_bytes + turned_bytes;
  }
};

/// Whether the work has at most `most_rows` rows, and B is much larger than A and C.
bool has_few_rows(const assay_work& work, std::uint64_t most_rows);

FewRowsPlan plan_few_rows(const ThreadLayout& layout, const FewRowsKernel& kernel,
                          const assay_work& work);

class FewRowsDriver {
 public:
  /// The plan must have been made for the team's layout.
  FewRowsDriver(const Team& team, const FewRowsPlan& plan);

  /// Every run of a plan takes each sum in the same order.
  void multiply(const assay_matrix* operands, std::uint64_t iterations);

 private:
  const Team& team_;
  FewRowsPlan plan_;
  Pages scratch_;
  std::vector<Barrier> barriers_;  // one per crew
};

/// The most that a FewRowsDriver allocates.
std::uint64_t scratch_bytes(const FewRowsPlan& plan);

}  // namespace assay::cpu::gemm
