// Finding the libraries that are far behind assay's own engine.
#pragma once

#include <assay/report.hpp>
#include <string>
#include <vector>

namespace assay {

struct SlowLibrary {
  const Result* result;  // null if the library only had a trial
  const Result* work;    // the result that describes the product
  std::string engine, kernel, own_engine;
  double share;  // of the own engine's rate
};

/// The share of the own engine's rate under which this result is slow. It is 0 for what is no
/// library's product, and for work that is too small to tell.
double slow_share_for(const Device& device, const Result& result);

/// Whether a result of assay's own engine shows that the CPUs were free. If they are not, a library
/// waits for its last thread, which can take many times as long as a small product.
bool is_fair_reference(const Result& own);

/// Among one device's results. A library and assay's own engine may have met in autotuning, as two
/// results, or in a result that has the own engine's rate as a metric.
std::vector<SlowLibrary> slow_libraries(const Device& device,
                                        const std::vector<const Result*>& results);

}  // namespace assay
