#pragma once

#include <map>
#include <string>
#include <vector>

#include "measure/gemm_problem.hpp"

namespace assay {

/// A library under this share of `native` is slow, if no side of the product is shorter than that.
constexpr double kSlowLibrary = 2.0 / 3;
constexpr std::uint64_t kComparedExtent = 1024;

std::vector<std::string> allowed_engines(const CheckContext& context);

/// Those among `engines` that support the work. If none does, throws their reasons.
std::vector<std::string> supporting_engines(CheckContext& context, GemmSpec spec,
                                            const std::vector<std::string>& engines);

struct EngineChoice {
  std::string engine;
  double rate;  // in its trial
};

/// Tries the engines on a small version of the work, and returns the fastest. Their rates and
/// kernels go into the result's metrics. If an engine gives a wrong result, this throws WrongResult
/// and the result names that engine.
EngineChoice autotune(CheckContext& context, GemmSpec spec, const std::vector<std::string>& engines,
                      Result& result);

/// Repeats the trial of a BLAS that `autotune` found slow. Call it well after that, so that one
/// disturbance does not last through both.
void confirm_slow_blas(CheckContext& context, GemmSpec spec, std::size_t engines, Result& result);

}  // namespace assay
