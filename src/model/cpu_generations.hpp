// The generations of CPUs that assay knows.
#pragma once

#include <string_view>

namespace assay {

/// What CPUID gives. On Arm, `vendor` is the implementer, such as "0x41", and `model` is the part.
struct CpuSignature {
  std::string_view vendor;
  unsigned family = 0, model = 0, stepping = 0;
};

struct CpuGeneration {
  std::string_view name;
};

/// Null if it is not known.
const CpuGeneration* generation_of(const CpuSignature& cpu);

}  // namespace assay
