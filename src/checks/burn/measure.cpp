#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <deque>
#include <limits>

#include "checks/burn/burn.hpp"
#include "checks/burn/loop.hpp"
#include "core/sizes.hpp"
#include "measure/engines.hpp"
#include "measure/sizing.hpp"
#include "model/metrics.hpp"
#include "model/names.hpp"

namespace assay {
namespace {

constexpr std::uint64_t kGpuSize = 40960;
/// A slower device gets a smaller default size, so that it reports and stops promptly.
constexpr double kLongestDefaultSeconds = 60;

std::uint64_t asked_size(const CheckContext& context, const BurnTask& task) {
  return task.n.value_or(context.info().gpu ? kGpuSize : busy_size(context));
}

void name_size(Result& result, std::uint64_t n) {
  for (const char* extent : {"m", "n", "k"}) result.params[extent] = n;
}

/// The memory for all data types together.
std::uint64_t budget_bytes(const BurnTask& task, const FreeMemory& room) {
  if (task.memory_bytes) {
    require_memory({*task.memory_bytes}, room, [] { return "; lower --memory"; });
    return *task.memory_bytes;
  }
  return static_cast<std::uint64_t>(static_cast<double>(room.device_bytes) *
                                    task.memory_share.value_or(0.9));
}

/// Sets the engine and the shape, and returns the rate to expect.
double choose(CheckContext& context, const BurnTask& task, GemmSpec& spec, FreeMemory room,
              Result& result) {
  const std::vector<std::string> engines =
      supporting_engines(context, spec, allowed_engines(context));
  result.engine = spec.engine = engines[0];
  const std::uint64_t free_bytes = free_memory_of(context).device_bytes;
  const std::uint64_t spare_bytes = free_bytes - std::min(free_bytes, room.device_bytes);
  const auto footprint_at = [&](std::uint64_t n) {
    GemmSpec sized = spec;
    sized.shape = cube(n);
    const GemmStorage storage = storage_of(context, sized);
    Footprint footprint = Ring::least_footprint(storage);
    // --memory is for matrices; an engine's scratch may come from what it leaves free.
    footprint.device_bytes -= std::min(storage.scratch_bytes, spare_bytes);
    return footprint;
  };
  std::uint64_t n = spec.shape.m;
  const auto require_fit = [&] {
    require_memory(footprint_at(n), room, [&] {
      return fmt::format("{}; the largest --n that fits is {}",
                         task.memory_bytes || task.memory_share ? " under --memory" : "",
                         largest_fitting(n, room, footprint_at));
    });
  };
  if (task.n) require_fit();
  const EngineChoice choice = autotune(context, spec, engines, result);
  result.engine = spec.engine = choice.engine;
  if (!task.n) {
    while (n > 4096 && operations(spec.dtype, cube(n)) > kLongestDefaultSeconds * choice.rate)
      n /= 2;
    // Many iterations make a pulse, so that all devices stop at nearly the same moment.
    constexpr double kIterationsInPeriod = 40;
    while (task.pulse_seconds && n > (context.info().gpu ? 2048 : 128) &&
           operations(spec.dtype, cube(n)) * kIterationsInPeriod >
               *task.pulse_seconds * choice.rate)
      n = std::bit_floor(n - 1);
    const std::uint64_t largest = largest_fitting(n, room, footprint_at);
    const std::uint64_t step = largest >= 2048 ? 1024 : 64;
    n = std::max(step, largest / step * step);
  }
  require_fit();
  spec.shape = cube(n);
  name_size(result, n);
  return choice.rate;
}

void measure(CheckContext& context, const BurnTask& task, Results& results) {
  FreeMemory room = free_memory_of(context);
  room.device_bytes = budget_bytes(task, room) / results.size();
  const bool spreads = task.memory_bytes || task.memory_share;
  std::deque<BurnWorkload> workloads;
  std::vector<BurnWorkload*> ready;
  for (std::size_t i = 0; i < results.size(); ++i) {
    attempt({&results[i]}, [&] {
      GemmSpec spec{task.dtypes[i], cube(asked_size(context, task)), "", {}, true};
      const double rate = choose(context, task, spec, room, results[i]);
      ready.push_back(&workloads.emplace_back(context, spec, rate, spreads ? room.device_bytes : 0,
                                              interval_seconds(task), results[i]));
    });
  }
  if (ready.empty()) return;
  // A later device error must not overwrite the result of a type that never started.
  std::vector<Result*> burning(ready.size());
  std::transform(ready.begin(), ready.end(), burning.begin(),
                 [](BurnWorkload* each) { return &each->result(); });
  attempt(burning, [&] { burn(context, task, ready, results); });
}

}  // namespace

Cases cases_of(CheckContext& context, const BurnTask& asked) {
  BurnTask task = asked;
  if (task.dtypes.empty()) task.dtypes = {context.info().gpu ? Dtype::kFp16 : Dtype::kFp32};
  Results results;
  for (const Dtype dtype : task.dtypes) {
    Result& result =
        results.emplace_back(blank_result(context, "burn", {{"dtype", name_of(dtype)}}));
    name_size(result, asked_size(context, task));
    if (task.duration_seconds) result.params["duration_seconds"] = *task.duration_seconds;
    if (task.pulse_seconds) result.params["pulse_seconds"] = *task.pulse_seconds;
    if (task.memory_bytes) result.params["memory"] = std::to_string(*task.memory_bytes);
    if (task.memory_share) result.params["memory"] = fmt::format("{:g}%", 100 * *task.memory_share);
  }
  return {{results, task.duration_seconds.value_or(0),
           [task](CheckContext& on, Results& filled) { measure(on, task, filled); }}};
}

}  // namespace assay
