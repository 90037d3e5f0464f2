#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "device/job.hpp"
#include "measure/context.hpp"

namespace assay {

/// Jobs that together make one iteration.
struct Workload {
  std::vector<Job*> jobs;
  std::optional<assay_matrix> output;  // where an injected fault goes; absent: into the outcome
};

/// Runs each job, and returns the last one's outcome with the time of all.
/// `meanwhile` is called while the device works.
assay_outcome execute(CheckContext& context, const Workload& workload, std::uint64_t iterations,
                      const std::function<void()>& meanwhile = {});

struct Sampling {
  double work;  // of one iteration
  std::string_view unit;
  std::function<assay_outcome(std::uint64_t iterations, const std::function<void()>& meanwhile)>
      step;
  Job* job = nullptr;                   // names the kernel and knows the ceiling
  std::function<void()> before_last{};  // poisons the outputs, which the last sample must rewrite
  std::function<void()> before_each{}, after_each{};  // of the samples, outside their time
  double warmed_seconds = 0;                          // by one iteration that has already run
  std::uint64_t max_batch = 1 << 20;
};

/// The usual sampling of a workload, whose last job counts as its kernel.
Sampling sampling_of(CheckContext& context, const Workload& workload, double work,
                     std::string_view unit);

struct Totals {
  std::uint64_t iterations = 0;
  double seconds = 0, sum = 0;
  assay_outcome last{};
  std::uint64_t last_iterations = 0;
};

/// Sets the result's time, rate, ceiling and sensors, and leaves its answer to be checked.
Totals sample(CheckContext& context, const Sampling& sampling, Result& result);

}  // namespace assay
