#include "report/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <assay/stored.hpp>
#include <tuple>

#include "core/format.hpp"
#include "core/text.hpp"
#include "model/gpus.hpp"
#include "model/health.hpp"
#include "model/names.hpp"
#include "model/result.hpp"
#include "report/health_listing.hpp"
#include "report/history_listing.hpp"
#include "report/side_by_side_listing.hpp"
#include "report/text_job.hpp"

namespace assay {
namespace {

std::vector<std::string> fleet_summary(const Fleet& fleet) {
  std::vector<std::string> notes{
      fmt::format("{} of {} bad", fleet.bad_hosts.size(), counted(fleet.hosts.size(), "host"))};
  if (const auto stale = std::ranges::count_if(fleet.hosts, &Standing::stale))
    notes.push_back(fmt::format("{} stale", stale));
  if (fleet.repeated > 0) notes.push_back(counted(fleet.repeated, "repeat") + " counted once");
  if (fleet.superseded > 0)
    notes.push_back(counted(fleet.superseded, "older report") + " left out");
  if (fleet.unreadable > 0) notes.push_back(counted(fleet.unreadable, "file") + " not read");
  return notes;
}

std::vector<std::string> comparison_summary(const Comparison& comparison) {
  constexpr std::array kWords{"unchanged",
                              "faster",
                              "slower",
                              "unclear",
                              "only in the old report",
                              "only in the new report"};
  std::array<std::size_t, kWords.size()> counts{};
  for (const Change& change : comparison.changes) ++counts[static_cast<std::size_t>(change.trend)];
  std::vector<std::string> notes;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] > 0) notes.push_back(fmt::format("{} {}", counts[i], kWords[i]));
  }
  notes.push_back(fmt::format("tolerance {:g}%", 100 * comparison.tolerance));
  return notes;
}

/// Reports from before minimums were stored do not say which rates were judged.
std::vector<std::string> coverage_of(const Report& report) {
  std::size_t judged = 0;
  std::size_t rates = 0;
  for (const Result& result : report.results) {
    judged += result.expected ? 1 : 0;
    rates += result.expected || result.not_judged ? 1 : 0;
  }
  std::vector<std::string> notes;
  if (rates > 0) notes.push_back(fmt::format("{} of {} judged", judged, counted(rates, "rate")));
  const GpuTally gpus = tally_gpus(report);
  if (const std::size_t seen = gpus.tested + gpus.untested.size(); seen > 0)
    notes.push_back(fmt::format("{} of {} tested", gpus.tested, counted(seen, "GPU")));
  return notes;
}

/// What --fail-on and --ignore changed, so that no verdict hides it.
std::vector<std::string> policy_summary(const Report& report) {
  std::size_t raised = 0;
  std::size_t ignored = 0;
  for (const Finding& finding : report.findings) {
    if (finding.original_severity) ++(finding.severity == Severity::kInfo ? ignored : raised);
  }
  std::vector<std::string> notes;
  if (raised > 0) notes.push_back(counted(raised, "finding") + " failed by --fail-on");
  if (ignored > 0) notes.push_back(counted(ignored, "finding") + " ignored");
  return notes;
}

}  // namespace

const Fleet* fleet_of(const Report& report) {
  return report.analysis && report.analysis->fleet ? &*report.analysis->fleet : nullptr;
}

const Comparison* comparison_of(const Report& report) {
  return report.analysis && report.analysis->comparison ? &*report.analysis->comparison : nullptr;
}

std::string abbreviate_list(const std::vector<std::string>& names, std::size_t most) {
  if (names.size() <= most) return join(names);
  const auto end = names.begin() + static_cast<std::ptrdiff_t>(most);
  return fmt::format("{} and {} more", join({names.begin(), end}), names.size() - most);
}

std::string subject_of(const Report& report) {
  if (const Comparison* pair = comparison_of(report)) {
    return fmt::format("{} at {} compared with {} at {}", pair->new_hosts, pair->new_started,
                       pair->old_hosts, pair->old_started);
  }
  if (const SideBySide* side = side_by_side_of(report))
    return counted(side->machines.size(), "machine") + " side by side";
  if (const Fleet* fleet = fleet_of(report)) return counted(fleet->hosts.size(), "host");
  if (const History* history = history_of(report)) {
    const auto& hosts = history->hosts;
    return "History of " + (hosts.size() == 1 ? hosts[0].host : counted(hosts.size(), "host"));
  }
  return report.hosts.size() == 1 ? report.hosts[0].name : counted(report.hosts.size(), "host");
}

std::string byline_of(const Report& report) {
  return fmt::format("{}{}{}", title_from({report.tool.name, report.tool.version}),
                     report.started.empty() ? "" : ", ", report.started);
}

