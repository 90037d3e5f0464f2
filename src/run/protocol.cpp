#include "run/protocol.hpp"

#include "reading/decode.hpp"
#include "report/report_fields.hpp"
#include "run/link_fields.hpp"

namespace assay {

ASSAY_FIELDS(Shape, m, n, k);
ASSAY_FIELDS(Tensor, extents, axes);
ASSAY_FIELDS(GemmTask, dtypes, sizes, ops, a, b, search_seconds, batch, transposed_a, transposed_b);
ASSAY_FIELDS(MemoryTask, ops, bytes, caches);
ASSAY_FIELDS(NumaTask, even_with_one_node);
ASSAY_FIELDS(PipelineTask, n, modes);
ASSAY_FIELDS(BurnTask, duration_seconds, n, dtypes, report_seconds, memory_bytes, memory_share,
             max_celsius, pulse_seconds);
ASSAY_FIELDS(MemtestTask, memory_bytes, memory_share, passes, duration_seconds);
ASSAY_FIELDS(HealthTask, root, kernel_log, nvidia_smi, since_seconds);
ASSAY_FIELDS(CheckTask, level, only, skip, max_celsius);
ASSAY_FIELDS(PlacementTask, n, dtype, ops, affinity_only);
ASSAY_FIELDS(LinkTask, bytes, most_rounds, via);
ASSAY_FIELDS(ModelTask, config, path, dtype, batch, context, tensor_parallel);
ASSAY_FIELDS(NamedTask, check, settings);
ASSAY_FIELDS(Plan, tasks, engine, blas, isa, iterations, warmup, seed, inject, expectations);
ASSAY_FIELDS(Target, device, plugin, index, flags);
ASSAY_FIELDS(Inventory, targets, libraries, absent, gpus);
ASSAY_FIELDS(NodePair, cpu_node, memory_node, cpus);
ASSAY_FIELDS(Assignment, plan, target, discover, threads, host, memory_users, nodes, cpus,
             memory_bytes, in_step, environment, peers, repeat, failed_engines, first_case,
             first_case_began);
ASSAY_FIELDS(ThreadsPlaced, threads);
ASSAY_FIELDS(EngineUsed, engine);
ASSAY_FIELDS(Go, stop);
ASSAY_FIELDS(Busy, busy_seconds);
ASSAY_FIELDS(WorkerError, reason, bad_plan, cause);
ASSAY_FIELDS(Began, results, index, total, expected_before, expected_after, expected_own);
ASSAY_FIELDS(Advanced, stage, seconds_left);
ASSAY_FIELDS(Updated, results, finished);
ASSAY_FIELDS(Closed, index, interval);
ASSAY_FIELDS(Paused, done, for_turn);
ASSAY_FIELDS(MpiStart, plan, module, init, timeout_seconds);
ASSAY_FIELDS(MpiStarted, library, rank, size);
ASSAY_FIELDS(Envelope, rank, text);
ASSAY_FIELDS(MpiMessages, list);
ASSAY_FIELDS(TransportStart, plan, timeout_seconds);
ASSAY_FIELDS(AdapterQuery, fabric);
ASSAY_FIELDS(AdapterList, adapters, no_fabric);
ASSAY_FIELDS(Transferred, samples, wrong_here, wrong_elsewhere, route);
ASSAY_FIELDS(MpiEnd, abort_code);
ASSAY_FIELDS(HealthQuery, root, since_seconds, gpus, kernel_log, nvml, next_record);
ASSAY_FIELDS(HealthUpdate, health, next_source, next_record, watches_gpus);

std::string to_line(const Request& request) { return dumped(encoded(request)); }
std::string to_line(const Event& event) { return dumped(encoded(event)); }
Request request_from(const std::string& line) { return decoded<Request>(line); }
Event event_from(const std::string& line) { return decoded<Event>(line); }

}  // namespace assay
