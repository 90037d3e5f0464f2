#include "checks/burn/workload.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "checks/burn/fall.hpp"
#include "core/format.hpp"
#include "measure/specified_rate.hpp"
#include "model/dtype.hpp"
#include "model/result.hpp"
#include "verify/evidence.hpp"
#include "verify/spread.hpp"

namespace assay {

BurnWorkload::BurnWorkload(CheckContext& context, const GemmSpec& spec, double expected_rate,
                           std::uint64_t bytes, double interval_seconds, Result& result)
    : context_(context),
      result_(result),
      problem_(context, spec, expected_rate),
      ring_(context, problem_, bytes),
      stats_(operations(spec.dtype, spec.shape), std::string(rate_unit(spec.dtype)),
             interval_seconds),
      was_right_(ring_.slots()) {
  result.kernel = problem_.job().kernel();
  result.accumulator = problem_.storage().accumulator;
  for (int probe = 0; probe < 3; ++probe) {
    const auto found = problem_.job().ceiling(0.01);
    if (found && (!ceiling_ || found->value > ceiling_->value)) ceiling_ = found;
  }
  record_compute_specification(context_.host, context_.info(), problem_.job().best_cores(), result);
}

double BurnWorkload::iteration_seconds() {
  return problem_.job().iteration_seconds() * context_.injector.repeats();
}

/// Runs `check`, and adds the CPU number to any mismatch that it throws.
void BurnWorkload::with_cpu_of_error(const std::function<void()>& check) {
  try {
    check();
  } catch (WrongResult& wrong) {
    if (auto& at = wrong.mismatch) {
      at->cpu =
          problem_.job().locate(at->row, at->col / parts_of(problem_.product().precision.dtype));
    }
    throw;
  }
}

void BurnWorkload::exact_passes() {
  with_cpu_of_error([&] {
    fastest_checked_seconds_ = problem_.exact_passes([&] { return problem_.job().run(1).seconds; });
  });
}

void BurnWorkload::require_shorter_than(double seconds) {
  const double fastest = std::min(fastest_checked_seconds_, problem_.job().iteration_seconds());
  if (fastest <= seconds) return;
  throw std::runtime_error(
      fmt::format("one iteration takes {}, but a pulse lasts only {}; use a smaller --n or a "
                  "longer --pulse",
                  format_seconds(fastest), format_seconds(seconds)));
}

void BurnWorkload::compute_reference() {
  problem_.load_random();
  problem_.poison();
  problem_.job().run(1);
  with_cpu_of_error([&] { problem_.check(); });
}

assay_audit BurnWorkload::comparison(std::uint64_t slot, bool poison) const {
  return {.rule = ASSAY_RULE_EQUAL,
          .poison = poison ? 1U : 0U,
          .subject = ring_.operands(slot)[2],
          .inputs = {problem_.product().c}};
}

void BurnWorkload::queue(bool timed) {
  // With several slots, each output is checked again just before its slot is reused. That finds
  // memory that loses bits over time.
  const bool keeps = ring_.slots() > 1;
  const Queued next{turns_ % ring_.slots(), timed ? ++timed_ : 0, keeps && turns_ >= ring_.slots()};
  const Matrices operands = ring_.operands(next.slot);
  if (next.reads_back) context_.device.queue(comparison(next.slot, true));
  ++turns_;  // the reference result was turn 0
  for (int i = 0; i < context_.injector.repeats(); ++i) problem_.job().queue(operands, 1, turns_);
  if (timed && context_.injector.corrupts() &&
      (timed_ == 1 || random_word(context_.plan.seed, Stream::kPicks, timed_) % 4 == 0)) {
    context_.injector.corrupt(context_.device, operands[2], timed_);
    ++injected_;
  }
  context_.device.queue(comparison(next.slot, !keeps));
  queued_.push_back(next);
}

bool BurnWorkload::collect(LoadClock& clock, double& since) {
  const bool was_clean = result_.status != Status::kFail;
  const Queued done = queued_.front();
  queued_.pop_front();
  if (done.reads_back) collect_read_back(done.slot);
  double seconds = 0;
  for (int i = 0; i < context_.injector.repeats(); ++i)
    seconds += problem_.job().collect(1).seconds;
  const assay_outcome compared = context_.device.collect();
  const bool right = compared.wrong == 0;
  was_right_[done.slot] = right;
  const double now = clock.now();
  if (done.number > 0) stats_.add_iteration(seconds, now - since, right);
  since = now;
  if (right) return was_clean && result_.status == Status::kFail;

  if (done.number == 0) stats_.add_error();
  Mismatch mismatch = mismatch_of(comparison(done.slot, false), compared);
  mismatch.iteration = done.number;
  mismatch.spread =
      spread_of(compared, problem_.product().c, parts_of(problem_.product().precision.dtype));
  if (queued_.empty()) {  // else a later run has moved the work
    mismatch.cpu = problem_.job().locate(
        mismatch.row, mismatch.col / parts_of(problem_.product().precision.dtype));
  }
  if (mismatch.cpu) {
    const std::string cpu = std::to_string(*mismatch.cpu);
    const double before = metric_of(result_, Metric::kErrorsOnCpu, cpu).value_or(0);
    set_metric(result_, Metric::kErrorsOnCpu, static_cast<std::uint64_t>(before) + 1, cpu);
  }
  note(mismatch,
       fmt::format("{} differs from the verified first result in {} of its values",
                   done.number == 0 ? "a warm-up" : fmt::format("iteration {}", done.number),
                   compared.wrong));
  return was_clean;
}

void BurnWorkload::collect_read_back(std::uint64_t slot) {
  const assay_outcome compared = context_.device.collect();
  if (compared.wrong == 0 || !was_right_[slot]) return;  // a wrong answer counts once
  stats_.add_error();
  note(mismatch_of(comparison(slot, false), compared),
       fmt::format("memory lost data: output {} of {} was correct when written, but {} of its "
                   "values had changed when it was read back",
                   slot + 1, ring_.slots(), compared.wrong));
}

void BurnWorkload::note(const Mismatch& mismatch, const std::string& reason) {
  if (!result_.mismatch) result_.mismatch = mismatch;
  reject(result_, Status::kFail, Cause::kWrongResult, reason);
}

void BurnWorkload::finish(bool read_back) {
  has_ended_ = true;
  if (read_back && ring_.slots() > 1) {
    for (std::uint64_t slot = 0; slot < std::min(turns_, ring_.slots()); ++slot) {
      context_.device.queue(comparison(slot, false));
      collect_read_back(slot);
    }
  }
  ring_.require_guards_intact();
}

void BurnWorkload::publish(double elapsed_seconds) {
  stats_.write_to(result_);
  result_.ceiling = ceiling_;
  // A GPU's rate is steady. A CPU's moves with its turbo clock and with other work on the host.
  const double share = context_.info().gpu ? 0.9 : 0.7;
  // One that was found is kept, since it may no longer show once the steps have been merged.
  if (auto fall = lasting_fall(stats_.steps(), share, has_ended_)) result_.fall = std::move(fall);
  set_metric(result_, Metric::kElapsedSeconds, elapsed_seconds);
  set_metric(result_, Metric::kMemoryUsedBytes, ring_.used_bytes(turns_));
  set_metric(result_, Metric::kMemoryReservedBytes, ring_.reserved_bytes());
  if (context_.injector.corrupts()) set_metric(result_, Metric::kInjectedFaults, injected_);
  if (result_.status != Status::kFail && stats_.verified_iterations() > 0) {
    accept(result_);
  } else {
    reject(result_, Status::kError, Cause::kNotMeasured,
           "the burn ended before its first verified iteration; let it run for longer");
  }
}

}  // namespace assay
