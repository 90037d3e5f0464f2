#include "checks/model/slice.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/sizes.hpp"
#include "measure/sizing.hpp"
#include "model/dtype.hpp"

namespace assay::checks::model {
namespace {

/// Each copy is generated and checked by itself. Products too small to outgrow the caches with so
/// many take almost none of a model's time.
constexpr double kMostCopies = 4096;
/// In operations for each byte.
constexpr double kBusyIntensity = 64;

/// Halves the longest side. The sum keeps its length unless it is by far the longest, since it
/// decides how often the output is written.
Shape halved(Shape shape) {
  auto& [m, n, k] = shape;
  std::uint64_t& longest = k / 8 > std::max(m, n) || m * n == 1 ? k : m > n ? m : n;
  longest = (longest + 1) / 2;
  return shape;
}

}  // namespace

SliceLimits limits_for(const CheckContext& context, std::uint64_t model_bytes,
                       std::uint64_t room_bytes) {
  const bool gpu = context.info().gpu;
  const std::uint64_t cache = last_cache_bytes(context);
  // A GPU can have a cache of 256 MiB that it does not report.
  const std::uint64_t uncached = gpu ? std::max(kGiB, 8 * cache) : std::max(96 * kMiB, 3 * cache);
  // Copies overshoot by less than one product, and checking takes memory too.
  const std::uint64_t affordable = std::max(kMiB, std::bit_floor(room_bytes / 4));
  const std::uint64_t tile = std::clamp(cache / 2 / context.threads, 256 * kKiB, 4 * kMiB);
  const std::uint64_t cycle = std::min({uncached, model_bytes, affordable});
  // Each takes about a tenth of a second.
  const double operations = gpu ? 4e12 : 1.6e10 * context.threads;
  return {
      .operations = operations,
      .bytes = static_cast<double>(std::min(gpu ? 8 * uncached : uncached / 3 * 5, affordable)),
      .cycle_bytes = static_cast<double>(cycle),
      .busy_cycle_bytes = static_cast<double>(std::min(cycle, std::max(cycle / 4, cache / 4 * 9))),
      .tile_bytes = gpu ? 0 : static_cast<double>(tile),
      .threads = context.threads,
      .cached = model_bytes <= cache};
}

GemmSpec slice_of(const Work& work, Dtype dtype, const SliceLimits& limits) {
  const bool tiled = work.tiled && limits.tile_bytes > 0;
  const double most_bytes = tiled ? limits.tile_bytes : limits.bytes;
  Shape shape{work.product.m, work.product.n, work.product.k};
  while (operations(dtype, shape) > limits.operations || operand_bytes(dtype, shape) > most_bytes)
    shape = halved(shape);
  const double work_each = operations(dtype, shape);
  const double bytes_each = operand_bytes(dtype, shape);
  // Compute hides the reading there, so it matters little if a cache keeps some of the copies.
  const double cycle =
      work_each > kBusyIntensity * bytes_each ? limits.busy_cycle_bytes : limits.cycle_bytes;
  double copies = std::min(
      {std::ceil(cycle / bytes_each), std::floor(2 * limits.operations / work_each), kMostCopies});
  if (limits.cached) copies = std::min(copies, std::ceil(work.product.count));
  if (tiled) copies = limits.threads;
  return {.dtype = dtype,
          .shape = shape,
          .transposed_b = work.transposed_b,
          .batch = static_cast<std::uint64_t>(copies)};
}

}  // namespace assay::checks::model
