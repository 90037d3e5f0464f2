// How much memory is tested, and its allocation.
#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "checks/memtest/memtest.hpp"
#include "checks/memtest/patterns.hpp"
#include "checks/memtest/tester.hpp"
#include "core/format.hpp"
#include "core/sizes.hpp"
#include "measure/footprint.hpp"
#include "measure/sizing.hpp"
#include "model/result.hpp"

namespace assay::checks::memtest {
namespace {

constexpr std::uint64_t kPageBytes = 4096;

bool has_own_memory(const CheckContext& context) {
  return !context.device.target().has(ASSAY_DEVICE_HOST_MEMORY);
}

/// The host's memory is also needed by whatever else runs there.
double default_share(const CheckContext& context) { return has_own_memory(context) ? 0.9 : 0.5; }

/// The most that one buffer holds. A stop waits for one buffer's sweep, and a GPU needs a
/// millisecond of work for each launch. With its guard bands, a buffer fills whole large pages.
std::uint64_t buffer_bytes(const CheckContext& context, const FreeMemory& room) {
  const std::uint64_t guards = OperandSpec{.cols = 0}.bytes();
  const std::uint64_t most = std::min(has_own_memory(context) ? 4 * kGiB : kGiB, room.buffer_bytes);
  return std::max(most / kPageBytes * kPageBytes, guards + kPageBytes) - guards;
}

OperandSpec words_of(std::uint64_t bytes) { return {ASSAY_FORMAT_I32, 1, bytes / 4}; }

/// Throws TooLarge.
std::uint64_t bytes_to_test(const CheckContext& context, const MemtestTask& task,
                            const FreeMemory& room) {
  const std::uint64_t each = buffer_bytes(context, room);
  const auto footprint_of = [&](std::uint64_t bytes) {
    Footprint footprint;
    footprint.add(words_of(each), bytes / each);
    if (bytes % each != 0) footprint.add(words_of(bytes % each));
    return footprint;
  };
  const std::uint64_t most = largest_fitting(room.device_bytes, room, footprint_of);
  const auto share = static_cast<std::uint64_t>(static_cast<double>(most) *
                                                task.memory_share.value_or(default_share(context)));
  const std::uint64_t bytes =
      task.memory_bytes.value_or(std::max(share / kPageBytes * kPageBytes, kPageBytes)) / 4 * 4;
  require_memory(footprint_of(bytes), room, [] { return "; lower --memory"; });
  return bytes;
}

/// Only x86's non-temporal stores are sure to push data out of the caches. Elsewhere, the size
/// must.
void label_cache(const CheckContext& context, Result& result, std::uint64_t bytes) {
  if (context.is_cpu() && result.engine == "native" && context.info().architecture == "x86_64")
    return;
  label_level(context, result, bytes);
  // That level marks work whose rate is judged, and this test is about the contents.
  if (result.level == "memory") result.level.reset();
}

void measure(CheckContext& context, const MemtestTask& task, Results& results) {
  const FreeMemory room = free_memory_of(context);
  const std::uint64_t bytes = bytes_to_test(context, task, room);
  label_cache(context, results[0], bytes);
  reject(results[0], Status::kError, Cause::kNotMeasured,
         "the test has not finished its patterns; give it more time, or a smaller --memory");
  context.supervisor.update(results);

  std::deque<Operand> buffers;
  AddressSpace space;
  for (std::uint64_t done = 0; done < bytes;) {
    if (context.supervisor.stop_requested()) return;
    context.supervisor.progress("allocating " + format_bytes(static_cast<double>(bytes)), {});
    const std::uint64_t size = std::min(bytes - done, buffer_bytes(context, room));
    space.add(buffers.emplace_back(context.device, words_of(size)).matrix(), size,
              "the tested memory");
    done += size;
  }
  const auto require_all_guards = [&] {
    for (const Operand& buffer : buffers) require_guards(buffer);
  };
  // Freeing much memory can take longer than a stop waits, so the result is sent first.
  attempt({results.data()}, [&] { run_passes(context, task, space, require_all_guards, results); });
  context.supervisor.update(results);
}

/// A rough guess, for the time left.
double expected_seconds(CheckContext& context, const MemtestTask& task) {
  const double bytes = task.memory_bytes
                           ? static_cast<double>(*task.memory_bytes)
                           : static_cast<double>(free_memory_of(context).device_bytes) *
                                 task.memory_share.value_or(default_share(context));
  const double rate = context.info().gpu ? 1e12 : std::min(1e10 * context.threads, 3e11);
  const double seconds =
      static_cast<double>(task.passes.value_or(1)) * (0.3 + kTransfersPerPass * bytes / rate);
  return task.duration_seconds.value_or(seconds);
}

}  // namespace

Cases cases_of(CheckContext& context, const MemtestTask& asked) {
  MemtestTask task = asked;
  if (!task.passes && !task.duration_seconds) task.passes = context.plan.iterations.value_or(1);
  Values params;
  if (task.memory_bytes) {
    params["bytes"] = *task.memory_bytes;
  } else {
    params["memory"] =
        fmt::format("{:g}%", 100 * task.memory_share.value_or(default_share(context)));
  }
  if (task.passes) params["passes"] = *task.passes;
  if (task.duration_seconds) params["duration_seconds"] = *task.duration_seconds;
  return {{{blank_result(context, "memtest", params)},
           expected_seconds(context, task),
           [task](CheckContext& on, Results& results) { measure(on, task, results); }}};
}

MemtestTask task_at(CheckContext& context, Level level) {
  const bool is_long = level == Level::kLong;
  const double share = is_long ? std::max(0.8, default_share(context)) : default_share(context);
  const std::uint64_t passes = is_long ? 2 : 1;
  if (has_own_memory(context) && context.device.target().has(ASSAY_DEVICE_ASYNCHRONOUS))
    return {.memory_share = share, .passes = passes};
  // The host's threads do the work, and each needs a few seconds for a gibibyte.
  // More than 128 of them are no faster.
  const std::uint64_t threads = context.is_cpu() ? std::min(context.threads, 128U) : 1;
  const std::uint64_t most = (is_long ? 8 : 2) * kGiB * threads;
  if (share * static_cast<double>(free_memory_of(context).device_bytes) > static_cast<double>(most))
    return {.memory_bytes = most, .passes = passes};
  return {.memory_share = share, .passes = passes};
}

}  // namespace assay::checks::memtest
