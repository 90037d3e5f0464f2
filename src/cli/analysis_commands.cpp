#include <assay/stored.hpp>
#include <memory>

#include "cli/options.hpp"
#include "core/format.hpp"
#include "diagnose/catalog.hpp"
#include "model/parse.hpp"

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

void require_files(const Paths& paths, std::size_t count, const std::string& usage) {
  if (paths.size() == count) return;
  throw PlanError("`" + usage + "` takes " + counted(count, "file") + ", but got " +
                  std::to_string(paths.size()));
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

Command fleet_command(Invocation& invocation) {
  auto paths = std::make_shared<Paths>();
  return {"fleet",
          "Find outliers, configuration drift and failures in many reports",
          "assay fleet reports/ --html fleet.html\n"
          "sbatch --exclude=\"$(assay fleet reports/ --bad-hosts)\" job.sh",
          {paths_option("PATH", "Report files, or folders to search for *.json", paths),
           {"--bad-hosts", "", "Print only the hosts to exclude from jobs, for sbatch --exclude",
            [&](const std::string&) {
              invocation.destinations.push_back({to_bad_hosts, "--bad-hosts", "-"});
            }}},
          [paths, &invocation] {
            if (paths->empty()) throw PlanError("`assay fleet PATH...` needs reports or a folder");
            invocation.produce = [paths, plan = invocation.plan] {
              return stamp_report(fleet(*paths), plan);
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
  return {"compare",
          "Compare two reports, and fail on a regression",
          "assay compare before.json after.json\nassay compare old.json new.json --tolerance 10",
          {paths_option("FILES", "The old report, then the new one", paths),
           {"--tolerance", "PERCENT", "Ignore changes in a rate up to this percentage (default: 5)",
            [tolerance](const std::string& text) { *tolerance = parse_tolerance(text); }}},
          [paths, tolerance, &invocation] {
            require_files(*paths, 2, "assay compare OLD NEW");
            invocation.produce = [paths, tolerance, plan = invocation.plan] {
              const Report older = read_report((*paths)[0]);
              return stamp_report(compare(older, read_report((*paths)[1]), *tolerance), plan);
            };
          },
          CommandKind::kReadsReports};
}

Command report_command(Invocation& invocation) {
  auto paths = std::make_shared<Paths>();
  return {"report",
          "Print a saved report, or convert it to another format",
          "assay report node7.json --html node7.html\nassay report node7.json --markdown -",
          {paths_option("FILE", "A report, or the PyTorch script's JSON (- for standard input)",
                        paths)},
          [paths, &invocation] {
            require_files(*paths, 1, "assay report FILE");
            invocation.produce = [paths, plan = invocation.plan] {
              return apply_options(read_report((*paths)[0]), plan);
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
  return {fleet_command(invocation), compare_command(invocation),
          with_expect_output(report_command(invocation), invocation), explain_command(invocation)};
}

}  // namespace assay::cli
