#include "checks/memtest/tester.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "checks/memtest/patterns.hpp"
#include "core/clock.hpp"
#include "device/sensor_log.hpp"
#include "model/result.hpp"
#include "verify/memory_faults.hpp"

namespace assay::checks::memtest {
namespace {

/// Reading a cell refreshes it, so a weak one shows only if it is left alone. DRAM is refreshed at
/// least every 64 ms, and a hold lasts two such periods, or a share of the pass so far.
constexpr double kLeastHoldSeconds = 0.128;
constexpr double kHoldShare = 0.05;
/// Between sensor readings, and between reports of progress.
constexpr double kPollSeconds = 0.2;
/// The regions that a device with a queue gets at once, so that it seldom waits for the host.
constexpr std::size_t kQueuedRegions = 8;

using Regions = std::span<const Region* const>;

class Tester {
 public:
  Tester(CheckContext& context, const MemtestTask& task, const AddressSpace& space,
         Results& results)
      : context_(context),
        device_(context.device),
        task_(task),
        space_(space),
        results_(results),
        result_(results[0]),
        pass_bytes_(kTransfersPerPass * static_cast<double>(space.bytes())) {}

  void run(const std::function<void()>& after_pattern) {
    context_.injector.interrupt();
    while (passes() != task_.passes && run_pattern()) {
      after_pattern();
      if (++patterns_ % kPatterns.size() == 0) {
        pass_times_.push_back(std::exchange(pass_seconds_, 0));
        moved_bytes_ = 0;
      }
      publish(passes() > 0);
    }
    const std::uint64_t wanted = task_.duration_seconds ? 1 : task_.passes.value_or(1);
    if (passes() < wanted) set_metric(result_, Metric::kMissingPasses, wanted - passes());
    publish(patterns_ > 0);
  }

 private:
  [[nodiscard]] std::uint64_t passes() const { return patterns_ / kPatterns.size(); }
  [[nodiscard]] const TestPattern& pattern() const {
    return kPatterns[patterns_ % kPatterns.size()];
  }

  /// This, `sweep` and `hold` return false if the test must end before they are done.
  bool run_pattern() {
    // A walking bit starts one place further in each pass, and random data is new each time.
    contents_ = {.kind = pattern().kind,
                 .seed = pattern().kind == ASSAY_PATTERN_WALKING_BIT
                             ? passes()
                             : random_word(context_.plan.seed, Stream::kA, patterns_)};
    const std::vector<Region>& regions = space_.regions();
    const Region& picked =
        regions[random_word(context_.plan.seed, Stream::kPicks, patterns_) % regions.size()];
    for (const Step step : pattern().steps) {
      if (!(step == Step::kHold ? hold() : sweep(step))) return false;
      if (step == Step::kWrite) context_.injector.corrupt(device_, picked.words, patterns_);
    }
    require_seeded(device_, picked.under(contents_));
    return true;
  }

  bool sweep(Step step) {
    std::vector<const Region*> order;
    for (const Region& region : space_.regions()) order.push_back(&region);
    if (step == Step::kInvertDown) std::reverse(order.begin(), order.end());
    const std::size_t batch = device_.target().has(ASSAY_DEVICE_ASYNCHRONOUS) ? kQueuedRegions : 1;
    WrongWords wrong;
    Regions left = order;
    while (!left.empty() && may_go_on()) {
      const Regions regions = left.first(std::min(batch, left.size()));
      left = left.subspan(regions.size());
      const double start = now_seconds();
      for (int i = 1; i < context_.injector.repeats(); ++i) {
        step == Step::kWrite ? write(regions) : verify(Step::kVerify, regions, wrong);
      }
      step == Step::kWrite ? write(regions) : verify(step, regions, wrong);
      pass_seconds_ += now_seconds() - start;
      for (const Region* region : regions)
        moved_bytes_ += transfers_of(step) * static_cast<double>(region->bytes());
      if (wrong.count > 0 && result_.status != Status::kFail)
        publish_failure(wrong, describe_wrong_words(wrong, pattern().name));
    }
    if (wrong.count > 0) explain(wrong);
    if (step == Step::kInvertUp || step == Step::kInvertDown) contents_.parameter ^= UINT32_MAX;
    return left.empty();
  }

  void write(Regions regions) {
    for (const Region* region : regions)
      device_.generate(region->words, region->under(contents_).pattern);
    device_.read(regions.back()->words, 0, 0);  // waits for the device
  }