std::string verdict_summary(const Report& report) {
  const auto verified = std::count_if(report.results.begin(), report.results.end(),
                                      [](const Result& each) { return each.verified; });
  std::vector<std::string> notes;
  if (const Comparison* comparison = comparison_of(report)) {
    notes = comparison_summary(*comparison);
  } else if (!report.results.empty()) {
    const auto declined = static_cast<std::size_t>(
        std::count_if(report.results.begin(), report.results.end(),
                      [](const Result& each) { return each.status == Status::kUnsupported; }));
    notes = {fmt::format("{} of {} verified", verified,
                         counted(report.results.size() - declined, "result"))};
    append(notes, coverage_of(report));
    if (declined > 0) notes.push_back(fmt::format("{} more unsupported", declined));
  } else if (const Fleet* fleet = fleet_of(report)) {
    notes = fleet_summary(*fleet);
  } else if (side_by_side_of(report) != nullptr) {
    notes = {subject_of(report), "no rate is judged against another"};
  } else if (const History* history = history_of(report)) {
    notes = history_summary(*history);
  } else if (report.placement && report.placement->affinity_only) {
    notes = placement_summary(report);
  } else if (!is_health_only(report)) {
    notes = {"nothing was measured"};
    append(notes, coverage_of(report));
  }
  if (std::string health = health_coverage(report); !health.empty())
    notes.push_back(std::move(health));
  if (!report.complete && (!report.results.empty() || is_health_only(report)))
    notes.emplace_back("the run is incomplete");
  append(notes, policy_summary(report));
  if (report.injected) notes.push_back("with an injected fault: " + name_of(*report.injected));
  return join(notes, "; ");
}

Notice notice_of(const Finding& finding) {
  Notice notice{finding.code, finding.severity, "", finding.evidence, finding.remedy};
  if (finding.original_severity) {
    notice.evidence += fmt::format(" Without {}, its severity is {}.",
                                   finding.severity == Severity::kInfo ? "--ignore" : "--fail-on",
                                   name_of(*finding.original_severity));
  }
  notice.command = finding.command.value_or("");
  // It is shown on a line of its own.
  if (!notice.command.empty() && notice.remedy.ends_with(" " + notice.command))
    notice.remedy.resize(notice.remedy.size() - notice.command.size() - 1);
  return notice;
}

std::vector<TextSpan> code_spans(std::string_view text) {
  std::vector<TextSpan> spans;
  while (!text.empty()) {
    const std::size_t open = text.find('`');
    const std::size_t close = open == std::string_view::npos ? open : text.find('`', open + 1);
    const bool has_code = close != std::string_view::npos && close > open + 1;
    spans.push_back({has_code ? text.substr(0, open) : text, false});
    if (!has_code) break;
    spans.push_back({text.substr(open + 1, close - open - 1), true});
    text.remove_prefix(close + 1);
  }
  return spans;
}

std::vector<Notice> notices_of(const Report& report) {
  std::vector<Notice> notices;
  std::vector<std::vector<std::string>> places;
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, std::size_t> seen;
  const std::vector<Finding> findings = group_findings(report);
  for (const Finding& finding : findings) {
    const auto [first, added] =
        seen.try_emplace({finding.code, finding.evidence, finding.remedy}, notices.size());
    if (added) {
      notices.push_back(notice_of(finding));
      places.emplace_back();
    }
    const bool plain_host = report.hosts.size() == 1 && report.hosts[0].name == finding.host;
    std::vector<std::string> words{plain_host ? "" : finding.host,
                                   finding.rank ? fmt::format("rank {}", *finding.rank) : "",
                                   finding.device.value_or("")};
    std::erase(words, "");
    if (!words.empty()) places[first->second].push_back(join(words, " "));
  }
  for (std::size_t i = 0; i < notices.size(); ++i) notices[i].where = abbreviate_list(places[i], 4);
  return notices;
}

Color color_of(Severity severity) {
  return severity == Severity::kInfo   ? Color::kBold
         : severity == Severity::kWarn ? Color::kYellow
                                       : Color::kRed;
}

Color color_of(Verdict verdict) {
  return verdict == Verdict::kPass   ? Color::kGreen
         : verdict == Verdict::kWarn ? Color::kYellow
                                     : Color::kRed;
}

/// Reports come from other machines, and this line goes into a command. So a character that no
/// host name has is written as in a URL.
std::string to_bad_hosts(const Report& report) {
  const auto word = [](const std::string& name) {
    std::string safe;
    for (const char c : name) {
      const bool plain = (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') ||
                         c == '.' || c == '_' || (c == '-' && !safe.empty());
      safe += plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
    return safe;
  };
  const Fleet* fleet = fleet_of(report);
  if (fleet == nullptr || fleet->bad_hosts.empty()) return "";
  return join(texts_of(fleet->bad_hosts, word), ",") + "\n";
}

}  // namespace assay
