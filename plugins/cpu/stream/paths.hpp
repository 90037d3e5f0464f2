// The instruction paths that the streaming loops are built for.
#pragma once

#include <algorithm>
#include <vector>

#include "../isa.hpp"
#include "kernels.hpp"

namespace assay::cpu::stream {

struct InstructionPath {
  Isa isa;
  KernelTable kernels;
  MarchTable marches;
};

inline InstructionPath widest_path(const std::vector<Isa>& isas) {
  [[maybe_unused]] const auto allowed = [&](Isa isa) {
    return std::count(isas.begin(), isas.end(), isa) != 0;
  };
#if defined(__x86_64__)
  if (allowed(Isa::kAvx512)) return {Isa::kAvx512, avx512_kernel, avx512_march};
  if (allowed(Isa::kAvx2)) return {Isa::kAvx2, avx2_kernel, avx2_march};
#elif defined(__aarch64__)
  if (allowed(Isa::kNeon)) return {Isa::kNeon, neon_kernel, neon_march};
#endif
  return {Isa::kBaseline, baseline_kernel, baseline_march};
}

}  // namespace assay::cpu::stream
