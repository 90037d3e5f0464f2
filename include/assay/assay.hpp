// The library: a Plan goes in, and a Report comes out.
#pragma once

#include <assay/plan.hpp>
#include <assay/report.hpp>
#include <functional>
#include <optional>
#include <string>

namespace assay {

struct Progress {
  std::string device, activity;
  std::size_t done = 0, total = 0;  // cases on that device
  std::optional<double> seconds_left;
  std::string stage{};  // how far the activity has got; empty if it does not say
};

/// Every member is optional, and is called on the thread that called `run`.
struct Observer {
  /// Called several times a second.
  std::function<void(const Progress&)> progress;
  /// Called as results arrive, with the report so far. It has a verdict, and is marked incomplete.
  std::function<void(const Report&)> update;
  /// Called at the end of each report interval of a burn, with its result so far.
  std::function<void(const Result&, const Interval&)> interval;
  /// Polled ten times a second. Once true, `run` returns within two seconds with what was done.
  std::function<bool()> stop_requested;
};

/// Measures in worker processes, and installs no signal handler. Throws PlanError before anything
/// runs if the plan is invalid. Device errors are in the report.
Report run(const Plan& plan, const Observer& observer = {});

/// 0 for `pass` and `warn`, 1 for `fail`, 3 for `error`.
int exit_code(Verdict verdict);

std::string to_json(const Report& report);

struct TextStyle {
  bool color = false;
  bool brief = false;    // only findings and the verdict
  bool machine = false;  // the full description of the machine
};
std::string to_text(const Report& report, const TextStyle& style = {});

const char* version();

}  // namespace assay
