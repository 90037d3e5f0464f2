// Gives a Kernel the loops for few rows. ../few_rows.hpp describes how they are used.
#pragma once

#include "columns_of_b.hpp"
#include "rows_of_b.hpp"

namespace assay::cpu::gemm {
namespace {

template <class Format, class Instruction>
constexpr FewRowsKernel kFewRows = {
    .cols = FewRowsBase<Format, Instruction>::kCols,
    .run_depth = FewRowsBase<Format, Instruction>::kRunDepth,
    .lane_bytes = sizeof(typename Instruction::Lane),
    .by_rows = {RowsOfB<Format, Instruction>::padded_rows, RowsOfB<Format, Instruction>::add},
    .by_columns = {ColumnsOfB<Format, Instruction>::padded_rows,
                   ColumnsOfB<Format, Instruction>::add},
    .store = FewRowsBase<Format, Instruction>::store_sums};

/// A kernel that also has the loops for few rows.
template <class Format, class Instruction, class OnWholeVectors = Instruction>
constexpr Kernel kernel_with_few_rows(assay_dtype dtype) {
  Kernel kernel = kernel_of<Format, Registers<Instruction>>(dtype);
  kernel.few_rows = &kFewRows<Format, OnWholeVectors>;
  return kernel;
}

}  // namespace
}  // namespace assay::cpu::gemm
