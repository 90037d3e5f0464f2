#include "outcomes.hpp"

#include <utility>

namespace assay::opencl {

Outcomes::Outcomes(Queue& queue)
    : queue_(queue),
      partials_(queue.create_buffer(queue.widest_grid().groups * sizeof(Partial))),
      total_(queue.create_buffer(sizeof(Partial))),
      ring_(queue, ASSAY_MAX_QUEUED * sizeof(Partial)) {}

void Outcomes::add_run(const Commands& commands) { add(commands, true); }

void Outcomes::add_audit(const Commands& commands) { add(commands, false); }

void Outcomes::add_known(const assay_outcome& outcome) { pending_.push_back({.known = outcome}); }

void Outcomes::warm_up(const Commands& commands) {
  queue_.tick();
  merge_partials(commands());
  queue_.finish();
}

void Outcomes::merge_partials(std::uint64_t count) {
  if (count == 0) return;
  queue_.launch(queue_.kernel(data_source(), "merge_partials"), queue_.grid_for(1), partials(),
                count, total_.get());
}

void Outcomes::add(const Commands& commands, bool timed) {
  if (pending_.size() >= ASSAY_MAX_QUEUED) {
    throw sdk::Failure(ASSAY_ERROR, "too many runs and audits are waiting to be collected");
  }
  Pending pending;
  if (timed) pending.start = queue_.tick();
  const std::uint64_t count = commands();
  merge_partials(count);
  if (timed) pending.end = queue_.tick();
  if (count != 0) {
    Partial* total = static_cast<Partial*>(ring_.address()) + added_++ % ASSAY_MAX_QUEUED;
    cl_event copied = nullptr;
    check(clEnqueueReadBuffer(queue_.handle(), total_.get(), CL_FALSE, 0, sizeof(Partial), total, 0,
                              nullptr, &copied),
          "clEnqueueReadBuffer");
    pending.copied.reset(copied);
    pending.total = total;
  }
  check(clFlush(queue_.handle()), "clFlush");
  pending_.push_back(std::move(pending));
}

assay_outcome Outcomes::collect() {
  if (pending_.empty()) throw sdk::Failure(ASSAY_ERROR, "nothing is waiting to be collected");
  const Pending pending = std::move(pending_.front());
  pending_.pop_front();
  assay_outcome outcome = pending.known;
  if (pending.end) outcome.seconds = queue_.seconds_between(pending.start, pending.end);
  if (pending.copied) {
    wait_for(pending.copied);
    const Partial& total = *pending.total;
    outcome.sum = double{total.sum[0]} + total.sum[1];
    outcome.magnitude = double{total.magnitude[0]} + total.magnitude[1];
    outcome.checksum = total.checksum & 0xFFFFFFFFU;
    outcome.wrong = total.wrong;
    outcome.first_wrong = total.first_wrong;
    outcome.actual_bits = total.actual;
    outcome.expected_bits = total.expected;
    outcome.wrong_bits = total.wrong_bits;
    outcome.last_row = total.last_row;
    outcome.least_col = total.least_col;
    outcome.greatest_col = total.greatest_col;
    outcome.col_changes = total.col_changes;
  }
  return outcome;
}

}  // namespace assay::opencl
