// A CPU's results against its specification.
#pragma once

#include <string>
#include <vector>

#include "diagnose/factors.hpp"
#include "diagnose/rule.hpp"

namespace assay {

/// For descriptors: the measured and specified figures.
std::string specification_note(const Result& result);

/// Such as "the specified peak of 64 cores". The result has a specified rate.
std::string specified_rate_text(const Result& result);

/// Why the cores are under their specified peak: their clock, and their work per cycle.
std::vector<Factor> core_factors(const Subject& subject, const Result& result);

void cores_below_specification(const Subject& subject, Notes& notes);

}  // namespace assay
