#include "model/cpu_specification.hpp"

#include <algorithm>
#include <initializer_list>

#include "core/text.hpp"

namespace assay {
namespace {

bool model_has(const Host& host, std::initializer_list<const char*> words) {
  const std::string model = lower(host.cpu_model.value_or(""));
  return std::any_of(words.begin(), words.end(),
                     [&](const char* word) { return model.find(word) != std::string::npos; });
}

/// The cheaper Xeons have one AVX-512 unit. A name that does not tell counts as one of them.
bool may_have_one_unit(const Host& host, const CpuCore& core) {
  switch (core.second_unit) {
    case SecondUnit::kFromGold6: return !model_has(host, {"platinum", "gold 6"});
    case SecondUnit::kFromSilver: return !model_has(host, {"platinum", "gold", "silver", "max"});
    case SecondUnit::kInEpyc: return !model_has(host, {"epyc"});
    default: return false;
  }
}

}  // namespace

ComputeSpecification compute_specification(const Host& host,
                                           const std::vector<std::string>& instruction_sets) {
  const CpuGeneration* generation = generation_named(host.cpu_generation.value_or(""));
  if (generation == nullptr || generation->core.fp64_per_cycle == 0) return {};
  const CpuCore& core = generation->core;
  ComputeSpecification found{0, core.least_clock_share};
  // A laptop's maker may choose a lower power limit than the base clock assumes.
  if (memory_specification(host).channels == 0 && !contains(instruction_sets, "neon"))
    found.least_clock_share = std::min(found.least_clock_share, 0.6);
  const bool one_unit = may_have_one_unit(host, core);
  // A Xeon Bronze 3106 has a base clock of 1.7 GHz, and of 0.8 GHz with AVX-512.
  if (one_unit && core.second_unit == SecondUnit::kFromGold6) found.least_clock_share = 0.45;
  if (contains(instruction_sets, "avx512") || contains(instruction_sets, "neon")) {
    found.fp64_per_cycle = core.fp64_per_cycle / (one_unit ? 2 : 1);
  } else if (contains(instruction_sets, "avx2")) {
    found.fp64_per_cycle = std::min(core.fp64_per_cycle, 16.0);
  }
  return found;
}

MemorySpecification memory_specification(const Host& host) {
  const CpuGeneration* generation = generation_named(host.cpu_generation.value_or(""));
  // A generation's CPUs for workstations and desktops have fewer channels.
  if (generation == nullptr ||
      !model_has(host, {"epyc 7", "epyc 8", "epyc 9", "platinum", "gold", "silver", "bronze",
                        "e5-2", "e5-4", "xeon(r) 65", "xeon(r) 67", "xeon(r) 69"}))
    return {};
  MemorySpecification memory = generation->memory;
  if (model_has(host, {"epyc 8"})) memory.channels = 6;
  if (model_has(host, {"xeon(r) 69"})) memory.channels = 12;
  if (model_has(host, {"e5-24"})) memory.channels = 3;
  // The cheaper models support far less than their generation does.
  if (model_has(host, {"silver", "bronze", "e5-"})) memory.highest_speed = 0;
  return memory;
}

bool has_foreign_topology(const Host& host) {
  return host.environment.contains("HWLOC_XMLFILE") ||
         host.environment.contains("HWLOC_SYNTHETIC") || host.environment.contains("HWLOC_FSROOT");
}

}  // namespace assay