  void verify(Step step, Regions regions, WrongWords& wrong) {
    for (const Region* region : regions) {
      assay_audit audit = region->audit_of(contents_);
      audit.invert = step == Step::kVerify ? 0 : 1;
      audit.descending = step == Step::kInvertDown ? 1 : 0;
      device_.queue(audit);
    }
    for (const Region* region : regions) wrong.add(*region, device_.collect());
  }

  bool hold() {
    const double seconds = std::max(kLeastHoldSeconds, kHoldShare * pass_seconds_);
    set_metric(result_, Metric::kHoldSeconds, seconds);
    for (const double end = now_seconds() + seconds; now_seconds() < end;) {
      if (!may_go_on()) return false;
      device_.expect(0);
      std::this_thread::sleep_for(
          std::chrono::duration<double>(std::min(end - now_seconds(), kPollSeconds / 2)));
    }
    return true;
  }

  /// Also reads the sensors and shows the progress, when that is due.
  bool may_go_on() {
    const double elapsed = now_seconds() - start_;
    if (elapsed >= next_poll_) {
      next_poll_ = elapsed + kPollSeconds;
      const Readings readings = device_.sensors();
      sensors_.add(readings);
      context_.guard->check(readings);
      show_progress(elapsed);
    }
    return !context_.supervisor.stop_requested() &&
           !(task_.duration_seconds && elapsed >= *task_.duration_seconds);
  }

  void show_progress(double elapsed) {
    const double share = moved_bytes_ / pass_bytes_;
    const double done = static_cast<double>(passes()) + share;
    std::optional<double> left;
    if (task_.passes && done > 0) left = elapsed * (static_cast<double>(*task_.passes) / done - 1);
    if (const auto limit = task_.duration_seconds)
      left = std::min(left.value_or(*limit), *limit - elapsed);
    context_.supervisor.progress(
        fmt::format("pass {}{} at {:.0f}%, {}", passes() + 1,
                    task_.passes ? fmt::format(" of {}", *task_.passes) : "", 100 * share,
                    pattern().name),
        left);
  }

  /// Each step sends what is known, since a stopped worker may be killed during the next.
  [[noreturn]] void explain(const WrongWords& wrong) {
    const WrongResult described = examine_wrong_words(device_, space_, wrong, pattern().name);
    publish_failure(wrong, described);
    const WrongResult explained = with_alias(device_, space_, described);
    publish_failure(wrong, explained);
    throw WrongResult(explained);
  }

  void publish_failure(const WrongWords& wrong, const WrongResult& failure) {
    reject(result_, Status::kFail, Cause::kWrongResult, failure.what());
    result_.reason = failure.what();  // `reject` keeps the first
    result_.mismatch = failure.mismatch;
    set_metric(result_, Metric::kErrors, wrong.count);
    publish(false);
  }

  void publish(bool verified) {
    sensors_.annotate(result_);
    set_metric(result_, Metric::kPasses, passes());
    set_metric(result_, Metric::kPatterns, patterns_);
    if (verified) {
      const auto bytes = static_cast<double>(space_.bytes());
      set_metric(result_, Metric::kErrors, std::uint64_t{0});
      set_metric(result_, Metric::kTestedBytes, space_.bytes());
      const bool on_host = device_.target().has(ASSAY_DEVICE_HOST_MEMORY);
      if (const auto total = on_host ? context_.host.memory_bytes : context_.info().memory_bytes)
        set_metric(result_, Metric::kTestedShare, bytes / static_cast<double>(*total));
      result_.seconds = summarize(
          passes() > 0 ? pass_times_ : std::vector{pass_seconds_ * pass_bytes_ / moved_bytes_});
      result_.rate = Rate{pass_bytes_ / result_.seconds->median, "B/s"};
      accept(result_);
    }
    context_.supervisor.update(results_);
  }

  CheckContext& context_;
  OpenDevice& device_;
  const MemtestTask& task_;
  const AddressSpace& space_;
  Results& results_;
  Result& result_;
  double pass_bytes_;  // written or read
  double start_ = now_seconds();
  double next_poll_ = 0;
  assay_pattern contents_{};                   // what the memory should hold now
  std::uint64_t patterns_ = 0;                 // finished, in all passes
  double moved_bytes_ = 0, pass_seconds_ = 0;  // in this pass, without its holds
  std::vector<double> pass_times_;
  SensorLog sensors_;
};

}  // namespace

void run_passes(CheckContext& context, const MemtestTask& task, const AddressSpace& space,
                const std::function<void()>& after_pattern, Results& results) {
  Tester(context, task, space, results).run(after_pattern);
}

}  // namespace assay::checks::memtest
