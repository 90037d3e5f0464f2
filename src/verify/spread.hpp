// How wrong values are spread over a matrix, which hints at the part that made them.
#pragma once

#include <assay/plugin.h>

#include <assay/report.hpp>
#include <optional>

namespace assay {

/// `parts` scalars make an element. Absent if the back end does not say where they are.
std::optional<Spread> spread_of(const assay_outcome& wrong, const assay_matrix& matrix,
                                std::uint64_t parts);

}  // namespace assay
