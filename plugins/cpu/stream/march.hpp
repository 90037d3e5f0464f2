// Writing and verifying a memory test's patterns at the speed of memory, on a whole team.
#pragma once

#include <vector>

#include "../isa.hpp"
#include "../team.hpp"

namespace assay::cpu::stream {

/// Whether the two functions below take this matrix and pattern.
bool is_march(const assay_matrix& matrix, const assay_pattern& pattern);

void march_write(const Team& team, const std::vector<Isa>& isas, const assay_matrix& matrix,
                 const assay_pattern& pattern);
/// ASSAY_RULE_PATTERN.
assay_outcome march_verify(const Team& team, const std::vector<Isa>& isas,
                           const assay_audit& audit);

}  // namespace assay::cpu::stream
