// What a host's CPU should do by its design. A figure that is not known is 0.
#pragma once

#include <assay/report.hpp>
#include <string>
#include <vector>

#include "model/cpu_generations.hpp"

namespace assay {

struct ComputeSpecification {
  double fp64_per_cycle = 0;     // of one core
  double least_clock_share = 0;  // of the base clock: the least that a healthy CPU keeps under load
};

/// With the best of these instruction sets. For a hybrid CPU, it is that of the weakest core.
ComputeSpecification compute_specification(const Host& host,
                                           const std::vector<std::string>& instruction_sets);

/// Known only for the CPUs of servers.
MemorySpecification memory_specification(const Host& host);

/// Whether a variable made hwloc describe what may be another machine.
bool has_foreign_topology(const Host& host);

}  // namespace assay
