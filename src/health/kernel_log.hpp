// Reading the kernel's log, from the running kernel or from a file.
#pragma once

#include <assay/report.hpp>

#include "core/sizes.hpp"
#include "host/files.hpp"

namespace assay::health {

inline constexpr std::size_t kLongestLogLine = kMiB;

/// Adds a file's faults; "-" is standard input. `since_seconds` counts back from its last line.
/// Throws PlanError with the cause; the caller adds the file's name.
void read_saved_log(const std::string& path, std::optional<double> since_seconds, Health& health);

/// Adds the faults in ROOT/dev/kmsg from record `first` on, or why it cannot be read. Returns the
/// number of the next record.
std::uint64_t read_kmsg(const Path& root, std::optional<double> since_seconds, std::uint64_t first,
                        Health& health);

}  // namespace assay::health
