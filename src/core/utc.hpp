// Dates as reports hold them. Times are in seconds since 1970.
#pragma once

#include <optional>
#include <string>

namespace assay {

inline constexpr double kSecondsPerDay = 86400;

double utc_now_seconds();
/// Such as "2026-01-31T09:30:00Z".
std::string utc_text(double seconds);
/// A time without a zone is read as UTC. Absent if the text is no time.
std::optional<double> utc_seconds(const std::string& text);
/// "2026-01-31".
std::string date_of(const std::string& time);
/// "40 s", "12 min", "30 h", "200 d".
std::string format_age(double seconds);

}  // namespace assay
