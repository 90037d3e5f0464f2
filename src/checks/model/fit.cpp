#include "checks/model/fit.hpp"

#include "model/dtype.hpp"

namespace assay::checks::model {
namespace {

std::uint64_t weight_bytes(const Setup& setup) {
  return parameters_of(setup.shard()) * info_of(setup.dtype).element_bytes;
}

std::uint64_t cache_bytes(const Setup& setup) {
  return setup.batch * cache_elements(setup.shard(), setup.context) *
         info_of(setup.dtype).element_bytes;
}

/// It stops at the model's own limit, unless the user has already gone past that.
std::uint64_t largest_context(Setup setup, std::uint64_t free_bytes) {
  const std::uint64_t limit = setup.config.decoder.max_context.value_or(kMaxTokens);
  std::uint64_t most = kMaxTokens / setup.batch;
  if (setup.context <= limit && limit < most) most = limit;
  std::uint64_t least = 0;
  while (least < most) {
    setup.context = most - (most - least) / 2;
    if (needed_bytes(setup) <= free_bytes) {
      least = setup.context;
    } else {
      most = setup.context - 1;
    }
  }
  return least;
}

std::optional<std::uint64_t> least_devices(Setup setup, std::uint64_t free_bytes) {
  for (const std::uint64_t devices : splits_of(setup.config.decoder)) {
    setup.tensor_parallel = devices;
    if (needed_bytes(setup) <= free_bytes) return devices;
  }
  return std::nullopt;
}

}  // namespace

std::uint64_t needed_bytes(const Setup& setup) { return weight_bytes(setup) + cache_bytes(setup); }

ModelDevice fit_of(const Setup& setup, std::uint64_t free_bytes) {
  return {.dtype = setup.dtype,
          .fits = needed_bytes(setup) <= free_bytes,
          .weight_bytes = weight_bytes(setup),
          .cache_bytes = cache_bytes(setup),
          .free_bytes = free_bytes,
          .largest_context = largest_context(setup, free_bytes),
          .least_tensor_parallel = least_devices(setup, free_bytes)};
}

}  // namespace assay::checks::model
