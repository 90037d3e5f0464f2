#include "device/job.hpp"

#include <algorithm>
#include <utility>

namespace assay {
namespace {

/// How much slower than the last an iteration may be before the watchdog starts to count.
constexpr double kSlowdownAllowed = 4;
/// Preparing may compile kernels and time several candidates.
constexpr double kCompilingSeconds = 30;
constexpr double kTuningIterations = 32;

}  // namespace

Job::Job(OpenDevice& device, const assay_work& work, Matrices operands, double iteration_seconds)
    : device_(device),
      operands_(std::move(operands)),
      iteration_seconds_(iteration_seconds),
      is_product_(work.op == ASSAY_OP_GEMM) {
  const char* kernel = nullptr;
  device.announce_engine(work);
  device.call(kCompilingSeconds + kTuningIterations * iteration_seconds, &assay_plugin::prepare,
              device.handle_, device.abi().in(work), device.abi().in(operands_), &handle_, &kernel);
  kernel_ = kernel == nullptr ? "" : kernel;
}

Job::~Job() {
  device_.drain();
  device_.plugin_.calls().release(handle_);
}

void Job::queue(const Matrices& operands, std::uint64_t iterations, std::uint64_t turn) {
  const double seconds = kSlowdownAllowed * iteration_seconds_ * static_cast<double>(iterations);
  device_.call(seconds, &assay_plugin::run, handle_, device_.abi().in(operands), iterations, turn);
  device_.queued_seconds_.push_back(device_.target().has(ASSAY_DEVICE_ASYNCHRONOUS) ? seconds : 0);
}

assay_outcome Job::collect(std::uint64_t iterations) {
  assay_outcome outcome = device_.collect();
  outcome.seconds = std::max(1e-9, outcome.seconds);  // work shorter than the timer's tick
  iteration_seconds_ = outcome.seconds / static_cast<double>(iterations);
  return outcome;
}

assay_outcome Job::run(std::uint64_t iterations) {
  queue(operands_, iterations);
  return collect(iterations);
}

std::optional<Ceiling> Job::ceiling(double seconds) {
  if (device_.plugin_.calls().ceiling == nullptr) return std::nullopt;
  assay_ceiling found{};
  device_.call(kCompilingSeconds + kTuningIterations * iteration_seconds_, &assay_plugin::ceiling,
               handle_, seconds, device_.abi().out(found));
  if (found.clock_hertz * found.operations_per_cycle >
      best_cores_.clock_hertz * best_cores_.operations_per_cycle)
    best_cores_ = found;
  if (found.source == ASSAY_CEILING_NONE || !(found.value > 0)) return std::nullopt;
  Ceiling ceiling{found.value, found.source == ASSAY_CEILING_MEASURED   ? CeilingSource::kMeasured
                               : found.source == ASSAY_CEILING_COMPUTED ? CeilingSource::kComputed
                                                                        : CeilingSource::kTable};
  if (found.data_sheet > 0) ceiling.data_sheet = found.data_sheet;
  if (found.healthy_share > 0) ceiling.healthy_share = found.healthy_share;
  if (is_product_) ceiling.bound = Bound::kCompute;
  return ceiling;
}

std::optional<int> Job::locate(std::uint64_t row, std::uint64_t col) const {
  const auto locate = device_.plugin_.calls().locate;
  const int cpu = locate == nullptr ? -1 : locate(handle_, row, col);
  return cpu < 0 ? std::nullopt : std::optional(cpu);
}

}  // namespace assay
