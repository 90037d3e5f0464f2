#include <fmt/format.h>

#include <assay/stored.hpp>

#include "core/text.hpp"
#include "model/names.hpp"
#include "report/listings.hpp"
#include "report/summary.hpp"

namespace assay {
namespace {

/// Ticket systems refuse long texts.
constexpr std::size_t kTicketRows = 200, kTicketNotices = 50;

/// For text inside a line. The entities also hold where backslashes are not understood.
std::string markdown_text(std::string_view raw) {
  constexpr std::string_view kMarks = "\\`*_[]|~#$@!";
  const std::string text = printable(raw);
  std::string safe;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '<' || c == '>' || c == '&') {
      safe += c == '<' ? "&lt;" : c == '>' ? "&gt;" : "&amp;";
      continue;
    }
    const bool starts_link = text.compare(i, 3, "://") == 0;
    if (starts_link || kMarks.find(c) != std::string_view::npos) safe += '\\';
    safe += c;
  }
  return safe;
}

/// One line cannot leave an indented block. But the indent can be lost in pasting, so a line that
/// could hold a tag or a link goes as escaped text.
std::string markdown_code(std::string_view line) {
  if (line.find_first_of("<[") != std::string_view::npos)
    return "\nCommand: " + markdown_text(line) + "\n";
  return "\n    " + printable(line) + "\n";
}

std::string markdown_table(const Listing& listing) {
  std::string text = "\n## " + listing.heading + "\n\n";
  for (const Row& row : listing.rows) {
    for (const Cell& cell : row) text += "| " + markdown_text(cell.text) + " ";
    text += "|\n";
    if (&row != listing.rows.data()) continue;
    for (const char side : listing.alignment) text += side == 'r' ? "|--:" : "|---";
    text += "|\n";
  }
  return text;
}

std::string markdown_findings(const Report& report) {
  const std::vector<Notice> notices = notices_of(report);
  std::string text = notices.empty() ? "" : "\n## Findings\n";
  for (std::size_t i = 0; i < std::min(notices.size(), kTicketNotices); ++i) {
    const Notice& notice = notices[i];
    text += fmt::format("\n### {}: {}{}\n\n**Evidence:** {}\n\n**Remedy:** {}\n{}",
                        name_of(notice.severity), markdown_text(notice.code),
                        notice.where.empty() ? "" : " on " + markdown_text(notice.where),
                        markdown_text(notice.evidence), markdown_text(notice.remedy),
                        notice.command.empty() ? "" : markdown_code(notice.command));
  }
  if (notices.size() > kTicketNotices)
    text += fmt::format("\n{} more are in the JSON.\n", notices.size() - kTicketNotices);
  return text;
}

}  // namespace

std::string to_markdown(const Report& report) {
  std::string text = "# assay: " + markdown_text(subject_of(report)) + "\n";
  if (has_verdict(report))
    text +=
        fmt::format("\n**Verdict: {}** ({})\n", name_of(report.verdict), verdict_summary(report));
  text += fmt::format("\nBy {}, with seed {}.\n", markdown_text(byline_of(report)), report.seed);
  if (!report.command.empty())
    text += markdown_code(join(texts_of(report.command, shell_word), " "));
  text += markdown_findings(report);
  Listing labels{"Labels", "ll", {{"label", "value"}}};
  for (const auto& [key, value] : report.labels) labels.rows.push_back({key, value});
  if (!labels.empty()) text += markdown_table(labels);
  for (const Listing& listing : listings_of(report, kTicketRows)) text += markdown_table(listing);
  return text;
}

}  // namespace assay
