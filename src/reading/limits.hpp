// What a stored report may hold. docs/limits.md states the same.
#pragma once

#include <assay/report.hpp>

namespace assay {

inline constexpr std::size_t kMaxResults = 500'000;
inline constexpr std::size_t kMaxNameBytes = 1024;

/// How much memory the lists of a file of this size may take. Those of a real report take less than
/// half of that, and a list of empty objects forty times as much.
inline std::size_t list_budget_bytes(std::size_t file_bytes) { return (1 << 20) + 8 * file_bytes; }

/// Throws PlanError.
void require_few_results(std::size_t count);
/// A name is repeated in many rows and series, so its length is limited. Throws PlanError.
void require_short_names(const Report& report);

}  // namespace assay
