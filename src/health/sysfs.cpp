#include "health/sysfs.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace assay::health {

std::optional<std::string> file_text(const Path& file) {
  const std::string text(trim(read_text(file)));
  return text.empty() ? std::nullopt : std::optional(text);
}

std::optional<std::uint64_t> file_number(const Path& file) {
  return leading_number(read_text(file));
}

std::vector<Path> folder_entries(const Path& folder) {
  std::error_code ignored;
  std::vector<Path> entries{std::filesystem::directory_iterator(folder, ignored), {}};
  std::sort(entries.begin(), entries.end(), [](const Path& a, const Path& b) {
    return a.native().size() != b.native().size() ? a.native().size() < b.native().size() : a < b;
  });
  return entries;
}

bool path_exists(const Path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

bool has_device_files(const Path& root) { return path_exists(root / "dev/null"); }

}  // namespace assay::health
