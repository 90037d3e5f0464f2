// Finds the reports under the paths that the user gave.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace assay {

struct FoundFiles {
  std::vector<std::string> files;                           // sorted
  std::vector<std::string> unreadable;                      // a message for each
  std::map<std::string, std::vector<std::string>> skipped;  // paths, by the reason
};

/// Folders are searched to any depth for *.json, through links too. Throws PlanError if a path does
/// not exist.
FoundFiles find_report_files(const std::vector<std::string>& paths);

}  // namespace assay
