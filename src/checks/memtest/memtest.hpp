#pragma once

#include "diagnose/rule.hpp"
#include "measure/context.hpp"

namespace assay::checks::memtest {

Cases cases_of(CheckContext& context, const MemtestTask& task);
/// The size and the passes that suit the device at a level of `assay check`.
MemtestTask task_at(CheckContext& context, Level level);

/// How much was tested, in words; empty if nothing was.
std::string coverage_text(const Result& result);
void partly_tested(const Subject& subject, Notes& notes);

}  // namespace assay::checks::memtest
