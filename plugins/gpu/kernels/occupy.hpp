// A kernel that only takes up room on the multiprocessors that it lands on.
#pragma once

#include <cstdint>

#include "block.hpp"

namespace assay::gpu {

struct Occupy {
  /// So much that a block of a GEMM has no room beside it.
  struct Shared {
    std::uint32_t words[10 << 10];
  };

  std::uint32_t cycles;

  template <class Block>
  ASSAY_DEVICE void run(const Block& block, Shared& shared) const {
    block.each([&](unsigned thread) {
      // Volatile, or the compiler would leave the memory out.
      static_cast<volatile std::uint32_t*>(shared.words)[thread] = cycles;
      Block::pause(cycles);
    });
  }
};

}  // namespace assay::gpu
