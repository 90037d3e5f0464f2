#include "driver.hpp"

#include <algorithm>
#include <utility>

#include "operand.hpp"

namespace assay::cpu::gemm {
namespace {

using std::uint64_t;
constexpr auto kRelaxed = std::memory_order_relaxed;

/// One block of C and one range of k, in one product.
struct Pass {
  Operand a, b, c;
  uint64_t block_index;
  Area block;
  uint64_t k, depth;
  uint64_t parity;
  std::byte* packed_a;
};

uint64_t passes_in(const Plan& plan, const CacheGroup& group) {
  return (group.products.end - group.products.begin) * group.blocks() * plan.passes();
}

/// One thread's work on one product or batch, which it does as often as asked.
class GemmThread {
 public:
  GemmThread(const Plan& plan, const CacheGroup& group, GroupScratch& shared, WorkCounter* strips,
             int member, const assay_matrix* operands, uint64_t turn)
      : plan_(plan),
        kernel_(*plan.kernel),
        group_(group),
        shared_(shared),
        strips_(strips),
        member_(member),
        turn_(turn),
        operands_(operands),
        partial_(shared.scratch + 2 * group.a_bytes),
        packed_b_(partial_ + group.partial_bytes + member * group.member_bytes()),
        packed_strip_(packed_b_ + group.b_bytes),
        turned_(packed_strip_ + group.strip_bytes) {}

  void work(uint64_t iterations) const {
    const uint64_t passes = iterations * passes_in(plan_, group_);
    const bool packs_a = plan_.pack_mode == PackMode::kByGroup;
    // The first two turns of a burn must compute every element on two different cores.
    const int shares = plan_.repeatable && turn_ < 2 ? 1 : group_.size;
    for (uint64_t index = 0; index < passes; ++index) {
      const Pass pass = pass_at(index);
      if (packs_a) pack_a(pass);
      if (packs_a || index != 0) shared_.barrier.wait_for(group_.size);
      if (member_ == 0) shared_.rows_to_pack.next[pass.parity].store(0, kRelaxed);
      strips_[member_].next[1 - pass.parity].store(0, kRelaxed);
      // A fast core goes on to help its neighbours.
      for (int step = 0; step < shares; ++step) multiply(pass, (member_ + step) % group_.size);
    }
  }

 private:
  /// Packing a chunk of B costs about this many strips, so helping with fewer does not pay.
  static constexpr uint64_t kStripsToHelp = 4;
  static constexpr uint64_t kBytesToClaim = uint64_t{16} * 1024;

  [[nodiscard]] Pass pass_at(uint64_t index) const {
    const uint64_t k = index % plan_.passes() * plan_.pass_depth;
    const uint64_t parity = (shared_.passes_done + index) % 2;
    const uint64_t block = index / plan_.passes() % group_.blocks();
    const Share products = group_.products;
    const uint64_t product =
        products.begin + index / plan_.passes() / group_.blocks() % (products.end - products.begin);
    const auto operand = [&](int which) {
      return Operand(operands_[which], product, plan_.batch_strides[which]);
    };
    return {operand(0),
            operand(1),
            operand(2),
            block,
            group_.block(block),
            k,
            std::min(plan_.pass_depth, plan_.depth - k),
            parity,
            shared_.scratch + index % 2 * group_.a_bytes};
  }

  /// Threads pack rows as soon as they finish the previous pass, which balances the load.
  void pack_a(const Pass& pass) const {
    constexpr uint64_t kRowsAhead = 2;
    const uint64_t claim =
        plan_.transposed_a ? kTurnedRows : divide_up(kBytesToClaim, plan_.a_stride);
    const uint64_t row_bytes = pass.depth * plan_.parts * pass.a.scalar_bytes;
    const uint64_t stride = plan_.transposed_a ? row_bytes : pass.a.row_stride;
    std::atomic<uint64_t>& next = shared_.rows_to_pack.next[pass.parity];
    for (uint64_t row = next.fetch_add(claim, kRelaxed); row < pass.block.rows;
         row = next.fetch_add(claim, kRelaxed)) {
      const uint64_t end = std::min(row + claim, pass.block.rows);
      const std::byte* from = pass.a.at(pass.block.row + row, pass.k * plan_.parts);
      if (plan_.transposed_a) {
        pass.a.copy_to_rows(pass.block.row + row, pass.k, end - row, pass.depth, turned_);
        from = turned_;
      }
      for (; row < end; ++row, from += stride) {
        for (uint64_t at = 0; row + kRowsAhead < end && at < row_bytes; at += 64) {
          __builtin_prefetch(from + kRowsAhead * stride + at);
        }
        kernel_.pack_a(from, pass.depth, pass.packed_a + row * plan_.a_stride);
      }
    }
  }

