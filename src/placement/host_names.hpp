// Gives the machines of one job different names.
#pragma once

#include <assay/report.hpp>
#include <string>
#include <vector>

namespace assay {

/// The name of each report's host. Two reports get the same name only if they had the same name
/// and are from the same machine.
std::vector<std::string> distinct_host_names(const std::vector<const Report*>& reports);

}  // namespace assay
