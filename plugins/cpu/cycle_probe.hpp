// The cores' real clock under load, and the work that they do in a cycle. It needs no sensor, so it
// works in a virtual machine too.
#pragma once

#include <assay/plugin.h>

#include <vector>

#include "isa.hpp"
#include "team.hpp"

namespace assay::cpu {

/// Sets the ceiling's figures for the cores in about `seconds`, or leaves them if the system's
/// timer is too slow. The load is the type's best instruction, on registers alone.
void probe_cycles(const Team& team, const std::vector<Isa>& isas, assay_dtype dtype, double seconds,
                  assay_ceiling& ceiling);

}  // namespace assay::cpu
