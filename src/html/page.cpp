#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <assay/stored.hpp>
#include <span>

#include "core/text.hpp"
#include "html/chart.hpp"
#include "html/figures.hpp"
#include "model/names.hpp"
#include "report/listings.hpp"
#include "report/summary.hpp"

namespace assay::html {
namespace {

constexpr std::string_view kStyle =
#include "page.css.inc"
    ;
constexpr std::string_view kScript =
#include "page.js.inc"
    ;

/// A browser lays out this many rows in a few tenths of a second.
constexpr std::size_t kMostRows = 500;
constexpr std::size_t kMostCards = 6, kMostNamedHosts = 40;
/// A longer text may wrap.
constexpr std::size_t kLongCell = 28;

std::string section(const std::string& heading, const std::string& body) {
  return body.empty() ? ""
                      : "<section><h2>" + escape_html(heading) + "</h2>\n" + body + "</section>\n";
}

/// A sentence whose commands are in backticks.
std::string sentence_markup(std::string_view sentence) {
  std::string markup;
  for (const auto& [text, is_code] : code_spans(sentence))
    markup += is_code ? "<code>" + escape_html(text) + "</code>" : escape_html(text);
  return markup;
}

/// The script gives it a button that copies it.
std::string command_markup(const std::string& command) {
  return command.empty() ? "" : "<pre><code>" + escape_html(command) + "</code></pre>";
}

/// The first column that says in colour how each row did. On a phone it stays in view.
std::optional<std::size_t> outcome_column(const Listing& listing) {
  for (std::size_t column = 1; column < listing.alignment.size(); ++column) {
    const auto is_judged = [&](const Row& row) { return row[column].color > Color::kDim; };
    if (std::ranges::any_of(listing.rows, is_judged)) return column;
  }
  return std::nullopt;
}

std::string table_markup(const Listing& listing) {
  constexpr std::array kColorClasses{"",     "",     "dim",
                                     "pass", "warn", "fail"};  // in the order of Color
  const auto outcome = outcome_column(listing);
  std::string markup = R"(<div class="scroll card"><table class="sortable"><thead>)";
  for (const Row& row : listing.rows) {
    const bool head = &row == listing.rows.data();
    markup += "<tr>";
    for (std::size_t column = 0; column < row.size(); ++column) {
      const Cell& cell = row[column];
      const std::string classes = std::string(listing.alignment[column] == 'r' ? "r " : "") +
                                  (cell.text.size() > kLongCell ? "long " : "") +
                                  (column == outcome ? "outcome " : "") +
                                  kColorClasses[static_cast<std::size_t>(cell.color)];
      markup += fmt::format("<{0}{1}{2}>{3}</{0}>", head ? "th" : "td",
                            classes.empty() ? "" : fmt::format(R"( class="{}")", trim(classes)),
                            cell.order ? fmt::format(R"( data-value="{:.12g}")", *cell.order) : "",
                            escape_html(cell.text));
    }
    markup += head ? "</tr></thead><tbody>\n" : "</tr>\n";
  }
  return markup + "</tbody></table></div>\n";
}

std::string header_markup(const Report& report) {
  std::string labels;
  for (const auto& [key, value] : report.labels)
    labels += fmt::format("<li>{}: {}</li>", escape_html(key), escape_html(value));
  const Fleet* fleet = fleet_of(report);
  const std::string bad =
      fleet == nullptr || fleet->bad_hosts.empty()
          ? ""
          : "<p>Hosts to exclude: " +
                escape_html(abbreviate_list(fleet->bad_hosts, kMostNamedHosts)) + ".</p>";
  const std::string verdict = has_verdict(report) ? name_of(report.verdict) : "info";
  return fmt::format(
      R"(<header class="card {0}"><strong id="verdict">{0}</strong><div><h1>{1}</h1>)"
      R"(<p>{2}</p>{3}<p class="dim">{4}</p><ul class="labels">{5}</ul></div></header>)"
      "\n",
      verdict, escape_html(subject_of(report)), escape_html(verdict_summary(report)), bad,
      escape_html(byline_of(report)), labels);
}

std::string notice_heading(const Notice& notice) {
  return fmt::format(R"(<b>{}</b> {} <span class="dim">{}</span>)", name_of(notice.severity),
                     escape_html(notice.code), escape_html(notice.where));
}

std::string notice_body(const Notice& notice) {
  return fmt::format("<p>{}</p><p><em>Remedy</em> {}</p>{}", sentence_markup(notice.evidence),
                     sentence_markup(notice.remedy), command_markup(notice.command));
}

std::string cards_markup(std::span<const Notice> notices) {
  std::string markup;
  for (const Notice& notice : notices) {
    markup += fmt::format(R"(<article class="card {}"><h3>{}</h3>{}</article>)"
                          "\n",
                          name_of(notice.severity), notice_heading(notice), notice_body(notice));
  }
  return markup;
}

/// Each takes one line until it is opened.
std::string further_notices_markup(std::span<const Notice> notices) {
  std::string markup;
  for (const Notice& notice : notices.first(std::min(notices.size(), kMostRows))) {
    markup += fmt::format(R"(<details class="card {}"><summary>{}</summary>{}</details>)"
                          "\n",
                          name_of(notice.severity), notice_heading(notice), notice_body(notice));
  }
  if (notices.size() > kMostRows)
    markup += fmt::format(R"(<p class="dim">{} more in the JSON</p>)", notices.size() - kMostRows);
  return markup;
}

}  // namespace
}  // namespace assay::html

namespace assay {

std::string to_html(const Report& report) {
  using namespace html;
  const std::vector<Notice> all = notices_of(report);
  const std::span notices(all);
  const std::size_t cards = std::min(notices.size(), kMostCards);
  std::string figures;
  for (const auto draw :
       {change_bars, side_by_side_bars, distributions, model_bars, ceiling_bars, rooflines,
        memory_charts, size_charts, burn_charts, placement_maps, link_matrices, history_charts})
    figures += draw(report);
  std::string body =
      header_markup(report) + section("Findings", cards_markup(notices.first(cards)));
  if (!figures.empty()) body += section("Figures", R"(<div class="figures">)" + figures + "</div>");
  body += section("More findings", further_notices_markup(notices.subspan(cards)));
  for (const Listing& listing : listings_of(report, kMostRows))
    body += section(listing.heading, table_markup(listing));
  body += section("Command", command_markup(join(texts_of(report.command, shell_word), " ")));
  return fmt::format(R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>assay: {}</title>
<style>{}</style></head>
<body><main>{}</main>
<script>{}</script></body></html>
)",
                     escape_html(subject_of(report)), kStyle, body, kScript);
}

}  // namespace assay
