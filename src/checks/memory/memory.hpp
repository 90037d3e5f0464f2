#pragma once

#include "measure/context.hpp"
#include "model/check.hpp"

namespace assay {

/// With more NUMA nodes, `assay check` measures only some of the pairs.
inline constexpr std::size_t kMostNodesInFullMatrix = 4;

Cases cases_of(CheckContext& context, const MemoryTask& task);
Cases cases_of(CheckContext& context, const NumaTask& task);
/// Whether the plan measures from each NUMA node's CPUs to each node's memory.
bool wants_numa(const Plan& plan, const Host& host);
std::vector<Finding> judge_memory_layout(const Report& report);
/// The rate in each cache, and the NUMA matrix.
std::string memory_details(const ResultList& results, bool color);

}  // namespace assay
