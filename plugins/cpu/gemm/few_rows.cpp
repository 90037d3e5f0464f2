#include "few_rows.hpp"

#include <algorithm>
#include <assay/sdk/dtype.hpp>
#include <cstring>

#include "operand.hpp"
#include "plan.hpp"

namespace assay::cpu::gemm {
namespace {

using std::uint64_t;

/// A thread's part of [0, count), cut at multiples of `grain`.
Share share_in_grains(uint64_t count, uint64_t grain, int part, int parts) {
  const Share grains = equal_share(divide_up(count, grain), part, parts);
  return {std::min(count, grains.begin * grain), std::min(count, grains.end * grain)};
}

/// Where B is stored by rows, a range of k is one piece of memory, on the NUMA node of the thread
/// that reads it. But each member costs the crew one more set of sums, so its range must be long.
int crew_size_for(const assay_work& work, int threads) {
  if (work.transposed_b != 0) return 1;
  constexpr uint64_t kDepthForEachRow = 32;
  int size = threads;
  while (size > 1 && (threads % size != 0 || work.k / size < kDepthForEachRow * work.m)) --size;
  return size;
}

/// A deep slab visits the sums less often, but memory is fastest when few rows are read at once.
/// Short rows lie together in a few pages.
uint64_t slab_steps_for(const assay_work& work, uint64_t lane_bytes) {
  if (work.m > 4) return work.m <= 8 ? kSlabSteps / 2 : kSlabSteps;
  constexpr uint64_t kLeastSlabBytes = 16384;
  return std::clamp<uint64_t>(kLeastSlabBytes / lane_bytes / work.n, 4, kSlabSteps);
}

/// One thread's work on a product or a batch.
class CrewMember {
 public:
  CrewMember(const FewRowsPlan& plan, std::byte* scratch, Barrier& barrier, int thread)
      : plan_(plan),
        kernel_(*plan.kernel),
        barrier_(barrier),
        crew_(thread / plan.crew_size),
        member_(thread % plan.crew_size),
        crew_scratch_(scratch + (thread - member_) * plan.thread_bytes()),
        scratch_(scratch + thread * plan.thread_bytes()) {}

  void multiply(const assay_matrix* operands) {
    const Share products = plan_.whole_products ? equal_share(plan_.products, crew_, plan_.crews)
                                                : Share{0, plan_.products};
    const Share cols = plan_.whole_products
                           ? Share{0, plan_.cols}
                           : share_in_grains(plan_.cols, kernel_.cols, crew_, plan_.crews);
    for (uint64_t product = products.begin; product < products.end; ++product) {
      const auto operand = [&](int which) {
        return Operand(operands[which], product, plan_.batch_strides[which]);
      };
      for (uint64_t col = cols.begin; col < cols.end; col += plan_.block_cols) {
        const uint64_t width = std::min(plan_.block_cols, cols.end - col);
        sum_block(operand(0), operand(1), col, width);
        if (plan_.crew_size > 1) barrier_.wait_for(plan_.crew_size);
        store_block(operand(2), col, width);
        if (plan_.crew_size > 1) sums_offset_ = plan_.sums_bytes - sums_offset_;
      }
    }
  }

 private:
  [[nodiscard]] uint64_t bytes_of_sums(uint64_t cols) const {
    return round_up(cols, kernel_.cols) * plan_.sums_rows * kernel_.lane_bytes;
  }

  void sum_block(const Operand& a, const Operand& b, uint64_t col, uint64_t cols) const {
    std::byte* packed = scratch_ + 2 * plan_.sums_bytes;
    Slab slab{.a_stride = a.row_stride,
              .b_stride = plan_.transposed_b ? b.col_stride : b.row_stride,
              .rows = plan_.rows,
              .cols = cols,
              .packed = packed,
              .sums = scratch_ + sums_offset_,
              .sums_rows = plan_.sums_rows};
    std::memset(slab.sums, 0, bytes_of_sums(cols));
    const Share range = share_in_grains(plan_.depth, kernel_.run_depth, member_, plan_.crew_size);
    for (uint64_t k = range.begin; k < range.end; k += plan_.slab_depth) {
      slab.depth = std::min(plan_.slab_depth, range.end - k);
      slab.a = a.at(0, k);
      slab.b = b.at(k, col);
      if (plan_.transposed_a) {
        std::byte* turned = packed + plan_.packed_bytes;
        a.copy_to_rows(0, k, plan_.rows, slab.depth, turned);
        slab.a = turned;
        slab.a_stride = slab.depth * a.scalar_bytes;
      }
      plan_.loop().add(slab);
    }
  }

