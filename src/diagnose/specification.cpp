#include "diagnose/specification.hpp"

#include <fmt/format.h>

#include "core/format.hpp"
#include "core/text.hpp"
#include "diagnose/replay.hpp"
#include "model/metrics.hpp"
#include "model/result.hpp"

namespace assay {
namespace {

/// A loop on registers reaches over 90% on a core that it has to itself.
constexpr double kLeastShareOfWidth = 0.7;

std::string gigahertz(double hertz) { return fmt::format("{:.2f} GHz", hertz / 1e9); }

std::optional<Factor> low_clock_factor(const Subject& subject, const Result& result) {
  const auto clock = metric_of(result, Metric::kMeasuredClockHertz);
  const auto base = subject.host.base_clock_hertz;
  if (!clock || !base || *clock >= metric_of(result, Metric::kLeastClockHertz).value_or(0))
    return std::nullopt;
  return Factor{fmt::format("the cores ran at {} under load, but their base clock is {}",
                            gigahertz(*clock), gigahertz(*base)),
                *clock / *base};
}

std::optional<Factor> low_work_factor(const Subject& subject, const Result& result) {
  const auto work = metric_of(result, Metric::kOperationsPerCycle);
  const auto width = metric_of(result, Metric::kSpecifiedPerCycle);
  // Two virtual CPUs may be the threads of one core, and another guest may have the other thread.
  if (subject.host.hypervisor || !work || !width || *work >= kLeastShareOfWidth * *width)
    return std::nullopt;
  return Factor{
      fmt::format("each core did {:.1f} operations per cycle, but is made for {:g}", *work, *width),
      *work / *width};
}

/// A product's figures come from a few milliseconds, so most products must agree.
void add_if_usual(const Subject& subject, Notes& notes, Code code, const auto& factor_of,
                  const char* remedy) {
  const auto probed = results_where(
      subject, [](const Result& each) { return has_metric(each, Metric::kMeasuredClockHertz); });
  const auto low = results_where(
      subject, [&](const Result& each) { return factor_of(subject, each).has_value(); });
  if (2 * low.size() <= probed.size()) return;
  notes.push_back(
      {code, Severity::kWarn,
       fmt::format("{}: {}.", titles_of(low), describe_factors({*factor_of(subject, *low[0])}, 1)),
       remedy, low, replay_command(subject, *low[0])});
}

}  // namespace

std::string specification_note(const Result& result) {
  std::vector<std::string> figures;
  if (const auto clock = metric_of(result, Metric::kMeasuredClockHertz)) {
    const auto width = metric_of(result, Metric::kSpecifiedPerCycle);
    const double work = metric_of(result, Metric::kOperationsPerCycle).value_or(0);
    // The specification is a lower limit if the cores differ, or the name does not tell the model.
    const std::string of_width = width >= work / 1.05 ? fmt::format(" of {:g}", *width) : "";
    figures.push_back(fmt::format("{} under load, {:.1f}{} operations per cycle and core",
                                  gigahertz(*clock), work, of_width));
  }
  if (const auto rate = metric_of(result, Metric::kSpecifiedRate); rate && result.rate)
    figures.push_back(specified_rate_text(result) + " is " + format_rate(*rate, result.rate->unit));
  return join(figures, "; ");
}

std::string specified_rate_text(const Result& result) {
  const auto cores = count_in(result.metrics, name_of(Metric::kCores));
  return cores ? "the peak of " + counted(*cores, "core") + " at the base clock"
               : "the peak of the filled memory channels";
}

std::vector<Factor> core_factors(const Subject& subject, const Result& result) {
  std::vector<Factor> factors;
  for (const auto cause : {low_clock_factor, low_work_factor}) {
    if (const auto factor = cause(subject, result)) factors.push_back(*factor);
  }
  return factors;
}

void cores_below_specification(const Subject& subject, Notes& notes) {
  const auto by_policy = [&](const Result& each) {
    return clock_factor(subject, each).has_value();
  };
  if (results_where(subject, by_policy).empty()) {
    add_if_usual(subject, notes, Code::kSlowClock, low_clock_factor,
                 subject.host.hypervisor
                     ? "Ask the provider for another host. Measure again:"
                     : "Look for a power cap or a failed power supply in the BMC, and check the "
                       "BIOS power profile and the cooling. Measure again:");
  }
  add_if_usual(subject, notes, Code::kLowWorkPerCycle, low_work_factor,
               "Look for other work on the cores' SMT siblings, for a BIOS setting that narrows "
               "AVX-512, and for clock modulation by the BMC. Measure again:");
}

}  // namespace assay
