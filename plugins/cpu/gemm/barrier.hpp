// Lets some of a team's threads wait for each other.
#pragma once

#include <atomic>
#include <cstdint>
#include <thread>

namespace assay::cpu::gemm {

class Barrier {
 public:
  void wait_for(int threads) {
    const unsigned round = round_.load(std::memory_order_relaxed);
    if (arrived_.fetch_add(1, std::memory_order_acq_rel) == threads - 1) {
      arrived_.store(0, std::memory_order_relaxed);
      round_.store(round + 1, std::memory_order_release);
      return;
    }
    // Waits are short, unless the missing thread is waiting for this CPU.
    constexpr std::uint64_t kSpins = 200;
    for (std::uint64_t spins = 0; round_.load(std::memory_order_acquire) == round; ++spins) {
      if (spins >= kSpins) std::this_thread::yield();
#if defined(__x86_64__)
      __builtin_ia32_pause();
#endif
    }
  }

 private:
  alignas(128) std::atomic<int> arrived_ = 0;
  std::atomic<unsigned> round_ = 0;
};

}  // namespace assay::cpu::gemm
