#include "measure/sizing.hpp"

#include <algorithm>
#include <bit>

#include "core/sizes.hpp"
#include "measure/footprint.hpp"
#include "model/result.hpp"

namespace assay {
namespace {

std::vector<Cache> caches_of(const CheckContext& context) {
  if (!context.info().gpu) return context.host.caches;
  if (!context.info().cache_bytes) return {};
  return {{2, *context.info().cache_bytes, 1}};
}

}  // namespace

std::uint64_t busy_size(const CheckContext& context) {
  if (context.is_cpu()) return context.threads <= 8 ? 2048 : context.threads <= 64 ? 4096 : 8192;
  if (!context.info().gpu) return 512;
  return context.device.target().has(ASSAY_DEVICE_HOST_MEMORY) ? 4096 : 8192;
}

std::uint64_t last_cache_bytes(const CheckContext& context) {
  const std::vector<Cache> caches = caches_of(context);
  return caches.empty() ? 0 : caches.back().bytes * std::min(caches.back().count, context.threads);
}

std::uint64_t one_cache_bytes(const CheckContext& context) {
  const std::vector<Cache> caches = caches_of(context);
  return caches.empty() ? 0 : caches.back().bytes;
}

std::uint64_t uncached_bytes(CheckContext& context, std::uint64_t operands) {
  const FreeMemory room = free_memory_of(context);
  const std::uint64_t wanted =
      std::max(kGiB, std::bit_ceil((context.info().gpu ? 8 : 4) * last_cache_bytes(context)));
  const std::uint64_t most = std::min(room.device_bytes / operands, room.buffer_bytes) / 8 * 7;
  return std::max(kMiB, std::min(wanted, std::bit_floor(most)));
}

std::string level_of(const std::vector<Cache>& caches, std::uint32_t threads, std::uint64_t bytes) {
  for (const Cache& cache : caches) {
    const std::uint64_t capacity = cache.bytes * std::min(cache.count, threads);
    std::string name = "L" + std::to_string(cache.level);
    if (bytes <= capacity) return name;
    if (&cache == &caches.back() && bytes <= 2 * capacity) return "partly " + name;
  }
  return "memory";
}

void label_level(const CheckContext& context, Result& result, std::uint64_t working_set_bytes) {
  const std::vector<Cache> caches = caches_of(context);
  if (caches.empty()) return;
  const double threads = number_in(result.params, "threads").value_or(context.threads);
  result.level = level_of(caches, static_cast<std::uint32_t>(threads), working_set_bytes);
  if (result.level != "memory" && result.ceiling &&
      result.ceiling->source != CeilingSource::kMeasured) {
    result.ceiling.reset();
  }
}

}  // namespace assay
