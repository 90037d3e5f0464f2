#include "job.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

namespace assay::gpu {
namespace {

/// A launch costs the host up to 10 microseconds, so work not much longer goes in batches.
constexpr double kShortSeconds = 100e-6;
constexpr std::uint64_t kBatch = 16;
/// A trial this long is well above the timer's noise.
constexpr double kTrialSeconds = 2e-3;
constexpr int kTrialRounds = 3;
/// Past this much work no further variant is tried, so that a huge GEMM starts promptly.
constexpr double kTuningSeconds = 1.5;

/// A variant, with graphs of it on the operands that it was tuned on.
struct Runner {
  Variant variant;
  std::optional<Graph> single, batch;
  double seconds = 0;  // of an iteration

  void enqueue(const Stream& stream, const assay_matrix* operands, std::uint64_t iterations) const {
    for (; batch && iterations >= kBatch; iterations -= kBatch) stream.replay(*batch);
    for (; iterations > 0; --iterations) {
      single ? stream.replay(*single) : variant.enqueue(operands);
    }
  }
};

class Tuner {
 public:
  Tuner(Queue& queue, const JobSpec& spec, const assay_matrix* operands)
      : queue_(queue), spec_(spec), operands_(operands) {}

  Runner fastest() {
    std::vector<Runner> runners = viable();
    // Taken in turn, so that a clock that is still rising favours none of them.
    for (int round = 0; runners.size() > 1 && round < kTrialRounds && in_budget(); ++round) {
      for (Runner& runner : runners) {
        const double wanted = std::ceil(kTrialSeconds / std::max(runner.seconds, 1e-6));
        const std::uint64_t step = runner.batch ? kBatch : 1;
        const std::uint64_t count = divide_up(static_cast<std::uint64_t>(wanted), step) * step;
        runner.seconds = std::min(runner.seconds, trial(runner, count));
      }
    }
    return std::move(
        *std::min_element(runners.begin(), runners.end(),
                          [](const Runner& a, const Runner& b) { return a.seconds < b.seconds; }));
  }

 private:
  [[nodiscard]] bool in_budget() const { return spent_seconds_ < kTuningSeconds; }

  /// A library may propose an algorithm and then refuse to run it.
  std::vector<Runner> viable() {
    std::vector<Runner> runners;
    std::string refusal = "there is no kernel for this work";
    for (const Variant& variant : spec_.variants) {
      if (!runners.empty() && !in_budget()) break;
      try {
        runners.push_back(warm_up(variant));
      } catch (const sdk::Failure& failure) {
        if (failure.status() != ASSAY_UNSUPPORTED) throw;
        refusal = failure.what();
      }
    }
    if (runners.empty()) throw sdk::Failure(ASSAY_UNSUPPORTED, refusal);
    return runners;
  }

  Runner warm_up(const Variant& variant) {
    Runner runner{variant};
    const auto once = [&] { variant.enqueue(operands_); };
    // A library loads a kernel on its first use, which must not happen inside a capture.
    runner.seconds = time(once);
    if (runner.seconds < kTuningSeconds) runner.seconds = time(once);
    spent_seconds_ += 2 * runner.seconds;
    if (spec_.replay == Replay::kAlways) {
      runner.single = queue_.stream().capture(once);
      trial(runner, 1);
    }
    if (spec_.replay != Replay::kNever && runner.seconds < kShortSeconds) add_batch(runner);
    return runner;
  }

  void add_batch(Runner& runner) {
    try {
      runner.batch = queue_.stream().capture([&] {
        for (std::uint64_t count = 0; count < kBatch; ++count) runner.variant.enqueue(operands_);
      });
    } catch (const sdk::Failure& failure) {
      // Some library kernels cannot be captured, and run as well one by one.
      if (failure.status() == ASSAY_DEVICE_FAULT || failure.status() == ASSAY_DEVICE_ERROR) throw;
      return;
    }
    trial(runner, kBatch);  // the first launch uploads the graph
  }

  double trial(const Runner& runner, std::uint64_t iterations) {
    const double seconds = time([&] { runner.enqueue(queue_.stream(), operands_, iterations); });
    spent_seconds_ += seconds;
    return seconds / static_cast<double>(iterations);
  }

  double time(const Queue::Work& work) {
    return queue_.time([&] {
      if (spec_.begin) spec_.begin();
      work();
    });
  }

  Queue& queue_;
  const JobSpec& spec_;
  const assay_matrix* operands_;
  double spent_seconds_ = 0;
};

class Job final : public sdk::Job {
 public:
  Job(Queue& queue, JobSpec spec, const assay_matrix* operands)
      : queue_(queue),
        spec_(std::move(spec)),
        tuned_on_(operands, operands + spec_.exchangeable_operands),
        runner_(Tuner(queue, spec_, operands).fastest()) {}
  ~Job() override { queue_.stream().wait_ignoring_errors(); }

  [[nodiscard]] std::string kernel() const override { return runner_.variant.name; }

  void run(const assay_matrix* operands, std::uint64_t iterations, std::uint64_t turn) override {
    const bool graphs_fit = std::equal(tuned_on_.begin(), tuned_on_.end(), operands,
                                       [](const assay_matrix& a, const assay_matrix& b) {
                                         return a.buffer == b.buffer && a.offset == b.offset;
                                       });
    if (spec_.begin) queue_.enqueue(spec_.begin);
    if (spec_.rotation) queue_.enqueue([&] { spec_.rotation->before(turn, runner_.seconds); });
    queue_.submit(
        [&] {
          if (graphs_fit) return runner_.enqueue(queue_.stream(), operands, iterations);
          for (std::uint64_t at = 0; at < iterations; ++at) runner_.variant.enqueue(operands);
        },
        spec_.report);
  }

  assay_ceiling ceiling(double /*seconds*/) override {
    return spec_.ceiling ? spec_.ceiling(runner_.seconds) : assay_ceiling{};
  }

 private:
  Queue& queue_;
  JobSpec spec_;
  std::vector<assay_matrix> tuned_on_;
  Runner runner_;
};

}  // namespace

std::unique_ptr<sdk::Job> make_job(Queue& queue, JobSpec spec, const assay_matrix* operands) {
  return std::make_unique<Job>(queue, std::move(spec), operands);
}

std::uint64_t resident_blocks(const Card& card) {
  constexpr std::uint64_t kThreadsPerUnit = 2048;
  return std::max<std::uint64_t>(card.units, 1) * (kThreadsPerUnit / kThreads);
}

std::uint64_t blocks_for(const Card& card, std::uint64_t items) {
  return std::clamp<std::uint64_t>(divide_up(items, kThreads), 1, resident_blocks(card));
}

}  // namespace assay::gpu
