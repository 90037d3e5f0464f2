#pragma once

#include "cli/arguments.hpp"

namespace assay::cli {

bool is_stdout(const std::string& path);
/// Standard output, a pipe or a device: what is written there cannot be replaced.
bool is_stream(const std::string& path);

/// Throws PlanError if an output would replace an input or another output, under any of its names.
void refuse_clashes(const Invocation& invocation);

}  // namespace assay::cli
