#include "core/text.hpp"

#include <fmt/format.h>

#include <assay/assay.hpp>
#include <set>

#include "core/format.hpp"
#include "model/health.hpp"
#include "model/names.hpp"
#include "model/result.hpp"
#include "report/analysis_text.hpp"
#include "report/health_listing.hpp"
#include "report/history_listing.hpp"
#include "report/listings.hpp"
#include "report/model_listing.hpp"
#include "report/side_by_side_listing.hpp"
#include "report/summary.hpp"
#include "report/text_job.hpp"
#include "report/text_parts.hpp"

namespace assay {
namespace {

/// A fleet can have thousands, and the worst come first.
constexpr std::size_t kMostNotices = 20, kMostLines = 200;

std::string devices_text(const Report& report, bool color) {
  std::map<std::pair<std::string_view, std::string_view>, std::vector<const Result*>> results;
  for (const Result& result : report.results) {
    if (check_of(result).own_table == nullptr)
      results[{result.host, result.device}].push_back(&result);
  }
  std::string text;
  const auto add = [&](std::string_view host, std::string_view id, const std::string& summary) {
    const auto own = results.extract({host, id});
    if (!own) return;
    const std::string name =
        report.hosts.size() > 1 ? fmt::format("{} {}:", host, id) : fmt::format("{}:", id);
    // A model's results are in the tables of its phases.
    const std::string body =
        report.model ? reasons_text(own.mapped()) : results_text(own.mapped(), color);
    text += fmt::format("\n{} {}\n{}", painted(printable(name), Color::kBold, color),
                        printable(summary), body);
  };
  for (const Device& device : report.devices) add(device.host, device.id, device_summary(device));
  for (const Result& result : report.results) add(result.host, result.device, "");
  return text;
}

std::string listing_text(const Listing& listing, bool color) {
  if (listing.empty()) return "";
  const Listing shown = trim_listing(listing, kMostLines);
  return "\n" + painted(shown.heading, Color::kBold, color) + "\n" +
         table(shown.rows, shown.alignment, color);
}

std::string listings_text(const std::vector<Listing>& listings, bool color) {
  std::string text;
  for (const Listing& listing : listings) text += listing_text(listing, color);
  return text;
}

/// Those with one reason share a line.
std::string skipped_text(const Report& report) {
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const Skipped& each : report.skipped) by_reason[each.reason].push_back(each.what);
  if (by_reason.empty()) return "";
  std::string text = "\nSkipped:\n";
  for (const auto& [reason, parts] : by_reason) text += wrapped(join(parts) + ": " + reason, 2);
  return text;
}

std::string body_text(const Report& report, const TextStyle& style) {
  if (const Comparison* comparison = comparison_of(report)) {
    return comparison_text(*comparison, style.color);
  }
  if (const Fleet* fleet = fleet_of(report); fleet != nullptr && report.hosts.empty()) {
    return fleet_text(*fleet, style.color);
  }
  if (const SideBySide* side = side_by_side_of(report))
    return side_by_side_text(*side, style.color);
  if (const History* history = history_of(report)) return history_text(*history, style.color);
  if (is_health_only(report) && !style.machine) {
    std::string text;
    if (report.hosts.size() == 1) {
      const Host& host = report.hosts[0];
      text = printable(host_summary(host)) + "\n";
      if (!host.health->sources.empty()) text += wrapped("Read: " + join(host.health->sources), 0);
    }
    return text + listing_text(health_listing(report), style.color) + skipped_text(report);
  }
  if (has_cluster_view(report)) {
    return cluster_text(report, style.color) + listings_text(model_listings(report), style.color) +
           (style.machine ? machine_text(report, style.color) : "") + skipped_text(report);
  }
  std::string text;
  if (style.machine || !report.measuring) {
    text += machine_text(report, style.color);
  } else {
    for (const Host& host : report.hosts) text += printable(host_summary(host)) + "\n";
  }
  return text + listings_text(phase_listings(report), style.color) +
         devices_text(report, style.color) + own_tables(report, true, style.color) +
         listings_text(model_listings(report), style.color) + skipped_text(report);
}

/// Past the limit, each code is still shown once.
std::string findings_text(const Report& report, bool color) {
  std::string text;
  std::set<std::string> codes;
  std::map<std::string, std::size_t> hidden;
  std::size_t shown = 0;
  for (const Notice& notice : notices_of(report)) {
    if (codes.insert(notice.code).second || shown < kMostNotices) {
      text += "\n" + notice_text(notice, color);
      ++shown;
    } else {
      ++hidden[notice.code];
    }
  }
  if (!hidden.empty()) {
    const auto count = [](const auto& each) {
      return fmt::format("{} {}", each.second, each.first);
    };
    text += "\n" + wrapped("Not shown: " + join(texts_of(hidden, count)) +
                               ". Use --json to see all findings.",
                           0);
  }
  return text.empty() && has_verdict(report) ? "\nFindings: none\n" : text;
}

std::string verdict_text(const Report& report, bool color) {
  const Fleet* fleet = fleet_of(report);
  const bool any_bad = fleet != nullptr && !fleet->bad_hosts.empty();
  const std::string bad_hosts =
      any_bad ? "\n" + wrapped("Bad hosts: " + abbreviate_list(fleet->bad_hosts, kMostNotices), 0)
              : "";
  const std::string verdict =
      "Verdict: " + painted(name_of(report.verdict), color_of(report.verdict), color);
  const std::string basis = verdict_summary(report);
  const std::string line = verdict + " (" + printable(basis) + ")";
  // The verdict is always on the last line, where scripts look for it.
  return bad_hosts + "\n" +
         (shown_width(line) <= kLineWidth ? line : wrapped(basis + ".", 0) + verdict) + "\n";
}

}  // namespace

std::string notice_text(const Notice& notice, bool color) {
  const std::string heading = painted(name_of(notice.severity) + ": " + printable(notice.code),
                                      color_of(notice.severity), color) +
                              (notice.where.empty() ? "" : " on " + printable(notice.where));
  return fold_lines(heading + "\n") + wrapped(notice.evidence, 2) +
         wrapped("Remedy: " + notice.remedy, 2) +
         (notice.command.empty() ? "" : command_lines(notice.command, 4));
}

std::string to_text(const Report& report, const TextStyle& style) {
  const std::string end = findings_text(report, style.color) +
                          (has_verdict(report) ? verdict_text(report, style.color) : "");
  if (style.brief && has_verdict(report)) return end.substr(1);
  const std::string tool = printable(title_from({report.tool.name, report.tool.version}));
  std::string text = painted(tool, Color::kBold, style.color) +
                     (report.started.empty() ? "" : ", " + printable(report.started)) + "\n";
  for (const auto& [key, value] : report.labels)
    text += printable(fmt::format("{}: {}", key, value)) + "\n";
  return fold_lines(text + body_text(report, style)) + end;
}

}  // namespace assay
