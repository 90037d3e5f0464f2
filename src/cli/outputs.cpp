#include "cli/outputs.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

namespace assay::cli {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(const std::string& option, const std::string& path, int error = errno) {
  throw OutputError(fmt::format("{} cannot write {}: {}", option,
                                path == "-" ? "to standard output" : path, std::strerror(error)));
}

bool is_stdout(const std::string& path) { return path == "-" || path == "/dev/stdout"; }

bool is_stream(const std::string& path) {
  std::error_code ignored;
  return is_stdout(path) || path.starts_with("/dev/fd/") || path == "/dev/stderr" ||
         fs::is_other(path, ignored);
}

/// Returns 0 or the error.
int write_file(const fs::path& path, int flags, std::string_view text) {
  const int fd = open(path.c_str(), O_WRONLY | O_CLOEXEC | flags, 0666);
  if (fd < 0) return errno;
  int error = write_all(fd, text) && ((flags & O_CREAT) == 0 || fsync(fd) == 0) ? 0 : errno;
  if (close(fd) != 0 && error == 0) error = errno;
  return error;
}

/// Writes a temporary file and, with `commit`, renames it over the target. Symlinks are preserved.
void replace(const std::string& option, const std::string& path, std::string_view text,
             bool commit) {
  std::error_code ignored;
  fs::path target = path;
  for (int hops = 0; hops < 16 && fs::is_symlink(target, ignored); ++hops) {
    target = target.parent_path() / fs::read_symlink(target, ignored);
  }
  if (fs::is_directory(target, ignored)) fail(option, path, EISDIR);
  struct stat old {};
  const bool exists = stat(target.c_str(), &old) == 0;
  if (exists ? access(target.c_str(), W_OK) != 0 : errno != ENOENT) fail(option, path);
  // Hosts that share a folder can have the same process number.
  fs::path temporary;
  int error = EEXIST;
  for (int attempt = 0; error == EEXIST; ++attempt) {
    temporary = target.parent_path() / fmt::format(".assay-{}-{}.tmp", getpid(), attempt);
    error = write_file(temporary, O_CREAT | O_EXCL, text);
  }
  if (error == 0 && exists) chmod(temporary.c_str(), old.st_mode & 07777);
  if (error == 0 && commit && rename(temporary.c_str(), target.c_str()) != 0) error = errno;
  if (error != 0 || !commit) unlink(temporary.c_str());
  if (error != 0) fail(option, path, error);
}

void check_writable(const std::string& option, const std::string& path) {
  if (!is_stream(path)) return replace(option, path, std::string(4096, ' '), false);
  if (is_stdout(path)) {
    if (write(STDOUT_FILENO, "", 0) != 0) fail(option, path);
    return;
  }
  std::error_code ignored;
  // Opening and closing a pipe would send its reader an end of file.
  if (access(path.c_str(), W_OK) != 0) fail(option, path);
  if (const int error = fs::is_character_file(path, ignored) ? write_file(path, 0, "") : 0)
    fail(option, path, error);
}

}  // namespace

bool write_all(int fd, std::string_view text) {
  do {
    const ssize_t count = write(fd, text.data(), text.size());
    if (count < 0 && errno != EINTR && errno != EAGAIN) return false;
    pollfd writable{fd, POLLOUT, 0};
    if (count < 0) poll(&writable, 1, -1);
    if (count > 0) text.remove_prefix(static_cast<std::size_t>(count));
  } while (!text.empty());
  return true;
}

Outputs::Outputs(const Invocation& invocation) : destinations_(invocation.destinations) {
  for (const Destination& each : destinations_) {
    check_writable(each.option, each.path);
    takes_stdout_ |= is_stdout(each.path);
  }
  if (!invocation.out_dir) return;
  folder_ = *invocation.out_dir;
  std::error_code error;
  fs::create_directories(*folder_, error);
  if (error) fail("--out-dir", *folder_, error.value());
  check_writable("--out-dir", *folder_ / "report.json");
}

void Outputs::claim_stored_path(const Report& report) {
  std::string stem = report.hosts.empty() ? "assay" : report.hosts[0].name;
  for (char& c : stem) {
    if (std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '-' && c != '.') c = '_';
  }
  stem += '_';
  for (const char c : report.started) {
    if (c == 'T' || (c >= '0' && c <= '9')) stem += c == 'T' ? '_' : c;
  }
  for (int number = 1; stored_path_.empty(); ++number) {
    const fs::path path =
        *folder_ / (stem + (number == 1 ? "" : fmt::format("_{}", number)) + ".json");
    const int error = write_file(path, O_CREAT | O_EXCL, "");
    if (error == 0) stored_path_ = path;
    if (error != 0 && error != EEXIST) fail("--out-dir", path, error);
  }
  destinations_.push_back({to_json, "--out-dir", stored_path_});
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
  if (folder_ && stored_path_.empty()) keep_first_error([&] { claim_stored_path(report); });
  for (const Destination& each : destinations_) {
    keep_first_error([&] {
      if (!is_stream(each.path)) return replace(each.option, each.path, each.writer(report), true);
      if (!final) return;
      const std::string text = each.writer(report);
      const int error = !is_stdout(each.path)            ? write_file(each.path, O_APPEND, text)
                        : write_all(STDOUT_FILENO, text) ? 0
                                                         : errno;
      if (error != 0) fail(each.option, each.path, error);
    });
  }
  if (first) throw OutputError(*first);
}

}  // namespace assay::cli
