// Naming the library behind an engine, and the findings about one that does not work.
#pragma once

#include <assay/report.hpp>
#include <optional>
#include <string>
#include <vector>

namespace assay {

/// Such as "OpenBLAS 0.3.21".
std::string library_name(const Host& host, const std::string& engine);

/// The settings that force that library's choice of kernel on the CPU, as NAME=value.
std::vector<std::string> forcing_variables(const Host& host, const std::string& engine);
std::string unset_command(const std::vector<std::string>& settings);

/// Absent unless the problem is a library's. Its subject is then the engine.
std::optional<Finding> library_finding(const Report& report, const Problem& problem);

}  // namespace assay
