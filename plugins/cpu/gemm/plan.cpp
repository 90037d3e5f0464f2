#include "plan.hpp"

#include <algorithm>
#include <assay/sdk/dtype.hpp>
#include <assay/sdk/scalar.hpp>
#include <map>
#include <numeric>

#include "operand.hpp"

namespace assay::cpu::gemm {
namespace {

using std::uint64_t;

constexpr uint64_t kKiB = 1024;
constexpr uint64_t kMiB = 1024 * kKiB;
constexpr uint64_t kLine = 64;

/// One thread's part of a cache. Some virtual machines do not report cache sizes.
uint64_t portion(uint64_t bytes, int threads, uint64_t default_bytes) {
  return (bytes != 0 ? bytes : default_bytes) / static_cast<uint64_t>(std::max(threads, 1));
}

/// How much of `extent` goes with `weight` out of `total`, to the nearest grain.
uint64_t cut(uint64_t extent, uint64_t grain, uint64_t weight, uint64_t total) {
  const uint64_t exact = extent / total * weight + extent % total * weight / total;
  return std::min(extent, (exact + grain / 2) / grain * grain);
}

/// Cutting rows makes both halves pack the same B, which costs more than reading the same A. But
/// where short rows of C are cut, each core's prefetcher steals the other's cache lines, which is
/// worse.
bool is_wide(const Kernel& kernel, const Area& area) {
  constexpr uint64_t kLongRow = 1500;
  if (area.rows <= kernel.rows) return true;
  if (area.cols < 4 * kernel.cols) return false;
  return area.cols >= kLongRow ? area.cols >= area.rows / 3 : area.cols > 2 * area.rows;
}

/// Halves the area again and again, in proportion to the parts' weights, down to one part.
template <class WeightBefore>
Area bisect(const Kernel& kernel, Area area, int parts, int part, WeightBefore weight_before) {
  for (int low = 0, high = parts; high - low > 1;) {
    const int middle = (low + high) / 2;
    const uint64_t weight = weight_before(middle) - weight_before(low);
    const uint64_t total = weight_before(high) - weight_before(low);
    const bool by_cols = is_wide(kernel, area);
    uint64_t& start = by_cols ? area.col : area.row;
    uint64_t& extent = by_cols ? area.cols : area.rows;
    const uint64_t first = cut(extent, by_cols ? kernel.col_grain : kernel.rows, weight, total);
    if (part < middle) {
      extent = first;
      high = middle;
    } else {
      start += first;
      extent -= first;
      low = middle;
    }
  }
  return area;
}

template <class WeightBefore>
void split_among_groups(Plan& plan, WeightBefore weight_before) {
  const auto groups = static_cast<int>(plan.groups.size());
  for (int group = 0; group < groups; ++group) {
    plan.groups[group].area =
        bisect(*plan.kernel, {0, 0, plan.rows, plan.cols}, groups, group, weight_before);
  }
}

/// A shift by the largest number of threads on one core always reaches another core, if any.
int shift_of(const ThreadLayout& layout, int first, int size) {
  std::map<int, int> threads_on_core;
  int most = 1;
  for (int thread = first; thread < first + size; ++thread) {
    most = std::max(most, ++threads_on_core[layout.slots[thread].core]);
  }
  return most;
}

std::vector<CacheGroup> form_groups(const ThreadLayout& layout, bool repeatable) {
  const auto threads = static_cast<int>(layout.slots.size());
  std::vector<CacheGroup> groups;
  for (int thread = 0; thread < threads; ++thread) {
    const ThreadSlot& slot = layout.slots[thread];
    const ThreadSlot& before = layout.slots[std::max(thread - 1, 0)];
    if (thread == 0 || slot.last_cache != before.last_cache || slot.numa_node != before.numa_node) {
      groups.push_back({.first_thread = thread});
    }
    ++groups.back().size;
  }
  for (CacheGroup& group : groups) {
    group.shift = shift_of(layout, group.first_thread, group.size);
    // Work must change cores, even where that means leaving a cache.
    if (repeatable && group.size < 2 * group.shift) {
      const int shift = shift_of(layout, 0, threads);
      return {{.size = threads, .shift = shift < threads ? shift : 1}};
    }
  }
  return groups;
}

std::vector<CacheGroup> single_threads(const ThreadLayout& layout) {
  std::vector<CacheGroup> groups;
  groups.reserve(layout.slots.size());
  for (int thread = 0; thread < std::ssize(layout.slots); ++thread) {
    groups.push_back({.first_thread = thread, .size = 1});
  }
  return groups;
}

/// What a chunk of B may take of the second cache, through which A and C also pass.
uint64_t chunk_bytes(const Caches& caches) { return l2_share(caches) * 7 / 16; }

/// Deep passes visit C less often. The limits are that a strip of A fits the first cache, and that
/// a chunk has enough panels to fetch the next strip, at two rows a panel.
uint64_t pass_depth_for(const Caches& caches, const Kernel& kernel, uint64_t depth) {
  const uint64_t l1 = portion(caches.l1_bytes, caches.l1_threads, 32 * kKiB);
  const uint64_t by_a = l1 / (kernel.rows * kernel.word_bytes);
  const uint64_t by_b = chunk_bytes(caches) / (kernel.rows / 2 * kernel.cols * kernel.lane_bytes);
  const uint64_t steps = std::clamp<uint64_t>(std::min(by_a, by_b), 128, 512);
  const uint64_t run_depth = kRunSteps / kernel.unit_steps * kernel.unit_depth;
  return even_piece(depth, steps / kRunSteps * run_depth, run_depth);
}

/// A copy of A that crosses between cores pays only if many columns use it. It takes more of them
/// if A could be read in place, unless its rows are whole pages apart, and so all fall into the
/// same sets of the caches.
PackMode pack_mode_of(const Plan& plan) {
  const Kernel& kernel = *plan.kernel;
  if (plan.transposed_a) return PackMode::kByGroup;
  const bool rows_collide = plan.depth * plan.parts * kernel.word_bytes % (4 * kKiB) == 0;
  if (plan.cols >= (kernel.reads_plain_a && !rows_collide ? 4000 : 1000)) return PackMode::kByGroup;
  return kernel.reads_plain_a ? PackMode::kInPlace : PackMode::kByStrip;
}

void size_blocks(const Caches& caches, const Plan& plan, CacheGroup& group) {
  const Kernel& kernel = *plan.kernel;
  const uint64_t steps = steps_for(kernel, plan.pass_depth);
  const uint64_t column_bytes = (steps + kernel.extra_steps) * kernel.lane_bytes;
  group.chunk_cols =
      std::max<uint64_t>(chunk_bytes(caches) / column_bytes / kernel.cols, 1) * kernel.cols;
  group.b_bytes = group.chunk_cols * column_bytes;

  // Each block packs B again, so blocks are as tall as the last cache has room for A.
  const uint64_t last = caches.last_bytes != 0 ? caches.last_bytes : 8 * kMiB;
  const uint64_t a_room = std::clamp(last / 4, 2 * kMiB, (4 + group.size) * kMiB);
  const uint64_t row_bytes = steps * kernel.word_bytes + kLine;
  group.block_rows = even_piece(group.area.rows, a_room / row_bytes, kernel.rows);
  group.block_cols = std::max<uint64_t>(group.area.cols, 1);
  if (plan.pack_mode == PackMode::kByGroup) group.a_bytes = group.block_rows * plan.a_stride;
  if (plan.pack_mode == PackMode::kByStrip) group.strip_bytes = kernel.rows * plan.a_stride;
  const uint64_t turned =
      std::max(plan.transposed_a ? kTurnedRows : 0, plan.transposed_b ? kernel.cols : 0);
  const uint64_t scalar_bytes = sdk::size_of(sdk::traits_of(kernel.dtype).input);
  group.turned_bytes = round_up(turned * plan.pass_depth * scalar_bytes, kLine);
  if (kernel.rounds && plan.passes() > 1) {
    const uint64_t room = (12 + 4 * group.size) * kMiB;
    group.block_cols =
        even_piece(group.area.cols, room / kernel.lane_bytes / group.block_rows, kernel.cols);
    group.partial_stride = (divide_up(group.block_cols * kernel.lane_bytes, kLine) | 1) * kLine;
    group.partial_bytes = group.block_rows * group.partial_stride;
  }
}

}  // namespace

uint64_t l2_share(const Caches& caches) {
  return portion(caches.l2_bytes, caches.l2_threads, 256 * kKiB);
}

uint64_t even_piece(uint64_t total, uint64_t most, uint64_t grain) {
  const uint64_t grains = std::max<uint64_t>(divide_up(total, grain), 1);
  return divide_up(grains, divide_up(grains, std::max<uint64_t>(most / grain, 1))) * grain;
}

uint64_t CacheGroup::blocks() const {
  return divide_up(area.rows, block_rows) * divide_up(area.cols, block_cols);
}

Area CacheGroup::block(uint64_t index) const {
  const uint64_t across = divide_up(area.cols, block_cols);
  const uint64_t row = index / across * block_rows;
  const uint64_t col = index % across * block_cols;
  return {area.row + row, area.col + col, std::min(block_rows, area.rows - row),
          std::min(block_cols, area.cols - col)};
}

uint64_t steps_for(const Kernel& kernel, uint64_t depth) {
  return divide_up(depth, kernel.unit_depth) * kernel.unit_steps;
}

bool takes_whole_products(const assay_work& work, int threads) {
  if (work.batch <= 1 || work.repeatable != 0) return false;
  // A thread's part of a smaller product takes about as long as waiting for the others.
  constexpr double kSmallShare = 1e5;
  const double steps =
      static_cast<double>(work.m) * static_cast<double>(work.n) * static_cast<double>(work.k);
  const uint64_t idle = round_up(work.batch, threads) - work.batch;
  return idle * 8 <= work.batch || steps < kSmallShare * threads;
}

Plan make_plan(const ThreadLayout& layout, const Kernel& kernel, const assay_work& work) {
  Plan plan;
  plan.kernel = &kernel;
  plan.parts = sdk::parts_of(work.dtype);
  plan.rows = work.m;
  plan.cols = work.n * plan.parts;
  plan.depth = work.k;
  plan.repeatable = work.repeatable != 0;
  plan.transposed_a = work.transposed_a != 0;
  plan.transposed_b = work.transposed_b != 0;
  const auto threads = static_cast<int>(layout.slots.size());
  plan.whole_products = takes_whole_products(work, threads);
  plan.batch_strides = std::to_array(work.batch_strides);
  plan.pass_depth = pass_depth_for(layout.caches, kernel, work.k);
  plan.pack_mode = pack_mode_of(plan);
  // An odd number of lines, so that a tile's rows fall into different sets of the cache.
  plan.a_stride = (steps_for(kernel, plan.pass_depth) * kernel.word_bytes / kLine | 1) * kLine;
  if (plan.whole_products) {
    plan.groups = single_threads(layout);
    for (CacheGroup& group : plan.groups) {
      group.area = {0, 0, plan.rows, plan.cols};
      group.products = equal_share(work.batch, group.first_thread, threads);
    }
  } else {
    plan.groups = form_groups(layout, plan.repeatable);
    split_among_groups(plan, [&](int group) -> uint64_t {
      return group < std::ssize(plan.groups) ? plan.groups[group].first_thread : threads;
    });
    for (CacheGroup& group : plan.groups) group.products = {0, products_in(work)};
  }
  for (CacheGroup& group : plan.groups) size_blocks(layout.caches, plan, group);
  return plan;
}

void balance(Plan& plan, const std::vector<double>& thread_rates) {
  // A smaller difference may be noise in the short probe.
  constexpr double kLeastGap = 1.08;
  const double total = std::reduce(thread_rates.begin(), thread_rates.end());
  std::vector<double> rates_per_thread;
  std::vector<uint64_t> weight_before = {0};
  for (const CacheGroup& group : plan.groups) {
    const auto first = thread_rates.begin() + group.first_thread;
    const double part = std::reduce(first, first + group.size) / total;
    rates_per_thread.push_back(part / group.size);
    weight_before.push_back(weight_before.back() + 1 + static_cast<uint64_t>(part * 1e6));
  }
  const auto [slowest, fastest] =
      std::minmax_element(rates_per_thread.begin(), rates_per_thread.end());
  if (*fastest < *slowest * kLeastGap) return;

  const Kernel& kernel = *plan.kernel;
  split_among_groups(plan, [&](int group) { return weight_before[group]; });
  for (CacheGroup& group : plan.groups) {
    group.block_rows = even_piece(group.area.rows, group.block_rows, kernel.rows);
    group.block_cols = group.partial_bytes != 0
                           ? even_piece(group.area.cols, group.block_cols, kernel.cols)
                           : std::max<uint64_t>(group.area.cols, 1);
  }
}

Area share_of(const Kernel& kernel, const Area& block, int shares, int share) {
  return bisect(kernel, block, shares, share, [](int part) -> uint64_t { return part; });
}

int share_in_turn(const CacheGroup& group, int member, uint64_t turn) {
  return static_cast<int>((member + turn % group.size * group.shift) % group.size);
}

Strips strips_of(const Kernel& kernel, const CacheGroup& group, const Area& block, int share) {
  const Area area = share_of(kernel, block, group.size, share);
  const uint64_t chunk_cols = even_piece(area.cols, group.chunk_cols, kernel.cols);
  const uint64_t down = divide_up(area.rows, kernel.rows);
  return {area, chunk_cols, down, down * divide_up(area.cols, chunk_cols)};
}

std::optional<Location> location_of(const Plan& plan, uint64_t row, uint64_t col) {
  for (std::size_t index = 0; index < plan.groups.size(); ++index) {
    const CacheGroup& group = plan.groups[index];
    if (!group.area.contains(row, col)) continue;
    const uint64_t block =
        (row - group.area.row) / group.block_rows * divide_up(group.area.cols, group.block_cols) +
        (col - group.area.col) / group.block_cols;
    for (int share = 0; share < group.size; ++share) {
      const Strips strips = strips_of(*plan.kernel, group, group.block(block), share);
      if (!strips.share.contains(row, col)) continue;
      const uint64_t chunk = (col - strips.share.col) / strips.chunk_cols;
      return Location{index, block, share,
                      chunk * strips.down + (row - strips.share.row) / plan.kernel->rows};
    }
  }
  return std::nullopt;
}

}  // namespace assay::cpu::gemm
