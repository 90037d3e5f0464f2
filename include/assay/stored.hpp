// Reading stored reports, comparing them, and writing them in other formats.
#pragma once

#include <assay/report.hpp>
#include <string>
#include <vector>

namespace assay {

/// One of assay's reports, or the JSON of the common PyTorch benchmark script; "-" is standard
/// input. Throws PlanError, naming the file and the cause.
Report read_report(const std::string& path);

/// The report, judged against these expectations in place of its own. Throws PlanError if it is
/// the analysis of other reports.
Report with_expectations(Report report, const std::vector<Expectation>& expectations);

inline constexpr double kDefaultMaxAgeSeconds = 7 * 86400;

struct FleetOptions {
  double max_age_seconds = kDefaultMaxAgeSeconds;
  std::vector<std::string> hosts{};         // each must have a report that is not stale
  std::optional<std::string> group_by{};    // a label; peers have the same value
  std::vector<Expectation> expectations{};  // every report is judged against them
  std::optional<double> now{};              // in seconds since 1970; absent: the system's clock
  std::vector<std::string> fail_on{}, ignore{};  // codes, for each report's own findings
};

/// Outliers, drift and failures among the reports in these files and folders. A file that cannot
/// be read is a finding. Throws PlanError if no file can be read, or if a path does not exist.
Report fleet(const std::vector<std::string>& paths, const FleetOptions& options = {});

struct HistoryOptions {
  std::vector<std::string> hosts{};  // only these, and the GPUs that have been in them
  std::optional<double> since_seconds{};
  std::optional<double> now{};
  std::vector<std::string> fail_on{}, ignore{};  // codes, for each report's own findings
};

/// Each host and device over time, with its steps, declines and faults. It reads as `fleet` does.
Report history(const std::vector<std::string>& paths, const HistoryOptions& options = {});

/// Adds the same analysis to the findings and the verdict of a report that covers many hosts.
/// A report of one host is returned unchanged.
Report with_fleet(Report report);

inline constexpr double kDefaultTolerance = 0.05;

/// The newer report's results, compared with those of the older report. Reports of different
/// hardware are put side by side.
Report compare(const Report& older, Report newer, double tolerance = kDefaultTolerance);

/// Each device's best rate in each kind of work. `prices` is empty, or has what each report's
/// machine costs an hour. Throws PlanError for bad prices, and for a report without a host.
Report side_by_side(const std::vector<Report>& reports, const std::vector<double>& prices = {});

std::string to_csv(const Report& report);
std::string to_html(const Report& report);
std::string to_markdown(const Report& report);
std::string to_prometheus(const Report& report);
/// A fleet's bad hosts as one line for `sbatch --exclude`.
std::string to_bad_hosts(const Report& report);

}  // namespace assay
