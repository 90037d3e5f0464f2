#include <fmt/format.h>

#include <assay/stored.hpp>

#include "core/format.hpp"
#include "core/text.hpp"
#include "model/names.hpp"
#include "report/listings.hpp"
#include "report/summary.hpp"
#include "report/ticket.hpp"

namespace assay {
namespace {

/// Ticket systems refuse long texts.
constexpr std::size_t kTicketRows = 200, kTicketNotices = 50, kTicketParts = 16, kTicketFaults = 20;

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

/// The marks round code can be lost in pasting, so text that could then be a tag or a link is never
/// written as code.
bool is_safe_as_code(std::string_view text) {
  return text.find("](") == std::string_view::npos && text.find('<') == std::string_view::npos;
}

/// A sentence whose commands are in backticks.
std::string markdown_sentence(std::string_view sentence) {
  std::string text;
  for (const auto& [piece, is_code] : code_spans(sentence))
    text += is_code && is_safe_as_code(piece) ? "`" + printable(piece) + "`" : markdown_text(piece);
  return text;
}

/// One line cannot leave an indented block.
std::string markdown_code(std::string_view line) {
  if (!is_safe_as_code(line)) return "\n&emsp;" + markdown_text(line) + "\n";
  return "\n    " + printable(line) + "\n";
}

std::string markdown_table(const Listing& listing) {
  std::string text = "\n## " + markdown_text(listing.heading) + "\n\n";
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
                        markdown_sentence(notice.evidence), markdown_sentence(notice.remedy),
                        notice.command.empty() ? "" : markdown_code(notice.command));
  }
  if (notices.size() > kTicketNotices)
    text += fmt::format("\n{} more are in the JSON.\n", notices.size() - kTicketNotices);
  return text;
}

std::string markdown_fault(const LoggedFault& fault) {
  std::string when = fault.count == 1 ? "once" : counted(fault.count, "time");
  if (!fault.first.empty()) when += (fault.count > 1 ? ", first at " : ", at ") + fault.first;
  if (fault.count > 1 && !fault.last.empty()) when += ", last at " + fault.last;
  return "\nThe kernel logged this " + markdown_text(when) + ":\n" + markdown_code(fault.message);
}

std::string markdown_part(SuspectPart part) {
  part.facts.heading = "Part: " + part.title;
  std::string text = markdown_table(part.facts);
  for (std::size_t i = 0; i < std::min(part.faults.size(), kTicketFaults); ++i)
    text += markdown_fault(part.faults[i]);
  if (part.faults.size() > kTicketFaults)
    text += fmt::format("\n{} more are in the JSON.\n", part.faults.size() - kTicketFaults);
  return part.command.empty() ? text : text + "\nTo repeat it:\n" + markdown_code(part.command);
}

}  // namespace

std::string to_markdown(const Report& report) {
  std::string text = "# assay: " + markdown_text(subject_of(report)) + "\n";
  if (has_verdict(report))
    text += fmt::format("\n**Verdict: {}** ({})\n", name_of(report.verdict),
                        markdown_text(verdict_summary(report)));
  text += fmt::format("\nBy {}, with seed {}.\n", markdown_text(byline_of(report)), report.seed);
  if (!report.command.empty())
    text += markdown_code(join(texts_of(report.command, shell_word), " "));
  text += markdown_findings(report);
  for (const SuspectPart& part : suspect_parts(report, kTicketParts)) text += markdown_part(part);
  Listing labels{"Labels", "ll", {{"label", "value"}}};
  for (const auto& [key, value] : report.labels) labels.rows.push_back({key, value});
  if (!labels.empty()) text += markdown_table(labels);
  for (const Listing& listing : listings_of(report, kTicketRows)) text += markdown_table(listing);
  return text;
}

}  // namespace assay
