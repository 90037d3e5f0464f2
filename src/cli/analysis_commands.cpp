#include <unistd.h>

#include <algorithm>
#include <array>
#include <assay/expectations.hpp>
#include <assay/stored.hpp>
#include <memory>

#include "cli/options.hpp"
#include "cli/outputs.hpp"
#include "diagnose/catalog.hpp"
#include "fleet/host_names.hpp"
#include "model/findings.hpp"
#include "model/parse.hpp"
#include "report/summary.hpp"

namespace assay::cli {
namespace {

using Paths = std::vector<std::string>;

Option paths_option(const std::string& name, const std::string& help,
                    const std::shared_ptr<Paths>& paths) {
  return {name, name, help, [paths](const std::string& text) {
            if (text.empty()) throw_bad_value(text, "a path");
            paths->push_back(text);
          }};
}

Report apply_options(Report report, const Plan& plan) {
  for (const auto& [key, value] : plan.labels) report.labels[key] = value;
  report.strict |= plan.strict;
  if (plan.strict && report.verdict == Verdict::kWarn) report.verdict = Verdict::kFail;
  return report;
}

/// For a report that this command created, as opposed to one that it only read.
Report stamp_report(Report report, const Plan& plan) {
  report.tool = {.version = version()};
  report.command = plan.command;
  return apply_options(std::move(report), plan);
}

/// With a report on standard output, findings are printed only if the exit code is not 0. But
/// nobody should miss that a file or a host was not judged.
Report say_what_was_left_out(Report report, const Invocation& invocation) {
  constexpr std::array kCodes{Code::kUnreadableReport, Code::kSkippedFile, Code::kInjectedReport,
                              Code::kFutureReport, Code::kHostStale};
  const auto is_stdout = [](const Destination& each) { return each.path == "-"; };
  if (exit_code(report.verdict) != 0 || std::ranges::none_of(invocation.destinations, is_stdout))
    return report;
  for (const Notice& notice : notices_of(report)) {
    if (!contains(kCodes, notice.code)) continue;
    const std::string where = notice.where.empty() ? "" : " on " + notice.where;
    write_all(STDERR_FILENO, printable(notice.code + where + ": " + notice.evidence) + "\n");
  }
  return report;
}

Option expect_option(const std::shared_ptr<std::vector<Expectation>>& expectations) {
  return {"--expect", "FILE", "Judge against this TOML file of minimum rates and device counts",
          [expectations](Text text) { append(*expectations, read_expectations(text)); }};
}

double parse_age(Text text) {
  const double seconds = parse_duration(text);
  if (!(seconds >= 1 && seconds < 1e12)) throw_bad_value(text, "a duration such as 36h or 30d");
  return seconds;
}

Command fleet_command(Invocation& invocation) {
  auto paths = std::make_shared<Paths>();
  auto options = std::make_shared<FleetOptions>();
  return {
      "fleet",
      "Find outliers, configuration drift and failures in many reports",
      "assay fleet reports/ --html fleet.html\n"
      "assay fleet reports/ --max-age 36h\n"
      "sbatch --exclude=\"$(assay fleet reports/ --bad-hosts)\" job.sh",
      {paths_option("PATH", "Report files, or folders to search for *.json", paths),
       {"--bad-hosts", "", "Print only the hosts to exclude from jobs, for sbatch --exclude",
        [&](const std::string&) {
          invocation.destinations.push_back({to_bad_hosts, "--bad-hosts", "-"});
        }},
       {"--max-age", "DURATION", "A host is stale if its newest report is older (default: 7d)",
        [options](Text text) { options->max_age_seconds = parse_age(text); }},
       {"--hosts", "LIST", "Hosts that must have a report that is not stale, such as n[01-64]",
        [options](Text text) { append(options->hosts, expand_host_list(text)); }},
       {"--group-by", "LABEL", "Compare a host only with those that have its value of this label",
        [options](Text text) { options->group_by = text; }},
       expect_option({options, &options->expectations})},
      [paths, options, &invocation] {
        if (paths->empty()) throw PlanError("`assay fleet PATH...` needs reports or a folder");
        options->fail_on = invocation.plan.fail_on;
        options->ignore = invocation.plan.ignore;
        invocation.produce = [paths, options, asked = invocation] {
          return say_what_was_left_out(stamp_report(fleet(*paths, *options), asked.plan), asked);
        };
      },
      CommandKind::kReadsReports};
}

Command history_command(Invocation& invocation) {
  auto paths = std::make_shared<Paths>();
  auto options = std::make_shared<HistoryOptions>();
  return {"history",
          "Show each host and device over time, and find steps and declines",
          "assay history reports/\nassay history reports/ --html history.html",
          {paths_option("PATH", "Report files, or folders to search for *.json", paths),
           {"--host", "NAME", "Show only this host, and the GPUs that have been in it",
            [options](Text text) { append(options->hosts, expand_host_list(text)); }},
           {"--since", "DURATION", "Leave out reports that are older than this, such as 90d",
            [options](Text text) { options->since_seconds = parse_age(text); }}},
          [paths, options, &invocation] {
            if (paths->empty())
              throw PlanError("`assay history PATH...` needs reports or a folder");
            options->fail_on = invocation.plan.fail_on;
            options->ignore = invocation.plan.ignore;
            invocation.produce = [paths, options, asked = invocation] {
              return say_what_was_left_out(stamp_report(history(*paths, *options), asked.plan),
                                           asked);
            };
          },
          CommandKind::kReadsReports};
}

double parse_tolerance(std::string_view text) {
  const double percent = parse_number(text.substr(0, text.size() - (text.ends_with('%') ? 1 : 0)));
  if (percent >= 100) throw_bad_value(text, "a percentage under 100");
  return percent / 100;
}

Command compare_command(Invocation& invocation) {
  auto paths = std::make_shared<Paths>();
  auto tolerance = std::make_shared<double>(kDefaultTolerance);
  auto prices = std::make_shared<std::vector<double>>();
  return {
      "compare",
      "Find a regression between two runs, or put machines side by side",
      "assay compare before.json after.json\nassay compare old.json new.json --tolerance 10\n"
      "assay compare small.json large.json gpu.json --price 0.10,1.50,2.99",
      {paths_option("FILES", "The old report and the new one, or one for each machine", paths),
       {"--tolerance", "PERCENT", "Ignore changes in a rate up to this percentage (default: 5)",
        [tolerance](const std::string& text) { *tolerance = parse_tolerance(text); }},
       {"--price", "AMOUNT,...", "What each report's machine costs an hour, in the reports' order",
        [prices](Text text) {
          for (const std::string& each : split_list(text)) prices->push_back(parse_number(each));
        }}},
      [paths, tolerance, prices, &invocation] {
        if (paths->size() < 2) {
          throw PlanError("`assay compare FILES...` takes 2 files or more, but got " +
                          std::to_string(paths->size()));
        }
        invocation.produce = [paths, tolerance, prices, plan = invocation.plan] {
          std::vector<Report> reports;
          for (const std::string& path : *paths) reports.push_back(read_report(path));
          return stamp_report(reports.size() == 2 && prices->empty()
                                  ? compare(reports[0], std::move(reports[1]), *tolerance)
                                  : side_by_side(reports, *prices),
                              plan);
        };
      },
      CommandKind::kReadsReports};
}

Command report_command(Invocation& invocation) {
  auto paths = std::make_shared<Paths>();
  auto expectations = std::make_shared<std::vector<Expectation>>();
  return {"report",
          "Print a saved report, or convert it to another format",
          "assay report node7.json --html node7.html\nassay report node7.json --markdown -",
          {paths_option(
               "FILE",
               "A report, a log of nccl-tests, or the PyTorch script's JSON (- for standard input)",
               paths),
           expect_option(expectations)},
          [paths, expectations, &invocation] {
            if (paths->size() != 1) {
              throw PlanError("`assay report FILE` takes 1 file, but got " +
                              std::to_string(paths->size()));
            }
            invocation.produce = [paths, expectations, plan = invocation.plan] {
              Report report = read_report((*paths)[0]);
              if (!expectations->empty())
                report = with_expectations(std::move(report), *expectations);
              return apply_options(std::move(report), plan);
            };
          },
          CommandKind::kReadsReports};
}

Command explain_command(Invocation& invocation) {
  auto codes = std::make_shared<std::vector<std::string>>();
  return {"explain",
          "Explain a finding and what to do about it",
          "assay explain\nassay explain cpus-busy",
          {{"CODE", "CODE", "A finding code (default: list all codes)",
            [=](const std::string& text) { codes->push_back(text); }, finding_codes()}},
          [=, &invocation] {
            invocation.answer =
                codes->empty() ? list_of_findings() : join(texts_of(*codes, explanation_of), "\n");
          },
          CommandKind::kExplains};
}

}  // namespace

std::vector<Command> analysis_commands(Invocation& invocation) {
  return {fleet_command(invocation), history_command(invocation), compare_command(invocation),
          with_expect_output(report_command(invocation), invocation), explain_command(invocation)};
}

}  // namespace assay::cli
