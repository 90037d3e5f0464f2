// How a product is partitioned among caches and threads. It depends only on the ThreadLayout.
//
// Threads that share the last cache form a *group*, which gets one area of C and walks it block by
// block. Each block takes one or more *passes* over k. In a pass each member has a *share* of the
// block. It cuts that into *chunks* of columns, whose part of B it packs into its own second-level
// cache. A *strip* is one tile's rows of a chunk, and the smallest unit of work.
//
// In a batch of many products, each thread is a group of its own and takes whole products.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "../team.hpp"
#include "kernel.hpp"

namespace assay::cpu::gemm {

constexpr std::uint64_t divide_up(std::uint64_t count, std::uint64_t divisor) {
  return count / divisor + (count % divisor != 0 ? 1 : 0);
}

constexpr std::uint64_t round_up(std::uint64_t count, std::uint64_t multiple) {
  return divide_up(count, multiple) * multiple;
}

constexpr std::uint64_t kHugePage = std::uint64_t{2} << 20;

/// One thread's part of its second-level cache.
std::uint64_t l2_share(const Caches& caches);

/// The size of the fewest equal pieces, in multiples of `grain`, that are no larger than `most`.
std::uint64_t even_piece(std::uint64_t total, std::uint64_t most, std::uint64_t grain);

/// A rectangle of C, whose columns are scalars.
struct Area {
  std::uint64_t row = 0, col = 0;
  std::uint64_t rows = 0, cols = 0;

  [[nodiscard]] bool contains(std::uint64_t at_row, std::uint64_t at_col) const {
    return at_row - row < rows && at_col - col < cols;
  }
};

/// Whether and where A is packed.
enum class PackMode {
  kInPlace,
  kByStrip,  // a thread packs each strip as it comes to it, into its first cache
  kByGroup,  // the group packs a block's rows once for all
};

struct CacheGroup {
  int first_thread = 0, size = 0;
  int shift = 1;  // each turn moves a share by this many threads, so that it changes core
  Area area;
  Share products{0, 1};
  std::uint64_t block_rows = 1, block_cols = 1;
  std::uint64_t chunk_cols = 0;  // at most
  // Scratch memory. There are two buffers of A, so that packing overlaps the pass before.
  std::uint64_t a_bytes = 0;
  std::uint64_t b_bytes = 0, strip_bytes = 0, turned_bytes = 0;  // of each member
  std::uint64_t partial_stride = 0, partial_bytes = 0;

  [[nodiscard]] std::uint64_t member_bytes() const { return b_bytes + strip_bytes + turned_bytes; }
  [[nodiscard]] std::uint64_t scratch_bytes() const {
    return 2 * a_bytes + partial_bytes + size * member_bytes();
  }
  [[nodiscard]] std::uint64_t blocks() const;
  [[nodiscard]] Area block(std::uint64_t index) const;
};

struct Plan {
  const Kernel* kernel = nullptr;
  std::uint64_t rows = 0, cols = 0, depth = 0;
  std::uint64_t parts = 1;  // scalars in an element
  std::uint64_t pass_depth = 0;
  PackMode pack_mode = PackMode::kInPlace;
  std::uint64_t a_stride = 0;  // of packed A
  bool repeatable = false;
  bool transposed_a = false, transposed_b = false;
  bool whole_products = false;  // the groups share a batch, and not each product
  std::array<std::uint64_t, 3> batch_strides{};
  std::vector<CacheGroup> groups;

  [[nodiscard]] std::uint64_t passes() const { return divide_up(depth, pass_depth); }
};

/// The rows of a transposed A that are packed at a time.
constexpr std::uint64_t kTurnedRows = 32;

/// Whether each thread should take whole products of the batch.
bool takes_whole_products(const assay_work& work, int threads);

/// The work's m, n and k are at least 1.
Plan make_plan(const ThreadLayout& layout, const Kernel& kernel, const assay_work& work);

/// Where groups differ in speed, partitions C again in proportion to their threads' rates. The plan
/// needs the same scratch memory afterwards.
void balance(Plan& plan, const std::vector<double>& thread_rates);

std::uint64_t steps_for(const Kernel& kernel, std::uint64_t depth);

/// One of a block's `shares`, which do not overlap and may be empty.
Area share_of(const Kernel& kernel, const Area& block, int shares, int share);

/// The share that a member of the group works on in a turn.
int share_in_turn(const CacheGroup& group, int member, std::uint64_t turn);

/// A share's strips, which are numbered down each chunk in turn.
struct Strips {
  Area share;
  std::uint64_t chunk_cols = 0;
  std::uint64_t down = 0, count = 0;
};

Strips strips_of(const Kernel& kernel, const CacheGroup& group, const Area& block, int share);

/// The number of each part that holds one element.
struct Location {
  std::size_t group = 0;
  std::uint64_t block = 0;
  int share = 0;
  std::uint64_t strip = 0;
};

/// Absent if C has no such element.
std::optional<Location> location_of(const Plan& plan, std::uint64_t row, std::uint64_t col);

}  // namespace assay::cpu::gemm
