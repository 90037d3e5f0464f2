// Each part's health as a row of a table.
#pragma once

#include <assay/report.hpp>

#include "report/listings.hpp"

namespace assay {

/// The worst finding on the part, or `pass`; absent if nothing was read of it.
std::optional<Verdict> verdict_on(const Report& report, const Host& host, const PartHealth& part);

Listing health_listing(const Report& report);
/// Such as "3 health sources read, 1 not read"; empty if no host's health was read.
std::string health_coverage(const Report& report);

}  // namespace assay
