// How the memory modules fill the CPUs' channels.
#pragma once

#include <assay/report.hpp>

#include "host/files.hpp"

namespace assay {

/// Absent in a virtual machine, whose modules are made up, and where no source lists all of the
/// memory. The host's CPU, sockets and memory are known.
std::optional<MemoryLayout> read_memory_layout(const Path& root, const Host& host);

}  // namespace assay
