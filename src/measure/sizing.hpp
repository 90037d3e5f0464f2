// Sizes that suit a device, and the cache that holds a size.
#pragma once

#include "measure/context.hpp"

namespace assay {

/// A GEMM size that keeps the device busy for a fraction of a second. It depends only on the
/// device, so that identical devices run the same test.
std::uint64_t busy_size(const CheckContext& context);
/// All the last-level caches that the device's work can use; 0 if they are not known.
std::uint64_t last_cache_bytes(const CheckContext& context);
/// The last-level cache that one thread can use.
std::uint64_t one_cache_bytes(const CheckContext& context);
/// A size in bytes much larger than all caches, limited so that `operands` of that size fit.
std::uint64_t uncached_bytes(CheckContext& context, std::uint64_t operands);

/// "L1", "L2" or "L3" for a working set that those caches of the threads hold, "partly L3" for
/// one up to twice the last cache, else "memory".
std::string level_of(const std::vector<Cache>& caches, std::uint32_t threads, std::uint64_t bytes);
/// Labels a streaming result, where the device's caches are known. A ceiling that was computed for
/// memory says nothing about a cache, and is dropped.
void label_level(const CheckContext& context, Result& result, std::uint64_t working_set_bytes);

}  // namespace assay
