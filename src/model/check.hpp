// A check's descriptor: all that the rest of assay knows about it. Each folder of src/checks/ has
// one, and docs/extending.md shows how to write one.
#pragma once

#include <assay/report.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/command.hpp"
#include "model/metrics.hpp"

namespace assay {

struct CheckContext;  // measure/context.hpp
struct Case;          // measure/context.hpp
struct Subject;       // diagnose/rule.hpp
struct Note;          // diagnose/rule.hpp

using ResultList = std::vector<const Result*>;

enum class CheckKind { kCompute, kBandwidth, kState };

/// What a check's worker needs.
enum class JobKind {
  kDevice,     // one device; GPUs are measured together, and the CPU alone
  kSustained,  // one device, with all others under load at the same time
  kRanks,      // one device on every rank, in step
  kLinks,      // several devices or ranks
  kProbe       // no open device
};

enum class Role {
  kWork,     // it says what was measured
  kShape,    // likewise, unless a search chose it
  kSetting,  // it says how the work was run, so `compare` may pair results that differ in it
  kIgnored   // it has no effect on the rate
};

/// One key of a result's `params`.
struct Parameter {
  std::string_view key;
  std::string_view option{};  // the option, or the operand's name; empty if there is none
  Role role = Role::kWork;
  /// The option's argument, if it differs from the value. Returning nullopt omits the option, and
  /// an empty string makes it a flag.
  std::optional<std::string> (*argument)(const Result& result) = nullptr;
};

/// What sets a result's rate.
enum class RateSource {
  kDevice,
  kHost,    // also the host or the operating system, so no minimum applies
  kErratic  // it varies too much between runs of a healthy machine to be compared
};

struct Minimum {
  double share_of_ceiling = 0;
  const char* why_none = "this check has no known minimum";
};

/// The second part of a key such as `gemm.fp32` in an --expect file.
struct ExpectKey {
  std::string_view parameter;    // empty if the check has no such keys
  std::string_view placeholder;  // such as TYPE
  /// The parameter's value for the key. Throws PlanError if there is none.
  std::string (*value_for)(std::string_view key) = nullptr;
};

/// One column of a check's table of metrics.
struct Column {
  const char* heading;
  Metric metric;
  std::string (*format)(double value, std::string_view rate_unit) = nullptr;
};

enum class Plot { kNone, kByMatrixSize, kByWorkingSet, kRooflineOnly };

/// Only the name is required.
struct Check {
  std::string_view name;
  CheckKind kind = CheckKind::kBandwidth;
  JobKind job = JobKind::kDevice;
  std::vector<Parameter> parameters{};

  // Running it.
  /// Its command, whose options make its task. Without one, it runs as `check --only NAME`.
  Command (*command)(Plan& plan) = nullptr;
  /// Whether a task is its own. A NamedTask with its name always is.
  bool (*owns)(const Task& task) = nullptr;
  /// Throws PlanError for a task that is out of range.
  void (*validate)(const Task& task) = nullptr;
  std::vector<Case> (*cases)(CheckContext& context, const Task& task) = nullptr;
  /// Fills in its own part of the report from this rank's results so far.
  void (*summarize)(const Task& task, Report& report) = nullptr;

  // Its part in `assay check`.
  std::optional<Level> first_level{};
  /// Without this, it gets a NamedTask with no settings.
  std::vector<Task> (*tasks_at)(CheckContext& context, Level level) = nullptr;
  /// What it leaves out at that level. The report has the host and its devices.
  std::vector<Skipped> (*skipped_at)(Level level, const Report& report, int ranks) = nullptr;

  // Judging it.
  ExpectKey expect_key{};
  Minimum (*minimum)(const Device& device, const Result& result) = nullptr;
  RateSource (*rate_source)(const Result& result) = nullptr;
  /// Its own rules, on one device, on one host, and on the whole job.
  void (*device_rule)(const Subject& subject, std::vector<Note>& notes) = nullptr;
  std::vector<Finding> (*host_rule)(const Report& report) = nullptr;
  std::vector<Finding> (*job_rule)(Report& report) = nullptr;
  /// Without this, a result is about its device.
  Part (*part)(const Report& report, const Result& result) = nullptr;

  // Showing it.
  /// Without this, its name and the values of its parameters.
  std::string (*title)(const Result& result) = nullptr;
  /// What its results share at any size, such as "gemm fp32", to line up unlike machines. Without
  /// this, only results with the same title are lined up.
  std::string (*kind_of_work)(const Result& result) = nullptr;
  /// A remark on one result, for every format that people read; empty for none.
  std::string (*note)(const Result& result) = nullptr;
  /// A table of metrics under the device's main table, and a line under that.
  std::vector<Column> columns{};
  const char* table_note = nullptr;
  /// More text there. It gets all of the device's results.
  std::string (*details)(const ResultList& results, bool color) = nullptr;
  /// Its results in all of the report, which then stay out of the devices' tables.
  std::string (*own_table)(const Report& report, const ResultList& results, bool color) = nullptr;
  Plot plot = Plot::kNone;
  /// The operations of one iteration, for a stream's place in the roofline chart.
  double (*operations)(const Result& result) = nullptr;
};

template <class... Kinds>
bool is_task_of(const Task& task) {
  return (std::holds_alternative<Kinds>(task) || ...);
}

/// In the order in which `assay check` runs them. checks/all.cpp has the list.
const std::vector<Check>& all_checks();
/// Null if there is none.
const Check* check_named(std::string_view name);
/// Null for a CheckTask, and for an unknown name.
const Check* check_of(const Task& task);
/// A check of a later release gets the defaults, so that its results still print and compare.
const Check& check_of(const Result& result);

/// Whether the plan has a task of its own with such a worker.
bool has_job(const Plan& plan, JobKind job);
bool is_about_link(const Result& result);
std::string note_of(const Result& result);
bool is_sustained(const Result& result);
Role role_of(const Result& result, std::string_view key);
RateSource rate_source_of(const Result& result);

}  // namespace assay
