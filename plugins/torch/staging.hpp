// `generate`, `project` and `audit` for matrices in Python's process or on its GPU: the SDK's code
// runs on copies of one block at a time. So PyTorch has no part in judging its own answers.
#pragma once

#include <assay/plugin.h>

#include <cstdint>

namespace assay::pytorch {

struct Staging {
  std::uint64_t block_bytes;
  std::uint32_t threads;
};

void generate_staged(const assay_matrix& matrix, const assay_pattern& pattern, Staging staging);

/// Returns how many scalars are not whole numbers.
std::uint64_t project_staged(const assay_matrix& matrix, const std::uint64_t* weights,
                             std::uint64_t* sums, Staging staging);

assay_outcome audit_staged(const assay_audit& audit, Staging staging);

}  // namespace assay::pytorch
