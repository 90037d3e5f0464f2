// Each part's health as a row of a table.
#pragma once

#include <assay/report.hpp>

#include "report/listings.hpp"

namespace assay {

struct JudgedPart {
  const Host& host;
  const PartHealth& health;
  std::optional<Verdict> verdict;  // from the worst finding on it; absent if it was not judged
};

std::vector<JudgedPart> judged_parts(const Report& report);

/// Its links, and each counter that is not 0.
std::string state_text(const PartHealth& part);
Listing health_listing(const Report& report);
/// Such as "3 health sources read, 1 not read"; empty if no host's health was read.
std::string health_coverage(const Report& report);

}  // namespace assay
