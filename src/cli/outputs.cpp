#include "cli/outputs.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "cli/output_clashes.hpp"

namespace assay::cli {
namespace {

namespace fs = std::filesystem;

/// With less room than the first, a run does not start. With less than the second, its report may
/// outgrow the disk.
constexpr std::size_t kLeastRoomBytes = 4096, kAmpleRoomBytes = 1 << 20;

void require_written(const std::string& option, const std::string& path, int error) {
  if (error == 0) return;
  throw OutputError(fmt::format("{} cannot write {}: {}", option,
                                path == "-" ? "to standard output" : path, std::strerror(error)));
}

int test_writing(const std::string& path) {
  if (!is_stream(path)) return test_replacing(path, kLeastRoomBytes);
  if (is_stdout(path)) return write(STDOUT_FILENO, "", 0) == 0 ? 0 : errno;
  std::error_code ignored;
  // Opening and closing a pipe would send its reader an end of file.
  if (access(path.c_str(), W_OK) != 0) return errno;
  return fs::is_character_file(path, ignored) ? append_to(path, "") : 0;
}

/// Whether an unfinished report could take an earlier one's place, and the whole one then not fit.
bool endangers_earlier_report(const std::string& path) {
  std::error_code error;
  const std::uintmax_t bytes = fs::file_size(path, error);
  return !error && bytes > 0 && test_replacing(path, bytes + kAmpleRoomBytes) != 0;
}

int write_to(const std::string& path, const std::string& text) {
  if (is_stdout(path)) return write_all(STDOUT_FILENO, text) ? 0 : errno;
  return is_stream(path) ? append_to(path, text) : replace_file(path, text);
}

std::string stored_stem(const Report& report) {
  std::string stem = report.hosts.empty() ? "assay" : report.hosts[0].name;
  for (char& c : stem) {
    if (std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '-' && c != '.') c = '_';
  }
  stem += '_';
  for (const char c : report.started) {
    if (c == 'T' || (c >= '0' && c <= '9')) stem += c == 'T' ? '_' : c;
  }
  return stem;
}

}  // namespace

Outputs::Outputs(const Invocation& invocation) : destinations_(invocation.destinations) {
  refuse_clashes(invocation);
  for (const Destination& each : destinations_) {
    require_written(each.option, each.path, test_writing(each.path));
    takes_stdout_ |= is_stdout(each.path);
    if (is_stream(each.path) || (!invocation.produce && endangers_earlier_report(each.path)))
      only_final_.insert(each.path);
  }
  if (!invocation.out_dir) return;
  folder_ = *invocation.out_dir;
  std::error_code error;
  fs::create_directories(*folder_, error);
  require_written("--out-dir", *folder_, error.value());
  require_written("--out-dir", *folder_ / "report.json", test_writing(*folder_ / "report.json"));
}

void Outputs::store_in_folder(const Report& report) {
  const std::string text = to_json(report);
  if (!stored_path_.empty())
    return require_written("--out-dir", stored_path_, replace_file(stored_path_, text));
  for (int number = 1; stored_path_.empty(); ++number) {
    const fs::path path = *folder_ / (stored_stem(report) +
                                      (number == 1 ? "" : fmt::format("_{}", number)) + ".json");
    const int error = create_file(path, text);
    if (error == EEXIST) continue;
    require_written("--out-dir", path, error);
    stored_path_ = path;
  }
}

void Outputs::write(const Report& report, bool final) {
  std::optional<OutputError> first;
  const auto keep_first_error = [&](const auto& body) {
    try {
      body();
    } catch (const OutputError& error) {
      if (!first) first = error;
    }
  };
  for (const Destination& each : destinations_) {
    if (!final && only_final_.contains(each.path)) continue;
    keep_first_error(
        [&] { require_written(each.option, each.path, write_to(each.path, each.writer(report))); });
  }
  if (folder_) keep_first_error([&] { store_in_folder(report); });
  if (first) throw OutputError(*first);
}

}  // namespace assay::cli
