#pragma once

#include "cli/arguments.hpp"

namespace assay::cli {

/// Whether the command line has a program for `placement` to run.
bool watches_program(const Invocation& invocation);

/// Runs it, and prints the report to standard error. Returns the program's exit code, or ends this
/// process with the signal that ended the program.
int run_watched(Invocation invocation);

}  // namespace assay::cli
