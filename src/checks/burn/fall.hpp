// Finding a lasting fall in a burn's rate.
#pragma once

#include <assay/report.hpp>
#include <optional>
#include <span>

namespace assay {

/// The stretch that loses the most work while it stays under `share` of the earlier rate. Both it
/// and the time before it must last a minute. In a burn that `has_ended`, a quarter of its length
/// is enough, if that is at least 2.5 s.
std::optional<Fall> lasting_fall(std::span<const Interval> points, double share, bool has_ended);

}  // namespace assay
