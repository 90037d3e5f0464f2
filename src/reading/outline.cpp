#include "reading/outline.hpp"

#include <map>
#include <set>

#include "core/utc.hpp"
#include "model/findings.hpp"
#include "reading/json_text.hpp"
#include "reading/text_file.hpp"

namespace assay {
namespace {

/// The longest name that DNS allows.
constexpr std::size_t kLongestOutlineText = 253;
/// The file may have been refused for its size, and must not cost more memory here.
constexpr std::size_t kMostOutlineItems = 20'000;

/// Empty if it is absent, no text or too long.
std::string short_text_in(Element json, std::string_view key) {
  std::string_view text;
  const bool found = json.at_key(key).get(text) == simdjson::SUCCESS;
  return found && text.size() <= kLongestOutlineText ? std::string(text) : "";
}

template <class Visit>
void for_each_in(Element json, std::string_view key, const Visit& visit) {
  simdjson::dom::array list;
  if (json.at_key(key).get(list) != simdjson::SUCCESS) return;
  std::size_t count = 0;
  for (auto each = list.begin(); each != list.end() && count++ < kMostOutlineItems; ++each)
    visit(*each);
}

std::optional<Report> outline_in(Element json, const std::string& reason) {
  const auto tool = member_of(json, "tool");
  if (!tool || short_text_in(*tool, "name") != "assay") return std::nullopt;
  std::map<std::string, std::string> ids;  // by name
  std::set<std::string> blamed;
  for_each_in(json, "hosts", [&](Element each) {
    ids.emplace(short_text_in(each, "name"), short_text_in(each, "id"));
  });
  ids.erase("");
  for_each_in(json, "findings", [&](Element each) {
    if (short_text_in(each, "severity") == "fail") blamed.insert(short_text_in(each, "host"));
  });
  if (blamed.empty() && short_text_in(json, "verdict") != "fail") return std::nullopt;
  Report report{.complete = true, .verdict = Verdict::kFail};
  for (const auto& [name, id] : ids) {
    if (ids.size() > 1 && !blamed.contains(name)) continue;
    Host& host = report.hosts.emplace_back(Host{.name = name});
    if (!id.empty()) host.id = id;
    report.findings.push_back({name_of(Code::kUnreadableReport), Severity::kFail, host.name,
                               std::nullopt,
                               "The report says that it failed. assay " + reason + ".",
                               "Read it with the release of assay that wrote it."});
  }
  if (const auto time = utc_seconds(short_text_in(json, "started")))
    report.started = utc_text(*time);
  if (member_of(json, "injected")) report.injected.emplace(short_text_in(json, "injected"));
  for_each_in(json, "command", [&](Element each) {
    std::string_view word;
    if (report.command.size() < 2 && each.get(word) == simdjson::SUCCESS)
      report.command.emplace_back(word.substr(0, kLongestOutlineText));
  });
  return report.hosts.empty() ? std::nullopt : std::optional(std::move(report));
}

}  // namespace

std::optional<Report> outline_of_failure(const std::string& path, const std::string& reason) {
  try {
    JsonParser parser;
    return outline_in(json_in(file_bytes(path), parser), reason);
  } catch (const std::exception&) {
    return std::nullopt;  // the caller already has the reason
  }
}

}  // namespace assay
