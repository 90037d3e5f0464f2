#include <algorithm>
#include <map>
#include <set>

#include "core/format.hpp"
#include "core/text.hpp"
#include "model/check.hpp"
#include "model/names.hpp"
#include "model/result.hpp"
#include "model/workloads.hpp"
#include "report/listings.hpp"
#include "report/summary.hpp"
#include "report/text_parts.hpp"

namespace assay {
namespace {

std::string main_table(const ResultList& results, bool color) {
  std::vector<Row> rows{
      {"work", "in", "engine", "time", "rate", "expected", "ceiling", "share", "bound", "answer"}};
  // Beside other work, there is no room to say where a product lies that the cache does not speed
  // up.
  const bool only_products =
      std::ranges::all_of(results, [](const Result* each) { return each->params.contains("k"); });
  const bool any_cached = std::ranges::any_of(results, [&](const Result* each) {
    return each->level.value_or("memory") != "memory" &&
           (only_products || !each->ceiling || each->ceiling->bound != Bound::kCompute);
  });
  for (const Result* result : results) {
    const auto share = share_of_ceiling(*result);
    rows.push_back({title_of(*result), any_cached ? result->level.value_or("") : "", result->engine,
                    time_cell(*result), rate_text(*result), expected_cell(*result),
                    share ? format_rate(result->ceiling->value, result->rate->unit) : "",
                    share ? format_percent(*share) : "", bound_text(*result), outcome_of(*result)});
  }
  // The share says what the ceiling is. The engine is needed where it tells two rows apart.
  std::set<std::string> titles;
  for (const Row& row : rows) titles.insert(row[0].text);
  std::string alignment = titles.size() == rows.size() ? "llLrrrRrLl" : "lllrrrRrLl";
  // A product is taken to be bound by compute, unless the table says otherwise. Then the bound
  // matters more than the time.
  if (std::ranges::any_of(results, [](const Result* each) { return is_memory_bound(*each); })) {
    alignment[3] = 'R';
    alignment[8] = 'l';
  }
  std::string text = table(rows, alignment, color);
  // Without the ceiling beside it, a share would seem to be one of the expected rate.
  const std::string_view heading = std::string_view(text).substr(0, text.find('\n'));
  if (heading.find("share") != heading.npos && heading.find("ceiling") == heading.npos)
    text += "  " + painted("share: of the ceiling", Color::kDim, color) + "\n";
  return text;
}

std::string metrics_table(const Check& check, const ResultList& results, bool color) {
  const Listing listing = metrics_listing(check, results);
  if (listing.empty()) return "";
  std::string text = "\n" + table(listing.rows, listing.alignment, color);
  if (check.table_note == nullptr) return text;
  return text + painted(std::string("  ") + check.table_note, Color::kDim, color) + "\n";
}

}  // namespace

std::string reasons_text(const ResultList& results) {
  std::map<std::string, std::vector<std::string>> titles;
  for (const Result* result : results) {
    const auto add = [&](const std::string& reason) {
      if (!reason.empty() && !contains(titles[reason], title_of(*result)))
        titles[reason].push_back(title_of(*result));
    };
    if (result->status == Status::kUnsupported) add(result->reason.value_or(""));
    add(note_of(*result));
    add(specification_gap_text(*result));
    if (result->not_judged) add("not judged, since " + *result->not_judged);
  }
  std::string text;
  for (const auto& [reason, works] : titles)
    text += wrapped(abbreviate_list(works) + ": " + reason, 2);
  return text;
}

std::string results_text(const ResultList& results, bool color) {
  ResultList plain = results;
  std::erase_if(plain, [](const Result* each) { return each->params.contains("cpu_node"); });
  std::string text = plain.empty() ? "" : main_table(plain, color);
  for (const Check& check : all_checks()) {
    text += metrics_table(check, results, color);
    if (check.details != nullptr) text += check.details(results, color);
  }
  const std::string reasons = reasons_text(plain);
  return reasons.empty() ? text : text + "\n" + reasons;
}

std::string own_tables(const Report& report, bool of_links, bool color) {
  std::string text;
  for (const Check& check : all_checks()) {
    if (check.own_table == nullptr || (check.job == JobKind::kLinks) != of_links) continue;
    ResultList own;
    for (const Result& result : report.results) {
      if (&check_of(result) == &check) own.push_back(&result);
    }
    if (!own.empty()) text += check.own_table(report, own, color);
  }
  return text;
}

}  // namespace assay