  void pack_b(const Pass& pass, uint64_t col, uint64_t cols, uint64_t steps) const {
    if (!plan_.transposed_b) {
      return kernel_.pack_b({pass.b.at(pass.k, col), pass.b.at(plan_.depth - 1, plan_.cols),
                             pass.b.row_stride, pass.depth, cols, steps},
                            packed_b_);
    }
    const uint64_t column_bytes = (steps + kernel_.extra_steps) * kernel_.lane_bytes;
    for (uint64_t at = 0; at < cols; at += kernel_.cols) {
      const uint64_t width = std::min(kernel_.cols, cols - at);
      pass.b.copy_to_rows(pass.k, col + at, pass.depth, width, turned_);
      kernel_.pack_b({turned_, turned_ + group_.turned_bytes, width * pass.b.scalar_bytes,
                      pass.depth, width, steps},
                     packed_b_ + at * column_bytes);
    }
  }

  /// Takes strips of one member's share until there are none.
  void multiply(const Pass& pass, int owner) const {
    const int share = share_in_turn(group_, owner, turn_);
    const Strips strips = strips_of(kernel_, group_, pass.block, share);
    std::uint16_t* owners =
        plan_.repeatable ? shared_.owners[pass.block_index * group_.size + share].data() : nullptr;
    // A strip stays on one thread, so that a wrong element can be traced to one core.
    if (owners != nullptr && pass.k != 0) {
      uint64_t at = 0;
      return multiply(pass, strips, [&] {
        at = std::find(owners + at, owners + strips.count, member_) - owners;
        return at++;
      });
    }
    std::atomic<uint64_t>& next = strips_[owner].next[pass.parity];
    if (owner != member_ && next.load(kRelaxed) + kStripsToHelp > strips.count) return;
    multiply(pass, strips, [&] {
      const uint64_t number = next.fetch_add(1, kRelaxed);
      if (owners != nullptr && number < strips.count)
        owners[number] = static_cast<std::uint16_t>(member_);
      return number;
    });
  }

  /// `take` gives the numbers of strips in rising order, and then one that is past them all.
  template <class Take>
  void multiply(const Pass& pass, const Strips& strips, const Take& take) const {
    const Area& share = strips.share;
    Strip strip{
        .a_stride = plan_.pack_mode == PackMode::kInPlace ? pass.a.row_stride : plan_.a_stride,
        .next_stride = plan_.pack_mode == PackMode::kByGroup ? plan_.a_stride : pass.a.row_stride,
        .b = packed_b_,
        .steps = steps_for(kernel_, pass.depth),
        .c_stride = pass.c.row_stride,
        .partial_stride = group_.partial_stride,
        .first = pass.k == 0,
        .last = pass.k + pass.depth == plan_.depth};
    uint64_t chunk_begin = 0;
    uint64_t chunk_end = 0;
    uint64_t col = 0;
    for (uint64_t number = 0; (number = take()) < strips.count;) {
      if (number >= chunk_end) {
        chunk_begin = number / strips.down * strips.down;
        chunk_end = chunk_begin + strips.down;
        col = share.col + number / strips.down * strips.chunk_cols;
        strip.cols = std::min(strips.chunk_cols, share.col + share.cols - col);
        pack_b(pass, col, strip.cols, strip.steps);
      }
      point_at(strip, pass, share, share.row + (number - chunk_begin) * kernel_.rows, col);
      if (plan_.pack_mode == PackMode::kByStrip) pack_strip(strip, pass);
      kernel_.multiply(strip);
    }
  }

  void pack_strip(Strip& strip, const Pass& pass) const {
    for (uint64_t row = 0; row < strip.rows; ++row) {
      kernel_.pack_a(strip.a + row * pass.a.row_stride, pass.depth,
                     packed_strip_ + row * plan_.a_stride);
    }
    strip.a = packed_strip_;
  }

