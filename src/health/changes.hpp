// Joins the readings from before and after a run.
#pragma once

#include <assay/report.hpp>

namespace assay::health {

/// `later` has only the kernel's newer messages. Unless it is `whole`, a part that it lacks may
/// just not have been read.
void add_later_reading(Health& health, const Health& later, bool whole);

/// Lists each source and each reason once.
void remove_repeats(Health& health);

}  // namespace assay::health
