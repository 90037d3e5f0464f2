#include "fleet/find_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <assay/plan.hpp>
#include <filesystem>
#include <fstream>
#include <set>

#include "core/text.hpp"
#include "reading/nccl_log.hpp"

namespace assay {
namespace {

namespace fs = std::filesystem;

bool starts_as_nccl_log(const fs::path& path) {
  if (!contains(std::array{".log", ".out", ".txt"}, lower(path.extension().string()))) return false;
  std::string start(1 << 16, '\0');
  std::ifstream(path).read(start.data(), std::ssize(start));
  return nccl_log::is_log(start);
}

class FileSearch {
 public:
  void add_named(const std::string& path) {
    std::error_code error;
    if (path != "-" && fs::symlink_status(path, error).type() == fs::file_type::not_found)
      throw PlanError(fmt::format("cannot read {}: {}", path, error.message()));
    if (fs::is_directory(path, error)) {
      search(path);
    } else {
      found_.files.push_back(fs::path(path).lexically_normal());
    }
  }

  FoundFiles take() {
    std::ranges::sort(found_.files);
    found_.files.erase(std::unique(found_.files.begin(), found_.files.end()), found_.files.end());
    return std::move(found_);
  }

 private:
  void refuse(const fs::path& path, const std::error_code& error) {
    found_.unreadable.push_back(fmt::format("cannot read {}: {}", path.string(), error.message()));
  }

  void search(const fs::path& folder) {
    std::error_code error;
    // Links can loop, or lead to a folder that has been read.
    const fs::path real = fs::canonical(folder, error);
    if (error) return refuse(folder, error);
    if (!searched_.insert(real).second) return;
    std::vector<fs::directory_entry> entries;
    for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error))
      entries.push_back(*entry);
    if (error) refuse(folder, error);
    std::ranges::sort(
        entries, {}, [](auto& each) -> auto& { return each.path().native(); });
    for (const fs::directory_entry& entry : entries) add(entry);
  }

  void add(const fs::directory_entry& entry) {
    const fs::path& path = entry.path();
    const auto skip = [&](const char* reason) { found_.skipped[reason].push_back(path); };
    // Copying leaves such files, and a file system keeps its snapshots in such folders.
    if (path.filename().string().starts_with('.')) return skip("it is hidden");
    std::error_code error;
    if (entry.is_directory(error)) return search(path);
    if (error) return refuse(path, error);
    if (!entry.is_regular_file(error)) return skip("it is not a regular file");
    if (lower(path.extension().string()) != ".json" && !starts_as_nccl_log(path))
      return skip("its name does not end in .json");
    found_.files.push_back(path.lexically_normal());
  }

  FoundFiles found_;
  std::set<fs::path> searched_;
};

}  // namespace

FoundFiles find_report_files(const std::vector<std::string>& paths) {
  FileSearch search;
  for (const std::string& path : std::set(paths.begin(), paths.end())) search.add_named(path);
  return search.take();
}

}  // namespace assay
