#pragma once

#include "measure/context.hpp"
#include "verify/address_space.hpp"

namespace assay::checks::memtest {

/// Runs passes over the memory until the task is done, the run is stopped, or a word is wrong.
/// `after_pattern` throws WrongResult if memory around the address space has changed.
void run_passes(CheckContext& context, const MemtestTask& task, const AddressSpace& space,
                const std::function<void()>& after_pattern, Results& results);

}  // namespace assay::checks::memtest
