#include "fleet/thoroughness.hpp"

#include <algorithm>
#include <array>

#include "core/statistics.hpp"
#include "core/text.hpp"
#include "fleet/node.hpp"
#include "fleet/peer_key.hpp"
#include "model/check.hpp"
#include "model/findings.hpp"
#include "model/result.hpp"

namespace assay {
namespace {

/// Free memory, and the moment at which a person stops a burn, are never quite the same.
constexpr double kNearlyAsMuch = 0.95;
/// A burn without a limit was meant to go on, however soon it failed. This is `check`'s shortest.
constexpr double kLeastOpenBurnSeconds = 60;

bool is_same_test(const Sample& a, const Sample& b) {
  return a.slot == b.slot && a.work->scope.test == b.work->scope.test;
}

double default_iterations() { return static_cast<double>(StoppingRule().min_samples); }

bool is_as_long(const Node& later, const Sample& own, const Node& failed, const Sample& other) {
  const TestScope& wanted = other.work->scope;
  // A complete run kept to its duration, unless --iters ended it.
  const double seconds =
      std::max<double>(own.effort.seconds, later.asked_iterations ? 0 : own.work->scope.seconds);
  if (wanted.passes > 0) return own.effort.iterations >= wanted.passes;
  if (failed.asked_iterations || (wanted.seconds == 0 && !wanted.sustained)) {
    return std::max<double>(own.effort.iterations,
                            later.asked_iterations.value_or(default_iterations())) >=
           failed.asked_iterations.value_or(default_iterations());
  }
  if (wanted.seconds > 0) return seconds >= kNearlyAsMuch * wanted.seconds;
  return seconds >= kNearlyAsMuch * std::max<double>(other.effort.seconds, kLeastOpenBurnSeconds);
}

bool is_as_large(const Sample& own, const Sample& other) {
  const TestScope& done = own.work->scope;
  const TestScope& wanted = other.work->scope;
  const bool as_much_memory =
      wanted.memory.empty() || wanted.memory == done.memory ||
      (other.effort.bytes > 0 && own.effort.bytes >= kNearlyAsMuch * other.effort.bytes);
  return as_much_memory && (done.size > 0 ? done.size : own.effort.bytes) >= wanted.size &&
         done.threads >= wanted.threads && (done.library.empty() || done.library == wanted.library);
}

/// Without an --expect file, a run cannot have these.
bool needs_expectations(const Finding& finding) {
  constexpr std::array kCodes{Code::kBelowExpected, Code::kRegression, Code::kDeviceCount,
                              Code::kPortCount, Code::kPortSlow};
  return contains(kCodes, finding.code);
}

/// --strict, --fail-on and --ignore change a finding's severity, so only its absence counts.
bool lacks_findings(const Node& later, const Node& failed) {
  return std::ranges::none_of(failed.findings, [&](const Finding& each) {
    return is_blame(each) &&
           (later.codes.contains({each.code, each.device.value_or("")}) ||
            (failed.has_expectations && !later.has_expectations && needs_expectations(each)));
  });
}

}  // namespace

TestScope scope_of(const Result& result) {
  const auto number = [&](const char* key) { return number_in(result.params, key).value_or(0); };
  Result unsized{.check = result.check, .params = result.params};
  for (const char* key : {"m", "n", "k", "bytes", "memory"}) unsized.params.erase(key);
  const double size = number("m") > 0 ? number("m") * number("n") * number("k")
                                      : std::max(number("bytes"), number("n"));
  return {peer_key(unsized, false),
          text_in(result.params, "isa") + text_in(result.params, "blas"),
          text_in(result.params, "memory"),
          is_sustained(result),
          has_metric(result, Metric::kShapesTried) ? 0 : size,
          number("threads"),
          number("duration_seconds"),
          number("passes")};
}

Effort effort_of(const Result& result) {
  const auto either = [&](Metric first, Metric second) {
    const auto value = metric_of(result, first);
    return static_cast<float>(
        std::clamp(value ? *value : metric_of(result, second).value_or(0), 0.0, 1e30));
  };
  return {either(Metric::kElapsedSeconds, Metric::kTotalSeconds),
          either(Metric::kPasses, Metric::kIterations),
          either(Metric::kTestedBytes, Metric::kMemoryUsedBytes)};
}

bool is_same_kind(const Node& later, const Node& earlier) {
  if (earlier.samples.empty() && earlier.link_tests.empty()) {
    return earlier.only_health ? later.read_health
                               : later.measuring && later.subcommand == earlier.subcommand;
  }
  const auto is_repeated = [&](const Sample& sample) {
    return sample.status == Status::kUnsupported ||
           std::ranges::any_of(later.samples, [&](auto& own) { return is_same_test(own, sample); });
  };
  return std::ranges::includes(later.link_tests, earlier.link_tests) &&
         std::ranges::all_of(earlier.samples, is_repeated);
}

bool clears(const Node& later, const Node& failed) {
  if (!is_same_kind(later, failed) || !lacks_findings(later, failed)) return false;
  const auto has_failed = [](const Sample& each) { return each.status == Status::kFail; };
  // If no test failed, the fault is on record, and any part of the load may have caused it.
  const bool by_a_test = std::ranges::any_of(failed.samples, has_failed);
  if (!by_a_test && !std::ranges::includes(later.health_sources, failed.health_sources))
    return false;
  return std::ranges::all_of(failed.samples, [&](const Sample& sample) {
    if (by_a_test ? !has_failed(sample) : !sample.verified) return true;
    return std::ranges::any_of(later.samples, [&](const Sample& own) {
      return own.verified && is_same_test(own, sample) && is_as_large(own, sample) &&
             is_as_long(later, own, failed, sample);
    });
  });
}

}  // namespace assay
