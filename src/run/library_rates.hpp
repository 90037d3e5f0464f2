// What a wave's results need before a library can be called slow.
#pragma once

#include <assay/assay.hpp>
#include <functional>
#include <vector>

#include "run/protocol.hpp"

namespace assay {

/// Runs one worker alone, and returns its results.
using Measure = std::function<std::vector<Result>(const Assignment&)>;

/// With `--engine torch`, runs the longest product of each type on the device's own back end too.
/// Its rate becomes a metric of PyTorch's result. Only if it fails is it a result itself.
void add_own_rates(Assignment assignment, const Target& own, const Measure& measure,
                   Report& report);

/// Measures the slow results of the assignment's libraries again, until one stays slow.
void confirm_slow_libraries(Assignment assignment, const Measure& measure, Report& report);

}  // namespace assay
