// The report's JSON keys. A new field goes here and into schema/report.schema.json.
#pragma once

#include <assay/report.hpp>

#include "report/analysis_fields.hpp"
#include "report/fields.hpp"

namespace assay {

ASSAY_FIELDS(Cache, level, bytes, count);
ASSAY_FIELDS(NumaNode, id, cpus, memory_bytes);
ASSAY_FIELDS(HostGpu, if_any(vendor), state, pci_address, uuid, name);
ASSAY_FIELDS(Part, kind, id, pci_address, serial);
ASSAY_FIELDS(PartHealth, part, if_any(vendor), if_any(name), uuid, firmware, driver, in_job,
             if_any(bridges), readings, if_any(at_start));
ASSAY_FIELDS(LoggedFault, kind, if_any(subject), if_any(number), if_any(fatal), count,
             if_any(count_in_run), if_any(first), if_any(last), message, serial, cleared_by,
             in_job);
ASSAY_FIELDS(Unread, source, reason, cause);
ASSAY_FIELDS(Health, if_any(saved), if_any(with_tests), run_seconds, sources, unread, parts,
             faults);
ASSAY_FIELDS(Adapter, name, if_any(rdma), bits_per_second, pci_address, numa_node, provider,
             network, address);
ASSAY_FIELDS(MemoryLayout, source, modules, channels, filled_channels, if_any(empty_channels),
             if_any(unbalanced), speed, lowest_rated_speed, highest_rated_speed);
ASSAY_FIELDS(Host, name, id, system, cpu_model, sockets, cores, cpus, caches, numa_nodes,
             memory_bytes, free_memory_bytes, memory_limit_bytes, address_limit_bytes, cpu_quota,
             if_any(cpu_kinds), governor, clock_limit_hertz, clock_max_hertz, if_any(pci_gpus),
             libraries, environment, if_any(absent), if_any(core_cpus), if_any(usable_cpus),
             planned_bytes, if_any(gpus), health, boot_id, hostname, if_any(adapters),
             cpu_generation, hypervisor, product, instance_type, base_clock_hertz, memory_layout);
ASSAY_FIELDS(Device, host, id, backend, name, gpu, uuid, pci_address, architecture, problem,
             memory_bytes, cache_bytes, compute_units, threads, clock_hertz, memory_clock_hertz,
             engines, if_any(instruction_sets), rank, if_any(display), serial, firmware);
ASSAY_FIELDS(Thread, allowed, ran, if_any(name));
ASSAY_FIELDS(Program, exit_code, signal, seconds, busy_seconds, cpu_over_wall, waiting_over_wall,
             threaded, uses_gpu, own_count, own_binding);
ASSAY_FIELDS(VisibleGpu, id, identity, numa_node, own);
ASSAY_FIELDS(Launch, launcher, ranks, mpi, mismatch, container, root, local_ranks);
ASSAY_FIELDS(Placement, n, matrix_bytes, rank_bytes, total_bytes, affinity_only, if_any(program),
             if_any(named_blas));
ASSAY_FIELDS(Rank, rank, host, pid, cpus, numa, if_any(share), if_any(gpus), state,
             if_any(environment), threads_asked, threads_from, binding, if_any(threads),
             threads_used, program);
ASSAY_FIELDS(Seconds, median, min, max, samples);
ASSAY_FIELDS(Rate, value, unit);
ASSAY_FIELDS(Ceiling, value, source, data_sheet, healthy_share, bound, compute_limit, memory_limit);
ASSAY_FIELDS(Expected, value, source);
ASSAY_FIELDS(Mismatch, row, col, actual_bits, expected_bits, xor_bits, iteration, cpu, spread,
             product, offset_bytes, pattern, second_read_bits, numa_node,
             if_any(aliased_offsets_bytes));
ASSAY_FIELDS(Interval, elapsed_seconds, seconds, iterations, errors, rate, temperature_celsius,
             power_watts, clock_hertz, if_any(throttle), cpu_over_wall, if_any(cpus));
ASSAY_FIELDS(Fall, start_seconds, before, during);
ASSAY_FIELDS(Result, check, host, rank, device, part, engine, params, status, verified, cause,
             reason, kernel, accumulator, level, seconds, rate, ceiling, expected, not_judged,
             metrics, if_any(throttle), mismatch, if_any(series), fall);
ASSAY_FIELDS(Finding, code, severity, host, device, rank, part, evidence, remedy, command,
             original_severity);
ASSAY_FIELDS(Problem, host, subject, reason, requested, cause);
ASSAY_FIELDS(Skipped, what, reason);
ASSAY_FIELDS(Floor, check, op, dtype, size, if_any(shape), rate);
ASSAY_FIELDS(ExpectedPorts, name, link_layer, count, bits_per_second);
ASSAY_FIELDS(ExpectedLinks, via, adapter);
ASSAY_FIELDS(Expectation, source, device, count, floors, baseline, ports, links);
ASSAY_FIELDS(ModelProduct, phase, name, m, n, k, count, operations, unmasked_share);
ASSAY_FIELDS(ProductTime, phase, name, engine, seconds, share, bound);
ASSAY_FIELDS(ModelDevice, host, rank, device, dtype, fits, weight_bytes, cache_bytes, free_bytes,
             largest_context, least_tensor_parallel, prefill_tokens_per_second,
             decode_tokens_per_second, prefill_bound, decode_bound, products);
ASSAY_FIELDS(Model, config, type, parameters, active_parameters, max_context, dtype, batch, context,
             tensor_parallel, prefill_operations, decode_operations, notes, left_out, products,
             devices);
ASSAY_FIELDS(Tool, name, version);
ASSAY_FIELDS(Report, schema, tool, command, started, ended, seed, labels, injected, strict,
             if_any(fail_on), if_any(ignore), measuring, complete, verdict, hosts, devices, ranks,
             launch, placement, model, if_any(problems), results, findings, if_any(skipped),
             if_any(expectations), analysis);

}  // namespace assay
