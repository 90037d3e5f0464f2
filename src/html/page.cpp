#include <fmt/format.h>

#include <array>
#include <assay/stored.hpp>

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

std::string section(const std::string& heading, const std::string& body) {
  return body.empty() ? ""
                      : "<section><h2>" + escape_html(heading) + "</h2>\n" + body + "</section>\n";
}

std::string table_markup(const Listing& listing) {
  constexpr std::array kColorClasses{"",     "",     "dim",
                                     "pass", "warn", "fail"};  // in the order of Color
  std::string markup = R"(<div class="scroll card"><table class="sortable"><thead>)";
  for (const Row& row : listing.rows) {
    const bool head = &row == listing.rows.data();
    markup += "<tr>";
    for (std::size_t column = 0; column < row.size(); ++column) {
      const Cell& cell = row[column];
      const std::string classes = std::string(listing.alignment[column] == 'r' ? "r " : "") +
                                  (cell.text.size() > 40 ? "long " : "") +
                                  kColorClasses[static_cast<std::size_t>(cell.color)];
      markup += fmt::format("<{0}{1}{2}>{3}</{0}>", head ? "th" : "td",
                            classes.empty() ? "" : fmt::format(R"( class="{}")", trim(classes)),
                            cell.order ? fmt::format(R"( data-order="{:g}")", *cell.order) : "",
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

std::string notice_markup(const Notice& notice) {
  return fmt::format(
      R"(<article class="card {0}"><h3><b>{0}</b> {1} <span class="dim">{2}</span></h3>)"
      "<p>{3}</p><p><em>Remedy</em> {4}</p>{5}</article>\n",
      name_of(notice.severity), escape_html(notice.code), escape_html(notice.where),
      escape_html(notice.evidence), escape_html(notice.remedy),
      notice.command.empty() ? "" : "<pre>" + escape_html(notice.command) + "</pre>");
}

}  // namespace
}  // namespace assay::html

namespace assay {

std::string to_html(const Report& report) {
  using namespace html;
  std::string cards;
  Listing rest{"More findings", "llll", {{"finding", "where", "evidence", "remedy"}}};
  std::size_t count = 0;
  for (const Notice& notice : notices_of(report)) {
    if (count++ < kMostCards) {
      cards += notice_markup(notice);
    } else {
      rest.rows.push_back({{notice.code, color_of(notice.severity)},
                           notice.where,
                           notice.evidence,
                           notice.remedy + " " + notice.command});
    }
  }
  std::string figures;
  for (const auto draw : {change_bars, distributions, ceiling_bars, size_charts, memory_charts,
                          rooflines, burn_charts, placement_maps, link_matrices})
    figures += draw(report);
  std::string body = header_markup(report) + section("Findings", cards);
  if (!figures.empty()) body += section("Figures", R"(<div class="figures">)" + figures + "</div>");
  if (!rest.empty()) body += section(rest.heading, table_markup(trim_listing(rest, kMostRows)));
  for (const Listing& listing : listings_of(report, kMostRows))
    body += section(listing.heading, table_markup(listing));
  if (!report.command.empty())
    body +=
        section("Command",
                "<pre>" + escape_html(join(texts_of(report.command, shell_word), " ")) + "</pre>");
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
