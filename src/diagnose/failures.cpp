#include <fmt/format.h>

#include <algorithm>

#include "core/format.hpp"
#include "core/text.hpp"
#include "diagnose/libraries.hpp"
#include "diagnose/peers.hpp"
#include "diagnose/replay.hpp"
#include "diagnose/rule.hpp"
#include "model/findings.hpp"
#include "model/metrics.hpp"

namespace assay {
namespace {

constexpr const char* kFaultAdvice =
    "Drain the node, and send the errors in `dmesg` to the vendor.";

constexpr std::pair<Spread, std::string_view> kSpreads[] = {
    {Spread::kElement, "It is a single wrong element"},
    {Spread::kRow, "The wrong values are in one row"},
    {Spread::kColumn, "The wrong values are in one column"},
    {Spread::kLane, "The wrong values are in evenly spaced columns, as from one SIMD lane"},
    {Spread::kTile, "The wrong values are in one tile, as from one core or multiprocessor"},
    {Spread::kBit, "The same bit is wrong in values all over the matrix"},
    {Spread::kScattered, "The wrong values are all over the matrix"}};

std::string describe_mismatch(const Mismatch& mismatch) {
  std::string text = fmt::format(". The first is element ({}, {}), with the bits {}", mismatch.row,
                                 mismatch.col, mismatch.actual_bits);
  if (mismatch.expected_bits && mismatch.xor_bits) {
    text += fmt::format(" instead of {} (XOR {})", *mismatch.expected_bits, *mismatch.xor_bits);
  }
  if (mismatch.cpu) text += fmt::format(", computed on CPU {}", *mismatch.cpu);
  for (const auto& [spread, sentence] : kSpreads) {
    if (mismatch.spread == spread) text += fmt::format(". {}", sentence);
  }
  return text;
}

/// Whether data changed in memory, with no arithmetic or library involved.
bool blames_memory(const Result* result) {
  const std::optional<Mismatch>& mismatch = result->mismatch;
  return mismatch && (mismatch->offset_bytes || !mismatch->aliased_offsets_bytes.empty());
}

/// Errors on one core suggest that core; errors on all cores suggest memory or the reference
/// result.
std::string error_counts(const Result& result) {
  const auto errors = metric_of(result, Metric::kErrors);
  if (errors.value_or(0) <= 1) return "";
  std::vector<std::string> by_cpu;
  for (const auto& [cpu, count] : metrics_by_name(result, Metric::kErrorsOnCpu)) {
    if (by_cpu.size() < 8) by_cpu.push_back(fmt::format("{:.0f} on CPU {}", count, cpu));
  }
  return fmt::format(". {} errors in {} iterations{}", metric_text(result, Metric::kErrors),
                     metric_text(result, Metric::kIterations),
                     by_cpu.empty() ? "" : " (" + join(by_cpu) + ")");
}

/// A failure of the first result, with the command that repeats it.
Note failure_note(const Subject& subject, Code code, const std::string& evidence,
                  const Result& result, const std::string& advice) {
  const bool library = subject.device.backend == "cpu" && result.engine != "native";
  const bool through_torch = subject.device.engines.size() > 1 && result.engine == "torch";
  return {code,
          Severity::kFail,
          evidence,
          (subject.report.injected ? kInjectedRemedy
           : library ? "If `--engine native` passes, replace the library; if not, drain the node."
           : through_torch ? "If `--engine auto` passes, replace PyTorch; if not, drain the node."
                           : advice) +
              " Replay:",
          {},
          replay_command(subject, result)};
}

}  // namespace

std::string describe_failure(const std::vector<const Result*>& results) {
  std::string reason = results[0]->reason.value_or("no reason is known");
  if (reason.ends_with('.')) reason.pop_back();
  return fmt::format("{}: {}", titles_of(results), reason);
}

void wrong_memory(const Subject& subject, Notes& notes) {
  auto wrong = caused_by(subject, Cause::kWrongResult);
  std::erase_if(wrong, [](const Result* each) { return !blames_memory(each); });
  if (wrong.empty()) return;
  const Result& first = *wrong[0];
  const std::optional<int> node = first.mismatch->numa_node;
  const std::string advice =
      subject.device.gpu
          ? "Drain the node. Undo any memory overclock, and reset the GPU so that it retires bad "
            "cells. Replace the card if the error recurs."
          : fmt::format(
                "Drain the node. Undo any memory overclock or XMP profile, and look in the "
                "BMC's log or `edac-util -v` for the module. Reseat the modules{}, and "
                "replace the one that the error follows.",
                node ? fmt::format(" of NUMA node {}", *node) : "");
  notes.push_back({Code::kWrongResult,
                   Severity::kFail,
                   describe_failure(wrong) + ".",
                   (subject.report.injected ? kInjectedRemedy : advice) + " Replay:",
                   {},
                   replay_command(subject, first)});
  // A GPU's memory cannot be replaced without the card.
  if (node && !subject.device.gpu)
    notes.back().part = Part{PartKind::kMemory, std::to_string(*node)};
}

void wrong_result(const Subject& subject, Notes& notes) {
  auto wrong = caused_by(subject, Cause::kWrongResult);
  std::erase_if(wrong, blames_memory);
  if (wrong.empty()) return;
  const Result& first = *wrong[0];
  notes.push_back(failure_note(
      subject, Code::kWrongResult,
      fmt::format("{} (engine {}): {}{}{}.", titles_of(wrong), first.engine,
                  first.reason.value_or(""),
                  first.mismatch ? describe_mismatch(*first.mismatch) : "", error_counts(first)),
      first,
      "Drain the node, because this device gives wrong results. Undo any overclock or "
      "undervolt, and replace the device if the error recurs."));
  // Errors on several cores point at the memory or at the library.
  if (first.mismatch && first.mismatch->cpu && wrong.size() == 1 &&
      metrics_by_name(first, Metric::kErrorsOnCpu).size() < 2)
    notes.back().part = Part{PartKind::kCore, std::to_string(*first.mismatch->cpu)};
}

void lost_worker(const Subject& subject, Notes& notes) {
  struct Loss {
    Cause cause;
    Code code;
    const char* advice;
  };
  for (const Loss& loss :
       {Loss{Cause::kWorkerDied, Code::kWorkerDied,
             "Look in `dmesg` for the OOM killer, a machine check or an Xid, and drain the node if "
             "it dies again."},
        Loss{Cause::kWorkerStalled, Code::kWorkerStalled,
             "Look in `dmesg` for a hung driver, and reset the device. On an overloaded machine, "
             "raise --timeout."},
        Loss{Cause::kDeviceFault, Code::kDeviceFault, kFaultAdvice}}) {
    const auto lost = caused_by(subject, loss.cause);
    if (lost.empty()) continue;
    notes.push_back(
        failure_note(subject, loss.code, describe_failure(lost) + ".", *lost[0], loss.advice));
  }
}

void device_error(const Subject& subject, Notes& notes) {
  const auto affected = caused_by(subject, Cause::kDeviceError);
  if (affected.empty()) return;
  std::vector<const Result*> clean = peer_results(subject.report, subject.device, *affected[0]);
  std::erase_if(clean, [](const Result* each) { return !each->verified; });
  if (clean.empty()) {
    notes.push_back(
        {Code::kNotMeasured, Severity::kError,
         describe_failure(affected) +
             ". No other GPU ran the same code without errors, so the cause may be software.",
         "Run the same command on another GPU. If it passes there, drain this GPU. If it fails "
         "there too, report a bug in assay."});
    return;
  }
  notes.push_back(
      failure_note(subject, Code::kDeviceFault,
                   fmt::format("{}. {} ran the same code without errors.",
                               describe_failure(affected), counted(clean.size(), "identical GPU")),
                   *affected[0], kFaultAdvice));
  notes.back().about = affected;
}

Finding finding_for(const Report& report, const Problem& problem) {
  if (const auto finding = library_finding(report, problem)) return *finding;
  const auto device = std::find_if(report.devices.begin(), report.devices.end(),
                                   [&](const Device& each) { return each.id == problem.subject; });
  Finding finding{name_of(Code::kUnavailable),
                  problem.requested ? Severity::kError : Severity::kWarn,
                  problem.host,
                  std::nullopt,
                  problem.subject + ": " + problem.reason,
                  "`assay info` lists each device and back end, and why any is unavailable. To "
                  "measure only the CPU, use --device cpu."};
  if (problem.cause == Cause::kWorkerDied || problem.cause == Cause::kWorkerStalled) {
    finding.code =
        name_of(problem.cause == Cause::kWorkerDied ? Code::kWorkerDied : Code::kWorkerStalled);
    finding.severity = Severity::kFail;
    finding.remedy =
        "Read what MPI and the launcher printed, and check `dmesg` on the job's hosts.";
  }
  if (device == report.devices.end()) return finding;
  finding.device = problem.subject;
  finding.evidence = problem.reason;
  const bool others_opened =
      std::any_of(report.results.begin(), report.results.end(), [&](const Result& each) {
        return each.verified && each.device.starts_with(device->backend + ":");
      });
  if (problem.cause == Cause::kDeviceFault ||
      (problem.cause == Cause::kDeviceError && others_opened)) {
    finding.code = name_of(Code::kDeviceFault);
    finding.severity = Severity::kFail;
    finding.remedy = kFaultAdvice;
  }
  return finding;
}

void not_measured(const Subject& subject, Notes& notes) {
  const bool anything = !results_where(subject, [](const Result& result) {
                           return result.verified || result.status == Status::kFail;
                         }).empty();
  // Work that is too large for a healthy device is no reason to drain it.
  if (const auto large = caused_by(subject, Cause::kNoMemory); !large.empty()) {
    notes.push_back({Code::kNoMemory, anything ? Severity::kWarn : Severity::kError,
                     describe_failure(large) + ".",
                     "Choose a smaller size, free some memory, or raise the job's memory limit."});
  }
  if (const auto failed = caused_by(subject, Cause::kNotMeasured); !failed.empty()) {
    notes.push_back(
        {Code::kNotMeasured, Severity::kError, describe_failure(failed) + ".",
         "This is not evidence of a hardware fault. Fix the error above and run again."});
  }
  const auto declined = results_where(
      subject, [](const Result& result) { return result.status == Status::kUnsupported; });
  if (declined.size() == subject.results.size()) {
    const bool others = subject.report.results.size() > declined.size();
    notes.push_back({Code::kUnsupported, others ? Severity::kWarn : Severity::kError,
                     describe_failure(declined) + ".",
                     "Choose another --dtype, --op, --engine or --device."});
    return;
  }
  // Memory tests alone do not show that a GPU can compute.
  const auto products =
      results_where(subject, [](const Result& result) { return result.params.contains("dtype"); });
  const auto is_declined = [&](const Result* each) { return contains(declined, each); };
  if (subject.device.gpu && subject.report.complete && !products.empty() &&
      std::all_of(products.begin(), products.end(), is_declined)) {
    notes.push_back({Code::kUnsupported, Severity::kWarn, describe_failure(products) + ".",
                     "No matrix product ran on this GPU. Fix the error above and run again."});
  }
}

}  // namespace assay
