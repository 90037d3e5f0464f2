#include "diagnose/catalog.hpp"

#include <fmt/format.h>

#include <assay/plan.hpp>
#include <map>

#include "core/suggest.hpp"
#include "core/text.hpp"
#include "core/wrap.hpp"

namespace assay {
namespace {

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Woverlength-strings"
constexpr std::string_view kFindingsPage =
#include "findings.inc"
    ;
#pragma GCC diagnostic pop

/// The text under each "### code".
std::map<std::string, std::string> sections() {
  std::map<std::string, std::string> texts;
  std::string code;
  for (const std::string& line : split(kFindingsPage, '\n')) {
    if (line.starts_with('#')) {
      code = line.starts_with("### ") ? line.substr(4) : "";
    } else if (!code.empty()) {
      texts[code] += line + "\n";
    }
  }
  for (auto& [each, text] : texts) text = std::string(trim(text));
  return texts;
}

/// The page's lines are longer than a terminal's.
std::string wrap_paragraphs(const std::string& text) {
  std::vector<std::vector<std::string>> paragraphs(1);
  for (const std::string& line : split(text, '\n')) {
    if (line.empty()) {
      paragraphs.emplace_back();
    } else {
      paragraphs.back().push_back(line);
    }
  }
  const auto wrap = [](const auto& lines) {
    return join(wrap_words(join(lines, " "), kLineWidth), "\n") + "\n";
  };
  return join(texts_of(paragraphs, wrap), "\n");
}

}  // namespace

std::vector<std::string> finding_codes() {
  return texts_of(sections(), [](const auto& each) { return each.first; });
}

std::string list_of_findings() {
  std::string list;
  for (const auto& [code, text] : sections()) {
    list += fmt::format("{:<22}{}\n", code, text.substr(0, text.find_first_of(".\n") + 1));
  }
  return fold_lines(list);
}

std::string explanation_of(const std::string& code) {
  const auto texts = sections();
  const auto found = texts.find(lower(code));
  if (found == texts.end()) {
    throw PlanError(
        fmt::format("Unknown finding code '{}'. {}", code,
                    suggestion(lower(code), finding_codes(), "`assay explain` lists the codes.")));
  }
  return found->first + "\n\n" + wrap_paragraphs(found->second);
}

}  // namespace assay
