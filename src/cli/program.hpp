#pragma once

namespace assay::cli {

/// All that the `assay` program does. Returns its exit code.
int run_program(int argc, char** argv);

}  // namespace assay::cli
