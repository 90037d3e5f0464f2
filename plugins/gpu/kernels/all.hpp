// Every kernel, and the functions that device.cu provides to host code.
#pragma once

#include <cstddef>
#include <type_traits>

#include "data.hpp"
#include "integer_gemm.hpp"
#include "march.hpp"
#include "occupy.hpp"
#include "permute.hpp"
#include "sweep.hpp"

namespace assay::gpu {

template <class... Kernel>
struct KernelList {
  static constexpr std::size_t kCount = sizeof...(Kernel);

  template <class Wanted>
  static constexpr std::size_t index_of() {
    static_assert((std::is_same_v<Wanted, Kernel> || ...), "add the kernel to Kernels");
    constexpr bool kMatches[] = {std::is_same_v<Wanted, Kernel>...};
    std::size_t index = 0;
    while (!kMatches[index]) ++index;
    return index;
  }
};

using Kernels =
    KernelList<Generate, Project, ProjectReal, Audit, Compare, Fold<std::uint32_t>, Fold<double>,
               Fold<assay_outcome>, Sweep<Fill>, Sweep<Copy>, Sweep<Read>, Sweep<Triad>,
               Sweep<MultiplyAdd>, Sweep<Sum>, Sweep<Fused>, Sweep<Reduce>, Chase, Gather,
               Transpose, IntegerGemm<Int32Arithmetic, false>, IntegerGemm<Int32Arithmetic, true>,
               IntegerGemm<Int16Arithmetic, false>, IntegerGemm<Int16Arithmetic, true>,
               IntegerGemm<BoolArithmetic, false>, IntegerGemm<BoolArithmetic, true>, WritePattern,
               VerifyPattern, Occupy>;

/// The address that identifies a kernel of the list to the runtime.
const void* kernel_address(std::size_t index);

/// The architectures that the kernels were compiled for: "750,800" or "gfx908+gfx90a".
const char* built_architectures();

}  // namespace assay::gpu
