// Pairs the results of two reports, and says which rates really changed.
#pragma once

#include <assay/report.hpp>
#include <vector>

namespace assay {

/// For each new result, the old one or null.
std::vector<const Result*> partners_of(const Report& older, const Report& newer);

std::vector<Change> changes_of(const Report& older, const Report& newer,
                               const std::vector<const Result*>& partners, double tolerance);

}  // namespace assay
