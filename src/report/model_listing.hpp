// The tables of `assay model`.
#pragma once

#include <assay/report.hpp>
#include <string>
#include <vector>

#include "report/listings.hpp"

namespace assay {

// These give none if the report has no model.
/// The model, its fit and its rates.
std::vector<Listing> model_listings(const Report& report);
/// For each phase, its results with their shares of the time.
std::vector<Listing> phase_listings(const Report& report);

/// Three digits, or a whole number.
std::string format_tokens(double rate);
/// The device's id, after its host and rank where the report has several.
std::string place_of(const Report& report, const ModelDevice& device);

}  // namespace assay
