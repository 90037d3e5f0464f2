// A product's ceiling: the lower of its compute limit and its memory limit.
#pragma once

#include "measure/gemm_problem.hpp"

namespace assay {

/// Call it after `sample`, which leaves the compute limit in the result's ceiling. This names the
/// cache that holds the operands, measures how fast the device reads a working set of their size,
/// and lowers the ceiling if that is the tighter limit. The operands keep their contents.
void apply_roofline(CheckContext& context, const GemmProblem& problem, Result& result);

}  // namespace assay
