#include "checks/link/transfers.hpp"

#include <algorithm>
#include <set>

#include "core/clock.hpp"
#include "diagnose/repeat.hpp"
#include "measure/context.hpp"
#include "model/result.hpp"
#include "verify/seeded.hpp"

namespace assay {
namespace {

/// Long enough that timer resolution and cold caches do not matter.
constexpr double kBatchSeconds = 0.01;
constexpr std::uint64_t kLargestBatch = 1 << 20;
constexpr std::uint64_t kLatencyBytes = 8;

}  // namespace

Words payload(std::uint64_t seed, std::uint32_t weight, std::uint64_t bytes) {
  Words words(words_in(bytes));
  // Knuth's linear congruential generator. Its high bits are enough to make all blocks differ.
  std::uint64_t state = random_word(seed, Stream::kA, 0);
  for (std::uint32_t& word : words) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    word = (static_cast<std::uint32_t>(state >> 32) | 1U) * weight;
  }
  return words;
}

void inject_fault(Words& words, std::optional<Fault> fault) {
  // The lowest clear bit, so that the flips of several members cannot cancel in a sum.
  if (fault == Fault::kBitflip) words[words.size() / 2] |= words[words.size() / 2] + 1;
  if (fault == Fault::kZero) std::fill(words.begin(), words.end(), 0);
  if (fault == Fault::kNan) words[words.size() / 2] = ~words[words.size() / 2];
}

std::vector<std::uint64_t> sizes_of(const LinkTask& task, std::uint64_t large) {
  if (task.bytes.empty()) return {kLatencyBytes, large};
  const std::set sizes(task.bytes.begin(), task.bytes.end());
  return {sizes.begin(), sizes.end()};
}

std::vector<double> sample_transfers(const Plan& plan,
                                     const std::function<double(std::uint64_t)>& batch) {
  // The first transfer makes the connection.
  for (std::uint64_t i = 0; i < plan.warmup.value_or(1); ++i) batch(1);
  std::uint64_t count = 1;
  // Require two long batches in a row, since one interruption would leave the batch too small.
  for (int long_ones = 0; long_ones < 2 && count < kLargestBatch;) {
    long_ones = batch(count) < kBatchSeconds ? 0 : long_ones + 1;
    if (long_ones == 0) count *= 2;
  }
  const StoppingRule rule{5, 0.1, 0.3};
  const std::uint64_t repeats = FaultInjector(plan.inject, plan.seed).repeats();
  std::vector<double> samples;
  const double start = now_seconds();
  do {
    samples.push_back(batch(count * repeats) / static_cast<double>(count));
  } while (plan.iterations ? samples.size() < *plan.iterations
                           : !rule.satisfied(samples, now_seconds() - start));
  return samples;
}

Result blank_link_result(const Rank& rank, const LinkStep& step, const Transfer& transfer) {
  const std::string via = name_of(step.via);
  Result result{"link",     rank.host, rank.rank, via, step.place.module == "hip" ? "rccl" : via,
                step.params};
  result.params.insert({{"op", name_of(transfer.op)}, {"bytes", transfer.bytes}});
  return result;
}

void accept_transfers(Result& result, const std::vector<double>& samples, std::uint64_t members) {
  result.seconds = summarize(samples);
  result.rate = Rate{*number_in(result.params, "bytes") / result.seconds->median, "B/s"};
  set_metric(result, Metric::kSpread, relative_spread(samples));
  if (members > 0) {
    const LinkOp op = named<LinkOp>(text_in(result.params, "op")).value();
    set_metric(result, Metric::kBusRate,
               result.rate->value * bus_factor(op, static_cast<double>(members)));
  }
  accept(result);
}

double bus_factor(LinkOp op, double members) {
  if (op < LinkOp::kAllReduce) return 1;
  return (op == LinkOp::kAllReduce ? 2 : 1) * (members - 1) / members;
}

std::size_t keep_best_link(std::vector<Result>& results, Result result) {
  const auto earlier = std::ranges::find_if(results, [&](const Result& each) {
    return each.device == result.device && each.rate && is_same_work(each, result);
  });
  if (earlier == results.end()) {
    results.push_back(std::move(result));
    return results.size() - 1;
  }
  const std::uint64_t count =
      count_in(earlier->metrics, name_of(Metric::kMeasurements)).value_or(1);
  const bool measured = result.verified;
  keep_better(*earlier, std::move(result));
  if (measured) set_metric(*earlier, Metric::kMeasurements, count + 1);
  return earlier - results.begin();
}

}  // namespace assay
