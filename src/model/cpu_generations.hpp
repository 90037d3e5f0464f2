// The generations of CPUs that assay knows.
#pragma once

#include <string_view>

namespace assay {

/// What CPUID gives. On Arm, `vendor` is the implementer, such as "0x41", and `model` is the part.
struct CpuSignature {
  std::string_view vendor;
  unsigned family = 0, model = 0, stepping = 0;
};

/// Which models have AVX-512 at its full width. The others have half.
enum class SecondUnit { kInAll, kFromGold6, kFromSilver, kInEpyc };

/// For a hybrid CPU, the weakest core.
struct CpuCore {
  double fp64_per_cycle = 0;  // with its widest FMA; 0 without one
  /// Of the base clock. Makers guarantee a lower clock for wide instructions.
  double least_clock_share = 0.75;
  SecondUnit second_unit = SecondUnit::kInAll;
};

/// Of one socket of a server, in transfers a second. 0 where it is not known.
struct MemorySpecification {
  unsigned channels = 0;
  double least_speed = 0;  // of the cheapest model, with every slot filled
  double highest_speed = 0;
};

struct CpuGeneration {
  std::string_view name;
  CpuCore core{};
  MemorySpecification memory{};
};

/// Null if it is not known.
const CpuGeneration* generation_of(const CpuSignature& cpu);
const CpuGeneration* generation_named(std::string_view name);

}  // namespace assay
