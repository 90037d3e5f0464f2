// The little that can be trusted of a report that cannot be read whole, such as one with a status
// or a schema from a later release.
#pragma once

#include <assay/report.hpp>
#include <optional>
#include <string>

namespace assay {

/// If the file is a report of assay's that failed: its hosts, with a failure for each one to blame.
/// `reason` says why it cannot be read.
std::optional<Report> outline_of_failure(const std::string& path, const std::string& reason);

}  // namespace assay
