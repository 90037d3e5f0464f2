// `fleet`, `compare` and `history` in a terminal of 80 columns.
#pragma once

#include <assay/report.hpp>
#include <string>

namespace assay {

std::string fleet_text(const Fleet& fleet, bool color);
std::string comparison_text(const Comparison& comparison, bool color);
std::string side_by_side_text(const SideBySide& side, bool color);
std::string history_text(const History& history, bool color);

}  // namespace assay
