#pragma once

#include "diagnose/rule.hpp"
#include "measure/context.hpp"

namespace assay {

Cases cases_of(CheckContext& context, const BurnTask& asked);

/// A lasting fall in the rate, and time in which the burn was suspended.
void burn_rules(const Subject& subject, Notes& notes);

}  // namespace assay
