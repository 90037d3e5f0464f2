// How much a rate would differ, by chance, in another run on the same machine.
#pragma once

#include <assay/report.hpp>
#include <vector>

namespace assay {

/// The share of their CPUs' time that the result's threads got; 0 if it is not known.
double cpu_share_of(const Result& result);

/// How unsteady one device was during a run, from all of its results. Neighbours come and go over
/// seconds, so a result with steady samples can still be slow for the whole of its second.
double unrest_of(const std::vector<const Result*>& results);

/// The relative standard deviation of the rate between runs. `unrest` is its device's.
double noise_of(const Result& result, double unrest);

}  // namespace assay
