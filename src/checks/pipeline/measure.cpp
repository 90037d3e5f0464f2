// D = A + B; E = D * C + B; sum(E).
#include <fmt/format.h>

#include <array>
#include <cmath>

#include "checks/pipeline/pipeline.hpp"
#include "measure/sizing.hpp"
#include "measure/specified_rate.hpp"
#include "measure/stream.hpp"
#include "model/metrics.hpp"
#include "model/names.hpp"
#include "verify/evidence.hpp"

namespace assay {
namespace {

constexpr std::size_t kInputs = 3, kD = 3, kE = 4;
constexpr std::array kStreams{Stream::kA, Stream::kB, Stream::kC};
constexpr std::array kExactStreams{Stream::kExactA, Stream::kExactB, Stream::kExactC};
/// The number of passes over a vector that common benchmark scripts assume.
constexpr double kNominalPasses = 7;
/// Relative to the sum of magnitudes.
constexpr double kSumTolerance = 1e-6;

struct Mode {
  assay_op op;
  std::size_t vectors;
  double passes;
};

/// In the order of PipelineMode.
constexpr std::array kModes{Mode{ASSAY_OP_FUSED, 5, 5}, Mode{ASSAY_OP_REDUCE, 3, 3},
                            Mode{ASSAY_OP_STAGED, 5, 8}};

class Pipeline {
 public:
  Pipeline(CheckContext& context, const Mode& mode, std::uint64_t n)
      : context_(context),
        mode_(mode),
        work_(stream_work(context, mode.op, n)),
        vectors_(context, work_, specs()) {}

  void measure(Result& result) {
    const double vector_bytes = 4 * static_cast<double>(work_.n);
    // Integers first: their sum is exact, so a single missing or wrong element is detected.
    for (std::size_t i = 0; i < kInputs; ++i) {
      vectors_.load(i, ASSAY_PATTERN_INTEGERS, kExactStreams[i], 3);
    }
    Job job(context_.device, work_, vectors_.first(mode_.vectors), ample_seconds(vector_bytes));
    Workload workload{{&job}};
    if (stores()) workload.output = vectors_[kD];
    poison();
    const assay_outcome exact = execute(context_, workload, 1);
    require_sum(exact.sum, 1, audit(), 0);

    load_random(result);
    Sampling sampling = sampling_of(context_, workload, mode_.passes * vector_bytes, "B/s");
    sampling.warmed_seconds = exact.seconds;
    sampling.before_last = [&] { poison(); };
    const Totals totals = sample(context_, sampling, result);
    vectors_.require_inputs();
    const assay_outcome truth = audit();
    require_sum(totals.sum, totals.iterations, truth, kSumTolerance);
    set_metric(result, Metric::kResult, totals.sum);
    // Short work was repeated for its timing, but the sum and the total time are those of --iters.
    if (const auto asked = context_.plan.iterations; asked && *asked != totals.iterations) {
      const assay_outcome own = execute(context_, workload, *asked);
      require_sum(own.sum, *asked, truth, kSumTolerance);
      set_metric(result, Metric::kResult, own.sum);
      set_metric(result, Metric::kIterations, *asked);
      set_metric(result, Metric::kTotalSeconds, own.seconds);
    }
    set_metric(result, Metric::kNominalRate,
               kNominalPasses * vector_bytes / result.seconds->median);
    label_level(context_, result, 4 * work_.n * mode_.vectors);
    if (context_.is_cpu()) record_memory_specification(context_.host, result);
  }

 private:
  [[nodiscard]] bool stores() const { return mode_.vectors > kInputs; }
  [[nodiscard]] bool transfers() const {
    return context_.device.target().has(ASSAY_DEVICE_TRANSFERS);
  }

  [[nodiscard]] std::vector<OperandSpec> specs() const {
    std::vector all(mode_.vectors, vector_of(work_.n));
    if (transfers()) all.push_back(vector_of(work_.n, ASSAY_PLACE_PINNED));
    return all;
  }

  void poison() {
    for (std::size_t i = kInputs; i < mode_.vectors; ++i) context_.device.poison(vectors_[i]);
  }

  /// Across a link, the inputs that are timed arrive from pinned host memory.
  void load_random(Result& result) {
    double transfer_seconds = 0;
    for (std::size_t i = 0; i < kInputs; ++i) {
      vectors_.load(i, ASSAY_PATTERN_UNIFORM, kStreams[i]);
      if (!transfers()) continue;
      const assay_matrix pinned = vectors_[mode_.vectors];
      const assay_work copy = stream_work(context_, ASSAY_OP_COPY, work_.n);
      const double guess = ample_seconds(4 * static_cast<double>(work_.n));
      // The device generates far faster than the host, so the host's copy comes from it.
      Job(context_.device, copy, {vectors_[i], pinned}, guess).run(1);
      Job upload(context_.device, copy, {pinned, vectors_[i]}, guess);
      context_.device.poison(vectors_[i]);
      transfer_seconds += upload.run(1).seconds;
      vectors_.require_copy_of(i, i, "an input that went to the host and back");
    }
    if (transfers()) set_metric(result, Metric::kTransferSeconds, transfer_seconds);
  }

  /// Checks the vectors, and returns what the sum should be.
  assay_outcome audit() {
    assay_audit of_e{.rule = ASSAY_RULE_PIPELINE,
                     .inputs = {vectors_[0], vectors_[1], vectors_[2]}};
    if (stores()) {
      assay_audit of_d = of_e;
      of_d.rule = ASSAY_RULE_TRIAD;
      of_d.scalar = 1;
      of_d.subject = vectors_[kD];
      vectors_.require(of_d, "D");
      of_e.subject = vectors_[kE];
    }
    const assay_outcome truth = vectors_.require(of_e, "E");
    vectors_.require_untouched();
    return truth;
  }

  void require_sum(double sum, std::uint64_t iterations, const assay_outcome& truth,
                   double tolerance) const {
    // D * C is rounded before B cancels it, so a tiny E can be off by far more than its own ulp.
    const double rounding = tolerance == 0 ? 0 : 0x1p-23 * std::sqrt(static_cast<double>(work_.n));
    const double mean = sum / static_cast<double>(iterations);
    if (!(std::abs(mean - truth.sum) <= tolerance * truth.magnitude + rounding)) {
      throw WrongResult(
          fmt::format("the sum is {}, but the fp64 reference is {}", mean, truth.sum));
    }
  }

  CheckContext& context_;
  Mode mode_;
  assay_work work_;
  Vectors vectors_;
};

}  // namespace

Cases cases_of(CheckContext& context, const PipelineTask& task) {
  Cases cases;
  for (const PipelineMode mode : task.modes) {
    cases.push_back({{blank_result(context, "pipeline", {{"n", task.n}, {"mode", name_of(mode)}})},
                     expected_stream_seconds(context, 20 * static_cast<double>(task.n)),
                     [mode, n = task.n](CheckContext& on, Results& results) {
                       Pipeline(on, kModes[static_cast<std::size_t>(mode)], n).measure(results[0]);
                       accept(results[0]);
                     }});
  }
  return cases;
}

}  // namespace assay