  void store_block(const Operand& c, uint64_t col, uint64_t cols) const {
    const Share own = share_in_grains(cols, kernel_.cols, member_, plan_.crew_size);
    if (own.begin == own.end) return;
    kernel_.store({.sums = crew_scratch_ + sums_offset_ + bytes_of_sums(own.begin),
                   .sums_rows = plan_.sums_rows,
                   .parts = static_cast<std::size_t>(plan_.crew_size),
                   .part_stride = plan_.thread_bytes(),
                   .rows = plan_.rows,
                   .cols = own.end - own.begin,
                   .c = c.at(0, col + own.begin),
                   .c_stride = c.row_stride});
  }

  const FewRowsPlan& plan_;
  const FewRowsKernel& kernel_;
  Barrier& barrier_;
  int crew_, member_;
  std::byte* crew_scratch_;
  std::byte* scratch_;
  uint64_t sums_offset_ = 0;
};

uint64_t team_bytes(const FewRowsPlan& plan) {
  return round_up(plan.thread_bytes() * plan.crews * plan.crew_size, kHugePage);
}

}  // namespace

bool has_few_rows(const assay_work& work, uint64_t most_rows) {
  return work.m <= most_rows && std::min(work.n, work.k) >= 4 * work.m && work.repeatable == 0;
}

FewRowsPlan plan_few_rows(const ThreadLayout& layout, const FewRowsKernel& kernel,
                          const assay_work& work) {
  const auto threads = static_cast<int>(layout.slots.size());
  FewRowsPlan plan{.kernel = &kernel,
                   .rows = work.m,
                   .cols = work.n,
                   .depth = work.k,
                   .products = products_in(work),
                   .batch_strides = std::to_array(work.batch_strides),
                   .transposed_a = work.transposed_a != 0,
                   .transposed_b = work.transposed_b != 0,
                   .whole_products = takes_whole_products(work, threads)};
  plan.crew_size = plan.whole_products ? 1 : crew_size_for(work, threads);
  plan.crews = threads / plan.crew_size;

  // The sums, the packed part of A and the slabs of B all pass through the second cache.
  const uint64_t room = l2_share(layout.caches) / 4;
  plan.sums_rows = plan.loop().padded_rows(work.m);
  const uint64_t step_depth = kernel.run_depth / kRunSteps;
  const uint64_t column_bytes = plan.sums_rows * kernel.lane_bytes;
  const uint64_t packed_step_bytes = (plan.sums_rows + kSlabTileCols) * kernel.lane_bytes;
  const uint64_t crew_cols = plan.whole_products ? work.n : divide_up(work.n, plan.crews);
  plan.block_cols = even_piece(crew_cols, room / column_bytes, kernel.cols);
  plan.slab_depth =
      plan.transposed_b
          ? even_piece(work.k, 3 * room / 2 / packed_step_bytes * step_depth, kernel.run_depth)
          : slab_steps_for(work, kernel.lane_bytes) * step_depth;

  constexpr uint64_t kPage = 4096;
  plan.sums_bytes = round_up(plan.block_cols * column_bytes, kPage);
  const uint64_t packed_steps = std::max<uint64_t>(plan.slab_depth / step_depth, kSlabSteps);
  plan.packed_bytes = round_up(packed_steps * packed_step_bytes, kPage);
  if (plan.transposed_a) {
    const uint64_t scalar_bytes = sdk::size_of(sdk::traits_of(work.dtype).input);
    plan.turned_bytes = round_up(work.m * plan.slab_depth * scalar_bytes, kPage);
  }
  return plan;
}

FewRowsDriver::FewRowsDriver(const Team& team, const FewRowsPlan& plan)
    : team_(team), plan_(plan), scratch_(team_bytes(plan), 0, team), barriers_(plan.crews) {}

void FewRowsDriver::multiply(const assay_matrix* operands, uint64_t iterations) {
  team_.run([&](int thread) {
    CrewMember member(plan_, static_cast<std::byte*>(scratch_.data()),
                      barriers_[thread / plan_.crew_size], thread);
    for (uint64_t done = 0; done < iterations; ++done) member.multiply(operands);
  });
}

uint64_t scratch_bytes(const FewRowsPlan& plan) { return team_bytes(plan) + kHugePage; }

}  // namespace assay::cpu::gemm
