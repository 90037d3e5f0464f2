// How a kernel is written, so that CUDA, HIP and the host can all run it.
//
// A kernel is a plain struct of arguments with a `Shared` type and `run(block, shared)`, which
// describes one block of kThreads threads. A Block offers:
//   index(), count()          which block this is, and of how many
//   each(body)                body(thread) on every thread, then a barrier
//   Private<T>                a T for each thread that lives from one `each` to the next
//   load<S>(p), store<S>(p,v) a Packet of device memory; S hints that it will not be used again
//   add(p, v)                 an atomic addition
//   pause(cycles)             does nothing for so many of the multiprocessor's cycles
// Nothing depends on the width of a warp or wavefront.
#pragma once

#include <assay/sdk/audit.hpp>
#include <cstdint>

#if defined(__CUDACC__) || defined(__HIPCC__)
#define ASSAY_DEVICE __device__ inline __attribute__((always_inline))
#define ASSAY_UNROLL _Pragma("unroll")
#else
#define ASSAY_DEVICE inline
#define ASSAY_UNROLL
#endif

namespace assay::gpu {

constexpr unsigned kThreads = 256;
constexpr unsigned kPacketWords = 4;

/// The widest load or store.
struct alignas(16) Packet {
  std::uint32_t words[kPacketWords];
};

struct Nothing {};

ASSAY_ANYWHERE constexpr std::uint64_t divide_up(std::uint64_t count, std::uint64_t size) {
  return (count + size - 1) / size;
}

/// Shares the items below `count` among all threads of the grid, neighbours to neighbours.
template <class Block, class Body>
ASSAY_DEVICE void for_items(const Block& block, unsigned thread, std::uint64_t count,
                            const Body& body) {
  const std::uint64_t stride = block.count() * kThreads;
  for (std::uint64_t item = block.index() * kThreads + thread; item < count; item += stride) {
    body(item);
  }
}

ASSAY_DEVICE void combine(std::uint32_t& total, std::uint32_t part) { total += part; }
ASSAY_DEVICE void combine(double& total, double part) { total += part; }
ASSAY_DEVICE void combine(assay_outcome& total, const assay_outcome& part) {
  sdk::merge(total, part);
}

/// Combines one part per thread into parts[0], always in the same order.
template <class Block, class Part>
ASSAY_DEVICE void reduce(const Block& block, Part* parts) {
  for (unsigned half = kThreads / 2; half > 0; half /= 2) {
    block.each([&](unsigned thread) {
      if (thread < half) combine(parts[thread], parts[thread + half]);
    });
  }
}

/// Leaves the block's total in its place in `totals`, for a Fold to finish.
template <class Block, class Part>
ASSAY_DEVICE void store_block_total(const Block& block, Part* parts, Part* totals) {
  reduce(block, parts);
  block.each([&](unsigned thread) {
    if (thread == 0) totals[block.index()] = parts[0];
  });
}

ASSAY_DEVICE void deliver(assay_outcome& to, std::uint32_t checksum) { to.checksum = checksum; }
ASSAY_DEVICE void deliver(assay_outcome& to, double sum) { to.sum += sum; }
ASSAY_DEVICE void deliver(assay_outcome& to, const assay_outcome& all) { to = all; }

/// The second step of a reduction, in one block. Atomics would add in a different order each time.
template <class Part>
struct Fold {
  struct Shared {
    Part parts[kThreads];
  };

  const Part* totals;
  std::uint64_t count;
  assay_outcome* outcome;

  template <class Block>
  ASSAY_DEVICE void run(const Block& block, Shared& shared) const {
    block.each([&](unsigned thread) {
      Part part{};
      for (std::uint64_t at = thread; at < count; at += kThreads) combine(part, totals[at]);
      shared.parts[thread] = part;
    });
    reduce(block, shared.parts);
    block.each([&](unsigned thread) {
      if (thread == 0) deliver(*outcome, shared.parts[0]);
    });
  }
};

}  // namespace assay::gpu
