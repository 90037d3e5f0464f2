// The rate that no GEMM can pass: a kernel's own instruction, on registers alone.
#pragma once

#include <vector>

#include "../team.hpp"
#include "catalog.hpp"

namespace assay::cpu::gemm {

/// Runs each kernel's loop on all threads at once, for about `seconds` in all, and gives the
/// highest rate.
assay_ceiling measure_ceiling(const Team& team, const std::vector<Choice>& choices, double seconds);

/// What each thread gives to one kernel's ceiling.
std::vector<double> measure_threads(const Team& team, const Kernel& kernel, double seconds);

/// The same from the rates of each thread's short slices of time, of which there are some.
std::vector<double> thread_rates(const Seating& seating, std::vector<std::vector<double>> slices);

}  // namespace assay::cpu::gemm