  void point_at(Strip& strip, const Pass& pass, const Area& share, uint64_t row,
                uint64_t col) const {
    const auto a_at = [&](uint64_t at) {
      return plan_.pack_mode == PackMode::kByGroup
                 ? pass.packed_a + (at - pass.block.row) * plan_.a_stride
                 : pass.a.at(at, pass.k * plan_.parts);
    };
    const uint64_t end = share.row + share.rows;
    strip.rows = std::min(kernel_.rows, end - row);
    strip.a = a_at(row);
    strip.next_a =
        a_at(row + strip.rows == end ? share.row : std::min(row + strip.rows, end - strip.rows));
    strip.c = pass.c.at(row, col);
    if (group_.partial_bytes != 0) {
      strip.partial = partial_ + (row - pass.block.row) * group_.partial_stride +
                      (col - pass.block.col) * kernel_.lane_bytes;
    }
  }

  const Plan& plan_;
  const Kernel& kernel_;
  const CacheGroup& group_;
  GroupScratch& shared_;
  WorkCounter* strips_;  // of the group's members
  int member_;
  uint64_t turn_;
  const assay_matrix* operands_;
  std::byte* partial_;
  std::byte* packed_b_;
  std::byte* packed_strip_;
  std::byte* turned_;  // a part of a transposed operand, by rows
};

uint64_t used_bytes(const Plan& plan) {
  uint64_t bytes = 0;
  for (const CacheGroup& group : plan.groups) bytes += group.scratch_bytes();
  return bytes;
}

std::vector<StripOwners> owners_for(const Kernel& kernel, const CacheGroup& group) {
  std::vector<StripOwners> owners;
  for (uint64_t block = 0; block < group.blocks(); ++block) {
    for (int share = 0; share < group.size; ++share) {
      owners.emplace_back(strips_of(kernel, group, group.block(block), share).count);
    }
  }
  return owners;
}

}  // namespace

// Groups are stored in thread order, which matches the first-touch order of Pages.
// Whole huge pages let a chunk of B fill the sets of a physically indexed cache evenly.
Driver::Driver(const Team& team, Plan plan)
    : team_(team),
      plan_(std::move(plan)),
      scratch_(round_up(used_bytes(plan_), kHugePage), 0, team),
      group_scratch_(plan_.groups.size()),
      strips_(team.size()) {
  auto* scratch = static_cast<std::byte*>(scratch_.data());
  for (std::size_t group = 0; group < group_scratch_.size(); ++group) {
    group_scratch_[group].scratch = scratch;
    scratch += plan_.groups[group].scratch_bytes();
    if (plan_.repeatable)
      group_scratch_[group].owners = owners_for(*plan_.kernel, plan_.groups[group]);
  }
}

void Driver::multiply(const assay_matrix* operands, uint64_t iterations, uint64_t turn) {
  team_.run([&](int thread) {
    std::size_t index = 0;
    while (thread >= plan_.groups[index].first_thread + plan_.groups[index].size) ++index;
    const CacheGroup& group = plan_.groups[index];
    const Kernel& kernel = *plan_.kernel;
    if (kernel.enter != nullptr) kernel.enter();
    GemmThread(plan_, group, group_scratch_[index], &strips_[group.first_thread],
               thread - group.first_thread, operands, turn)
        .work(iterations);
    if (kernel.leave != nullptr) kernel.leave();
  });
  for (std::size_t group = 0; group < group_scratch_.size(); ++group) {
    group_scratch_[group].passes_done += iterations * passes_in(plan_, plan_.groups[group]);
  }
}

int Driver::thread_of(uint64_t row, uint64_t col) const {
  const std::optional<Location> location =
      plan_.repeatable ? location_of(plan_, row, col) : std::nullopt;
  if (!location) return -1;
  const CacheGroup& group = plan_.groups[location->group];
  return group.first_thread +
         group_scratch_[location->group]
             .owners[location->block * group.size + location->share][location->strip];
}

uint64_t scratch_bytes(const Plan& plan) {
  const uint64_t tiles =
      divide_up(plan.rows, plan.kernel->rows) * divide_up(plan.cols, plan.kernel->cols);
  const uint64_t owners_bytes = plan.repeatable ? tiles * sizeof(StripOwners::value_type) : 0;
  return round_up(used_bytes(plan), kHugePage) + kHugePage + owners_bytes;
}

}  // namespace assay::cpu::gemm
