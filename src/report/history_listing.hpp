// The tables of `assay history`.
#pragma once

#include <assay/report.hpp>
#include <span>
#include <string>
#include <vector>

#include "report/listings.hpp"

namespace assay {

/// With more noise than this between runs, a step of a fifth could go unseen.
inline constexpr double kNoisyHistory = 0.07;

/// Null if the report has none.
const History* history_of(const Report& report);

std::vector<std::string> history_summary(const History& history);

/// The series of each device. Those that fell come first, and then those that changed at all.
std::vector<std::span<const RateSeries>> devices_of(const History& history);
/// Such as "n1 cuda:0: NVIDIA H100, serial 123".
std::string device_heading(const RateSeries& series);
/// The deepest fall that lasts, or else the newest shift. Null if the series has none.
const Shift* main_shift(const RateSeries& series);
/// Such as "step -10%", "decline -8%" or "rise +6%".
Cell shift_cell(const Shift& shift);
/// The main shift, "steady", "noisy" or "not judged".
Cell trend_of_series(const RateSeries& series);

Listing host_records_listing(const History& history);
Listing shifts_listing(const History& history);
Listing faults_listing(const History& history);
Listing series_listing(const History& history);

}  // namespace assay
