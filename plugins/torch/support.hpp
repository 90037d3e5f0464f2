// Which work PyTorch supports without changing the arithmetic, and how it wants the operands.
#pragma once

#include <assay/plugin.h>

#include <cstdint>
#include <string>
#include <utility>

namespace assay::pytorch {

/// Major and minor.
using Version = std::pair<int, int>;

/// The first that sums 16-bit types in fp32 on every device, and can size mps and xpu.
constexpr Version kRecent = {2, 5};

/// A device, as PyTorch sees it.
struct Target {
  std::string backend = "cpu";
  std::uint32_t index = 0;
  Version version = kRecent;
  std::string architecture{};  // such as "sm_90" or "gfx942"

  /// Whether PyTorch reaches it through torch.cuda.
  [[nodiscard]] bool is_cuda_or_hip() const { return backend == "cuda" || backend == "hip"; }
};

/// The calls that do the work, by their names in PyTorch. Throws ASSAY_UNSUPPORTED, with the
/// reason, where there are none.
const char* calls_for(const assay_work& work, const Target& target);

/// Throws as `calls_for` does.
assay_layout layout_for(const assay_work& work, const Target& target);

}  // namespace assay::pytorch
