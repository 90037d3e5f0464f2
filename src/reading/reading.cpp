#include "reading/reading.hpp"

#include <fmt/format.h>

#include <array>
#include <assay/stored.hpp>
#include <cstring>
#include <ctime>
#include <filesystem>

#include "diagnose/diagnose.hpp"
#include "model/parts.hpp"
#include "reading/foreign.hpp"
#include "reading/json_text.hpp"
#include "reading/limits.hpp"
#include "reading/nccl_log.hpp"
#include "reading/script.hpp"
#include "reading/text_file.hpp"
#include "report/report_fields.hpp"

namespace assay {
namespace {

void require_report(Element json, ListBudget& budget) {
  Report head;
  const auto schema = member_of(json, "schema");
  const bool marked = schema && schema->is_number();
  if (marked) FieldReader{json, budget}("tool", head.tool);
  if (!marked || (head.tool.name != "assay" && !is_foreign(head)))
    throw PlanError("it is JSON, but no report of assay's or of the PyTorch benchmark script's");
  FieldReader{json, budget}("schema", head.schema);
  if (head.schema > Report().schema) {
    throw PlanError(fmt::format("it has the newer schema {}, and this assay reads {}; update assay",
                                head.schema, Report().schema));
  }
  if (head.schema < 1) throw PlanError(fmt::format("there is no schema {}", head.schema));
  for (const char* key : {"verdict", "hosts", "results"}) {
    if (!member_of(json, key))
      throw PlanError(fmt::format("it lacks \"{}\", which every report has", key));
  }
  if (const Element results = *member_of(json, "results"); results.is_array())
    require_few_results(length_of(results));
}

void require_sense(const Report& report) {
  for (std::size_t i = 0; i < report.hosts.size(); ++i) {
    if (report.hosts[i].name.empty()) throw PlanError(fmt::format("hosts[{}] has no name", i));
  }
  for (std::size_t i = 0; i < report.results.size(); ++i) {
    const Result& result = report.results[i];
    if (result.check.empty() || result.host.empty())
      throw PlanError(fmt::format("results[{}] lacks its check or its host", i));
    if (result.rate && !(result.rate->value > 0))
      throw PlanError(fmt::format("results[{}].rate has no value above 0", i));
    if (result.seconds && !(result.seconds->median > 0))
      throw PlanError(fmt::format("results[{}].seconds has no median above 0", i));
  }
}

/// In one form that sorts, since a host's newest report is the one that counts. A time without a
/// zone stays so.
std::string plain_time(const std::string& text) {
  if (text.empty()) return text;
  std::tm parts{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  if (rest == nullptr) rest = strptime(text.c_str(), "%Y-%m-%d %H:%M:%S", &parts);
  if (rest != nullptr && *rest == '.') rest += 1 + std::strspn(rest + 1, "0123456789");
  const bool zoned = rest != nullptr && *rest != '\0';
  if (zoned) rest = strptime(rest, "%z", &parts);
  if (rest == nullptr || *rest != '\0')
    throw PlanError(fmt::format("its time '{:.40}' is not like 2026-01-31T09:30:00Z", text));
  const long offset_seconds = parts.tm_gmtoff;
  const std::time_t utc = timegm(&parts) - offset_seconds;
  std::array<char, 32> shown{};
  std::strftime(shown.data(), shown.size(), "%Y-%m-%dT%H:%M:%S", gmtime_r(&utc, &parts));
  return shown.data() + std::string(zoned ? "Z" : "");
}

/// Release 0.1 stored no parts, and had a finding's command only at the end of its remedy.
void migrate(Report& report) {
  for (Finding& finding : report.findings) {
    for (const std::string_view lead : {"Run: ", ": assay "}) {
      const std::size_t at = finding.remedy.find(lead);
      if (!finding.part && !finding.command && at != std::string::npos)
        finding.command = finding.remedy.substr(at + lead.find(':') + 2);
    }
  }
  add_parts(report);
}

Report report_in(Element json, const std::string& unnamed_host, ListBudget budget) {
  Report report;
  if (is_script_output(json)) {
    report = report_of_script(json, unnamed_host, budget);
  } else {
    require_report(json, budget);
    decode(json, report, budget);
    require_sense(report);
  }
  require_short_names(report);
  report.started = plain_time(report.started);
  migrate(report);
  require_ended(report);
  return report;
}

/// Small files share a parser, whose pages would otherwise be faulted in anew for each.
Report report_in_bytes(std::string bytes, const std::string& unnamed_host) {
  bytes = as_utf8(std::move(bytes));
  if (nccl_log::is_log(bytes)) {
    Report report = nccl_log::report_of(nccl_log::tests_in(bytes), unnamed_host);
    require_short_names(report);
    add_parts(report);
    return report;
  }
  bytes = without_script_banner(std::move(bytes));
  constexpr std::size_t kSmallBytes = 1 << 20;
  thread_local JsonParser kept;
  JsonParser own;
  JsonParser& parser = bytes.size() <= kSmallBytes ? kept : own;
  const ListBudget budget{list_budget_bytes(bytes.size())};
  return report_in(json_in(std::move(bytes), parser), unnamed_host, budget);
}

}  // namespace

Report read_report(const std::string& path, const std::string& unnamed_host) {
  try {
    return report_in_bytes(file_bytes(path), unnamed_host);
  } catch (const FieldError& error) {
    throw PlanError(fmt::format("cannot read {}: {} {}", path,
                                error.path.empty() ? "it" : error.path.substr(1), error.what()));
  } catch (const std::bad_alloc&) {
    throw std::runtime_error("there is too little memory to read " + path);
  } catch (const std::exception& error) {
    throw PlanError(fmt::format("cannot read {}: {}", path, error.what()));
  }
}

Report read_report(const std::string& path) {
  return read_report(path, path == "-" ? "unnamed" : std::filesystem::path(path).stem().string());
}

}  // namespace assay
