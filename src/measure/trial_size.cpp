#include "measure/trial_size.hpp"

#include <algorithm>

#include "core/sizes.hpp"
#include "measure/sizing.hpp"
#include "model/dtype.hpp"

namespace assay {
namespace {

/// Halves the batch, and then the longest side, while the work stays well beyond the caches.
GemmSpec shrunk_beyond_caches(const CheckContext& context, GemmSpec spec) {
  const auto least_bytes = static_cast<double>(std::max(3 * last_cache_bytes(context), 32 * kMiB));
  while (true) {
    GemmSpec half = spec;
    auto& [m, n, k] = half.shape;
    // An engine may share a batch among its threads, or each product.
    std::uint64_t& longest = n >= m && n >= k ? n : m >= k ? m : k;
    const bool many = half.batch >= 4 * std::uint64_t{context.threads};
    (many ? half.batch : longest) /= 2;
    if (longest == 0 || working_set_bytes(half) < least_bytes) return spec;
    spec = half;
  }
}

}  // namespace

GemmSpec trial_version(const CheckContext& context, GemmSpec spec, std::size_t engines) {
  // Large enough to tell engines apart. A single engine is only tried to estimate its rate.
  const std::uint64_t size = context.info().gpu ? 4096 : engines > 1 ? 1024 : 256;
  spec.contraction.reset();
  auto& [m, n, k] = spec.shape;
  if (engines > 1 && std::min({m, n, k}) <= size / 8) return shrunk_beyond_caches(context, spec);
  for (std::uint64_t* extent : {&m, &n, &k}) *extent = std::min(*extent, size);
  spec.batch =
      std::min(spec.batch, std::clamp<std::uint64_t>(size * size * size / (m * n * k), 2, 256));
  return spec;
}

}  // namespace assay
