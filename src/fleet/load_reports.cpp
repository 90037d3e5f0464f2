#include "fleet/load_reports.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <assay/stored.hpp>
#include <atomic>
#include <filesystem>
#include <future>
#include <thread>
#include <utility>

#include "core/text.hpp"
#include "core/utc.hpp"
#include "diagnose/policy.hpp"
#include "fleet/find_files.hpp"
#include "model/findings.hpp"
#include "reading/outline.hpp"
#include "reading/reading.hpp"
#include "report/summary.hpp"

namespace assay {
namespace {

/// A login node is shared, and each thread holds one whole report.
constexpr unsigned kMostReaders = 8;
/// Clocks in a cluster differ by seconds. A time without a zone can be 14 hours ahead of UTC.
constexpr double kClockSkewSeconds = 60, kZoneSeconds = 14 * 3600;

struct LoadedFile {
  std::vector<Node> nodes;
  std::optional<std::string> error;
  bool injected = false, is_analysis = false;
};

struct FileReader {
  Catalog& catalog;
  const Plan& site;
  std::size_t common;  // the length of the folders that all files share

  [[nodiscard]] LoadedFile nodes_in(const Report& report, const std::string& file) const {
    if (report.injected) return {.injected = true};
    LoadedFile loaded{nodes_of(report, catalog)};
    for (Node& node : loaded.nodes) node.file = file.substr(common);
    if (loaded.nodes.empty()) loaded.error = "cannot read " + file + ": it contains no host";
    return loaded;
  }

  /// If a report has no host name, the file's path after the common folders is used.
  [[nodiscard]] LoadedFile read(const std::string& file) const {
    try {
      Report report =
          read_report(file, std::filesystem::path(file.substr(common)).replace_extension());
      if (report.analysis && report.hosts.empty()) return {.is_analysis = true};
      if (!site.expectations.empty() && comparison_of(report) == nullptr)
        report = with_expectations(std::move(report), site.expectations);
      return nodes_in(with_policy(std::move(report), site), file);
    } catch (const PlanError& error) {
      // A pipe cannot be read a second time.
      std::error_code ignored;
      const auto outline = std::filesystem::is_regular_file(file, ignored)
                               ? outline_of_failure(file, error.what())
                               : std::nullopt;
      LoadedFile loaded = outline ? nodes_in(*outline, file) : LoadedFile{};
      loaded.error = error.what();
      return loaded;
    } catch (const std::exception& error) {
      return {.error = fmt::format("cannot read {}: {}", file, error.what())};
    }
  }
};

/// The length of the folder prefix that all of the sorted files share.
std::size_t common_folders(const std::vector<std::string>& files) {
  if (files.empty()) return 0;
  const std::string& first = files.front();
  const std::string& last = files.back();
  const auto differ = std::mismatch(first.begin(), first.end(), last.begin(), last.end()).first;
  return std::string(first.begin(), differ).rfind('/') + 1;
}

std::vector<LoadedFile> read_all(const std::vector<std::string>& files, const FileReader& reader) {
  std::vector<LoadedFile> loaded(files.size());
  std::atomic<std::size_t> next = 0;
  const auto read = [&] {
    for (std::size_t i = next++; i < files.size(); i = next++) loaded[i] = reader.read(files[i]);
  };
  std::vector<std::future<void>> helpers;
  while (helpers.size() + 1 < std::min(std::thread::hardware_concurrency(), kMostReaders))
    helpers.push_back(std::async(read));
  read();
  for (std::future<void>& helper : helpers) helper.get();
  return loaded;
}

[[noreturn]] void throw_no_reports(const std::vector<std::string>& paths, FoundFiles found) {
  if (found.unreadable.empty()) {
    throw PlanError(fmt::format("no host report was found in {}; `assay --out-dir DIR` writes one",
                                join(paths)));
  }
  constexpr std::size_t kShown = 5;
  const std::size_t count = found.unreadable.size();
  found.unreadable.resize(std::min(kShown, count));
  throw PlanError(join(found.unreadable, "; ") +
                  (count <= kShown ? "" : fmt::format("; and {} more", count - kShown)));
}

std::vector<Finding> findings_on_files(const FoundFiles& found,
                                       const std::vector<std::string>& injected) {
  std::vector<Finding> findings;
  findings.reserve(found.unreadable.size());
  for (const std::string& message : found.unreadable) {
    findings.push_back({name_of(Code::kUnreadableReport), Severity::kWarn, "", std::nullopt,
                        "assay " + message + ".",
                        "Its results were not judged. Measure again, or remove the file."});
  }
  for (const auto& [reason, files] : found.skipped) {
    findings.push_back({name_of(Code::kSkippedFile), Severity::kInfo, "", std::nullopt,
                        fmt::format("Left out because {}: {}.", reason, abbreviate_list(files)),
                        "If one of these is a host's report, name it on the command line."});
  }
  if (injected.empty()) return findings;
  findings.push_back(
      {name_of(Code::kInjectedReport), Severity::kInfo, "", std::nullopt,
       "Left out because it was made with --inject: " + abbreviate_list(injected) + ".",
       "An injected fault says nothing about the machine. Measure without it."});
  return findings;
}

/// Gives one finding for each host.
void mark_future(LoadedReports& loaded, double now) {
  std::set<std::string> hosts;
  for (Node& node : loaded.nodes) {
    node.future =
        node.time > now + (node.started.ends_with('Z') ? kClockSkewSeconds : kZoneSeconds);
    if (!node.future || !hosts.insert(node.name).second) continue;
    loaded.findings.push_back(
        {name_of(Code::kFutureReport), Severity::kWarn, node.name, std::nullopt,
         fmt::format("{} is dated {}, which is {} in the future. It replaces no other report.",
                     node.file, node.started, format_age(*node.time - now)),
         "Set the host's clock, remove the file, and measure again."});
  }
}

}  // namespace

LoadedReports load_reports(const std::vector<std::string>& paths, Catalog& catalog, double now,
                           const Plan& site) {
  FoundFiles found = find_report_files(paths);
  const std::vector<std::string>& files = found.files;
  const std::size_t common = common_folders(files);
  std::vector<LoadedFile> each = read_all(files, {catalog, site, common});
  LoadedReports all;
  all.nodes.reserve(files.size());
  std::vector<std::string> injected;
  for (std::size_t i = 0; i < files.size(); ++i) {
    const LoadedFile& one = each[i];
    if (one.error) found.unreadable.push_back(*one.error);
    if (one.injected) injected.push_back(files[i].substr(common));
    if (one.is_analysis) found.skipped["it is an analysis of other reports"].push_back(files[i]);
    for (Node& node : std::exchange(each[i].nodes, {})) all.nodes.push_back(std::move(node));
  }
  std::ranges::sort(found.unreadable);
  if (all.nodes.empty() && injected.empty()) throw_no_reports(paths, std::move(found));
  all.unreadable = found.unreadable.size();
  all.findings = findings_on_files(found, injected);
  mark_future(all, now);
  return all;
}

}  // namespace assay
