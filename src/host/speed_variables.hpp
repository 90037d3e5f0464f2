// The environment variables that a report records.
#pragma once

#include <assay/report.hpp>
#include <string>
#include <vector>

namespace assay {

/// Those of the NAME=VALUE entries that are known to affect speed, arithmetic, or what is measured.
/// Reports get shared, so each is listed by its whole name: a site's secret can have any prefix.
Texts speed_variables(const std::vector<std::string>& environment);

}  // namespace assay
