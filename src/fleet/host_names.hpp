#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace assay {

inline constexpr std::size_t kMaxListedHosts = 100'000;

/// The names in one of Slurm's host lists, such as "n[01-04,7],rack[1-2]gpu[1-8]". Commas or white
/// space separate its items. Throws PlanError.
std::vector<std::string> expand_host_list(std::string_view text);

}  // namespace assay
