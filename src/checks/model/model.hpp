#pragma once

#include "diagnose/rule.hpp"
#include "measure/context.hpp"

namespace assay::checks::model {

Cases cases_of(CheckContext& context, const ModelTask& task);

/// The report's `model`, from the results so far.
Model estimate(const ModelTask& task, const Results& results);

void too_large(const Subject& subject, Notes& notes);

}  // namespace assay::checks::model
