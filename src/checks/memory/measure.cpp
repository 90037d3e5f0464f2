#include <fmt/format.h>

#include <algorithm>
#include <assay/sdk/pattern.hpp>

#include "checks/memory/memory.hpp"
#include "core/sizes.hpp"
#include "host/os.hpp"
#include "measure/sizing.hpp"
#include "measure/specified_rate.hpp"
#include "measure/stream.hpp"
#include "model/metrics.hpp"
#include "model/names.hpp"
#include "verify/evidence.hpp"

namespace assay {
namespace {

/// Its four bytes differ, so that no fill becomes a memset.
constexpr float kFillValue = 1.2345678F;
constexpr float kTriadFactor = 3;
constexpr std::uint64_t kHops = 1 << 14, kMostHops = 1 << 21;

struct MemorySpec {
  MemoryOp op;
  std::uint64_t n;  // four-byte elements
  assay_place host_place = ASSAY_PLACE_DEVICE;
};

assay_audit is_filled(const assay_matrix& vector, float value) {
  return {
      .rule = ASSAY_RULE_CONSTANT, .bits = sdk::bits_as<std::uint32_t>(value), .subject = vector};
}

/// Without huge pages, a load from a large buffer also waits for the page tables.
void record_huge_pages(const CheckContext& context, Result& result, std::uint64_t bytes) {
  if (!context.is_cpu() || bytes < 16 * kMiB) return;
  if (const auto granted = os::huge_page_bytes()) {
    set_metric(result, Metric::kHugePageShare,
               static_cast<double>(std::min(*granted, bytes)) / static_cast<double>(bytes));
  }
}

/// Samples work that moves each of the first `count` vectors once. With `stores`, the last of them
/// is its output.
Totals sample_pass(CheckContext& context, const assay_work& work, const Vectors& vectors,
                   std::size_t count, bool stores, Result& result) {
  const bool transfer = vectors[0].place != vectors[count - 1].place;
  const std::uint64_t bytes = 4 * work.n * (transfer ? 1 : count);
  Job job(context.device, work, vectors.first(count),
          ample_seconds(static_cast<double>(bytes)) / 4);
  Workload workload{{&job}};
  if (stores) workload.output = vectors[count - 1];
  Sampling sampling = sampling_of(context, workload, static_cast<double>(bytes), "B/s");
  if (stores) sampling.before_last = [&] { context.device.poison(*workload.output); };
  const Totals totals = sample(context, sampling, result);
  if (!transfer) label_level(context, result, bytes);
  // A healthy CPU may write at a quarter of what its channels carry.
  if (context.is_cpu() && work.op != ASSAY_OP_FILL)
    record_memory_specification(context.host, result);
  record_huge_pages(context, result, bytes);
  vectors.require_untouched();
  return totals;
}

void alloc(CheckContext& context, const MemorySpec& spec, Result& result) {
  const OperandSpec vector = vector_of(spec.n);
  Footprint footprint;
  footprint.add(vector);
  require_memory(footprint, free_memory_of(context));
  std::optional<Operand> operand;
  const auto step = [&](std::uint64_t /*iterations*/, const auto& /*meanwhile*/) {
    assay_outcome outcome{};
    for (int i = 0; i < context.injector.repeats(); ++i) {
      outcome.seconds += operand.emplace(context.device, vector).allocation_seconds();
    }
    return outcome;
  };
  sample(context,
         {.work = 4 * static_cast<double>(spec.n), .unit = "B/s", .step = step, .max_batch = 1},
         result);
  // New memory must be zero, and must keep what is written to it.
  const assay_matrix memory = operand->matrix();
  require_audit(context.device, is_filled(memory, 0), "new memory");
  const assay_audit kept = is_filled(memory, kFillValue);
  context.device.fill(memory, kept.bits);
  context.injector.corrupt(context.device, memory, 0);
  require_audit(context.device, kept, "the data written to new memory");
  require_guards(*operand);
}

void fill(CheckContext& context, const MemorySpec& spec, Result& result) {
  assay_work work = stream_work(context, ASSAY_OP_FILL, spec.n);
  work.scalar = kFillValue;
  const Vectors vectors(context, work, {vector_of(spec.n)});
  sample_pass(context, work, vectors, 1, true, result);
  const assay_audit filled = is_filled(vectors[0], kFillValue);
  require_audit(context.device, filled, "the filled memory");
  require_seeded(context.device,
                 {vectors[0], {.kind = ASSAY_PATTERN_CONSTANT, .parameter = filled.bits}});
}

void copy(CheckContext& context, const MemorySpec& spec, Result& result) {
  const bool transfer = spec.op != MemoryOp::kCopy;
  if (transfer && !context.device.target().has(ASSAY_DEVICE_TRANSFERS)) {
    throw DeviceError(ASSAY_UNSUPPORTED, "this device has no host link to measure");
  }
  const auto on_host_for = [&](MemoryOp op) {
    return vector_of(spec.n, spec.op == op ? spec.host_place : ASSAY_PLACE_DEVICE);
  };
  const assay_work work = stream_work(context, ASSAY_OP_COPY, spec.n);
  Vectors vectors(context, work, {on_host_for(MemoryOp::kH2d), on_host_for(MemoryOp::kD2h)});
  vectors.load(0, ASSAY_PATTERN_UNIFORM, Stream::kA);
  sample_pass(context, work, vectors, 2, true, result);
  vectors.require_copy_of(0, 1, "the copy");
}

void require_checksum(const char* what, std::uint64_t actual, std::uint64_t expected) {
  if (actual != expected) {
    throw WrongResult(fmt::format("{} is {:#x}, and should be {:#x}", what, actual, expected));
  }
}

void read(CheckContext& context, const MemorySpec& spec, Result& result) {
  const assay_work work = stream_work(context, ASSAY_OP_READ, spec.n);
  Vectors vectors(context, work, {vector_of(spec.n)});
  vectors.load(0, ASSAY_PATTERN_UNIFORM, Stream::kA);
  const assay_outcome truth =
      context.device.audit({.rule = ASSAY_RULE_CHECKSUM, .subject = vectors[0]});
  const Totals totals = sample_pass(context, work, vectors, 1, false, result);
  vectors.require_inputs();
  require_checksum("the checksum of the data read", totals.last.checksum, truth.checksum);
}

void triad(CheckContext& context, const MemorySpec& spec, Result& result) {
  assay_work work = stream_work(context, ASSAY_OP_TRIAD, spec.n);
  work.scalar = kTriadFactor;
  Vectors vectors(context, work, std::vector(3, vector_of(spec.n)));
  vectors.load(0, ASSAY_PATTERN_UNIFORM, Stream::kA);
  vectors.load(1, ASSAY_PATTERN_UNIFORM, Stream::kB);
  sample_pass(context, work, vectors, 3, true, result);
  vectors.require_inputs();
  vectors.require({.rule = ASSAY_RULE_TRIAD,
                   .scalar = kTriadFactor,
                   .subject = vectors[2],
                   .inputs = {vectors[0], vectors[1]}},
                  "the triad");
}

/// Every sample starts at line 0, so it needs enough hops to overflow the thread's cache.
std::uint64_t hops_to_overflow(const CheckContext& context, std::uint64_t lines) {
  return std::max(kHops, std::min(lines, one_cache_bytes(context) / 32));
}

/// In a cache of hundreds of megabytes, that would take seconds. Where the chain is much larger
/// still, a sample is cut short, and writing the chain again pushes its lines out.
std::uint64_t hops_for(const CheckContext& context, std::uint64_t lines) {
  const bool cut = context.is_cpu() && 64 * lines >= 4 * one_cache_bytes(context);
  return std::min(hops_to_overflow(context, lines), cut ? kMostHops : UINT64_MAX);
}

void latency(CheckContext& context, const MemorySpec& spec, Result& result) {
  const std::uint64_t lines = spec.n / sdk::kChainWords;
  if (lines < 2 || lines > INT32_MAX) {
    throw DeviceError(ASSAY_UNSUPPORTED,
                      "the latency test needs a size of at least 128 bytes and less than 128 GiB");
  }
  assay_work work = stream_work(context, ASSAY_OP_CHASE, spec.n);
  work.k = hops_for(context, lines);
  // After a whole number of laps, the result would equal that of a chase that never ran.
  if (work.k % lines == 0) ++work.k;
  Vectors vectors(context, work, {{ASSAY_FORMAT_I32, 1, spec.n}});
  vectors.load(0, ASSAY_PATTERN_CHAIN, Stream::kA, lines);
  const auto hops = static_cast<double>(work.k);
  Job job(context.device, work, vectors.first(1), hops * 1e-6);
  Sampling sampling = sampling_of(context, {{&job}}, hops, "op/s");
  sampling.max_batch = 1;
  if (work.k < hops_to_overflow(context, lines))
    sampling.before_each = [&] { vectors.load(0, ASSAY_PATTERN_CHAIN, Stream::kA, lines); };
  const Totals totals = sample(context, sampling, result);
  std::uint64_t line = 0;
  for (std::uint64_t hop = 0; hop < work.k % lines; ++hop) line = sdk::next_in_chain(line, lines);
  require_checksum("the last cache line of the pointer chase", totals.last.checksum, line);
  vectors.require_untouched();
  set_metric(result, Metric::kHops, work.k);
  set_metric(result, Metric::kLatencySeconds, result.seconds->median / hops);
  label_level(context, result, 4 * spec.n);
  record_huge_pages(context, result, 4 * spec.n);
}

Case case_of(const CheckContext& context, const MemorySpec& spec) {
  Values params{{"op", name_of(spec.op)}, {"bytes", 4 * spec.n}};
  if (spec.host_place != ASSAY_PLACE_DEVICE) {
    params["host_memory"] = spec.host_place == ASSAY_PLACE_PINNED ? "pinned" : "pageable";
  }
  if (spec.op == MemoryOp::kLatency) params["threads"] = std::uint64_t{1};
  const std::uint64_t hops =
      spec.op == MemoryOp::kLatency ? hops_for(context, spec.n / sdk::kChainWords) : 0;
  const double chase_seconds =
      1.5e-7 * static_cast<double>(hops * (context.stopping.min_samples + 1));
  return {
      {blank_result(context, "memory", params)},
      std::max(chase_seconds, expected_stream_seconds(context, 8 * static_cast<double>(spec.n))),
      [spec](CheckContext& on, Results& results) {
        // In the order of MemoryOp.
        constexpr std::array kOps{alloc, fill, copy, read, triad, latency, copy, copy};
        kOps[static_cast<std::size_t>(spec.op)](on, spec, results[0]);
        accept(results[0]);
      }};
}

}  // namespace

Cases cases_of(CheckContext& context, const MemoryTask& task) {
  std::vector<std::uint64_t> sizes;
  if (task.caches) sizes = cache_sweep(last_cache_bytes(context));
  sizes.insert(sizes.end(), task.bytes.begin(), task.bytes.end());
  if (sizes.empty()) sizes = memory_sweep();
  Cases cases;
  for (const MemoryOp op : task.ops) {
    std::vector places{ASSAY_PLACE_DEVICE};
    if ((op == MemoryOp::kH2d || op == MemoryOp::kD2h) &&
        context.device.target().has(ASSAY_DEVICE_TRANSFERS)) {
      places = {ASSAY_PLACE_PINNED, ASSAY_PLACE_PAGEABLE};
    }
    for (const assay_place place : places) {
      for (const std::uint64_t bytes : sizes)
        cases.push_back(case_of(context, {op, bytes / 4, place}));
    }
  }
  return cases;
}

bool wants_numa(const Plan& plan, const Host& host) {
  const auto* numa = task_in<NumaTask>(plan);
  if (numa != nullptr && numa->even_with_one_node) return true;
  const auto* check = task_in<CheckTask>(plan);
  const bool in_check = check != nullptr && check->level != Level::kQuick &&
                        includes(*check, *check_of(Task{MemoryTask{}}));
  return (numa != nullptr || in_check) && host.numa_nodes.size() > 1;
}

/// The supervisor gives this to a worker that is bound to one pair of nodes.
Cases cases_of(CheckContext& context, const NumaTask& /*task*/) {
  // There are many pairs, so each gets less time.
  context.stopping = {3, 0.1, 0.2};
  return cases_of(context,
                  MemoryTask{{MemoryOp::kRead, MemoryOp::kLatency}, {uncached_bytes(context, 2)}});
}

}  // namespace assay
