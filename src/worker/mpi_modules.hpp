#pragma once

#include <string>

#include "modules/mpi_table.h"

namespace assay {

/// The file in lib/assay/mpi/ that serves a launcher's `module`.
std::string mpi_plugin_for(const std::string& module);
/// The table for a LaunchInfo's `module`. Throws std::runtime_error if it does not load.
const assay_mpi& load_mpi(const std::string& module);

}  // namespace assay
