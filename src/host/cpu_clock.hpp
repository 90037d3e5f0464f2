// The clocks that the CPU is made for, and the limit that the system sets.
#pragma once

#include <assay/report.hpp>

#include "host/files.hpp"

namespace assay {

/// Of the `allowed` CPUs, which must not be empty. The host's model and kinds of core are known.
void describe_clock(const Path& root, const CpuList& allowed, Host& host);

}  // namespace assay
