// A product's whole measurement, from the choice of engine to its roofline.
#pragma once

#include "measure/gemm_problem.hpp"

namespace assay {

/// Puts the shape into the result's parameters, and the batch and the transposes if it has any.
void name_product(Result& result, const GemmSpec& spec);

/// Times and verifies the product, and accepts the result. The engine "auto" is the fastest one.
void measure_gemm(CheckContext& context, GemmSpec spec, Result& result);
/// The case that does so for a blank result.
Case gemm_case(const CheckContext& context, const GemmSpec& spec, const Result& result);

}  // namespace assay
