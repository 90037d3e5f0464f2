#include "cli/output_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <optional>
#include <utility>

namespace assay::cli {
namespace {

namespace fs = std::filesystem;

/// Opens the file, and calls `use` with its descriptor.
template <class Use>
int with_open_file(const fs::path& path, int flags, mode_t mode, const Use& use) {
  const int fd = open(path.c_str(), O_WRONLY | O_CLOEXEC | flags, mode);
  if (fd < 0) return errno;
  const int error = use(fd);
  return close(fd) != 0 && error == 0 ? errno : error;
}

int write_and_sync(int fd, std::string_view text) {
  return write_all(fd, text) && fsync(fd) == 0 ? 0 : errno;
}

/// Only root may give a file away, but anyone may choose among their own groups.
void copy_owner_and_mode(int fd, const struct stat& old) {
  std::ignore = fchown(fd, old.st_uid, old.st_gid) == 0 || fchown(fd, -1, old.st_gid) == 0;
  fchmod(fd, old.st_mode & 07777);
}

/// A new file beside the target, which is removed unless it takes the target's place.
class Replacement {
 public:
  explicit Replacement(const fs::path& path) : target_(link_target(path)) {}
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement() {
    if (!temporary_.empty()) unlink(temporary_.c_str());
  }

  /// Makes the file, and calls `fill` with its descriptor.
  template <class Fill>
  int prepare(const Fill& fill) {
    struct stat old {};
    const bool exists = stat(target_.c_str(), &old) == 0;
    if (exists && S_ISDIR(old.st_mode)) return EISDIR;
    if (exists ? access(target_.c_str(), W_OK) != 0 : errno != ENOENT) return errno;
    is_writable_ = exists;
    // Hosts that share a folder can have the same process number.
    int error = EEXIST;
    for (int attempt = 0; error == EEXIST; ++attempt) {
      const auto name = target_.parent_path() / fmt::format(".assay-{}-{}.tmp", getpid(), attempt);
      error = with_open_file(name, O_CREAT | O_EXCL, exists ? 0600 : 0666, [&](int fd) {
        temporary_ = name;
        if (exists) copy_owner_and_mode(fd, old);
        return fill(fd);
      });
    }
    return error;
  }

  int commit() {
    if (rename(temporary_.c_str(), target_.c_str()) != 0) return errno;
    temporary_.clear();
    return 0;
  }

  /// Whether the error is the folder's or a mount point's, while the file itself can be written.
  [[nodiscard]] bool can_overwrite_after(int error) const {
    return is_writable_ && (error == EBUSY || error == EROFS || error == EACCES || error == EPERM);
  }

 private:
  fs::path target_, temporary_;
  bool is_writable_ = false;
};

int overwrite(int fd, std::string_view text) {
  struct stat old {};
  if (fstat(fd, &old) != 0) return errno;
  if (const int error = text.empty() ? 0 : posix_fallocate(fd, 0, std::ssize(text))) {
    std::ignore = ftruncate(fd, old.st_size);
    return error;
  }
  return write_all(fd, text) && ftruncate(fd, std::ssize(text)) == 0 && fsync(fd) == 0 ? 0 : errno;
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

int append_to(const fs::path& path, std::string_view text) {
  return with_open_file(path, O_APPEND, 0, [&](int fd) { return write_all(fd, text) ? 0 : errno; });
}

fs::path link_target(fs::path path) {
  std::error_code ignored;
  for (int hops = 0; hops < 16 && fs::is_symlink(path, ignored); ++hops)
    path = path.parent_path() / fs::read_symlink(path, ignored);
  return path;
}

int test_replacing(const fs::path& path, std::size_t bytes) {
  Replacement replacement(path);
  const int error =
      replacement.prepare([&](int fd) { return write_and_sync(fd, std::string(bytes, ' ')); });
  return replacement.can_overwrite_after(error) ? 0 : error;
}

int replace_file(const fs::path& path, std::string_view text) {
  Replacement replacement(path);
  int error = replacement.prepare([&](int fd) { return write_and_sync(fd, text); });
  if (error == 0) error = replacement.commit();
  if (!replacement.can_overwrite_after(error)) return error;
  return with_open_file(path, 0, 0, [&](int fd) { return overwrite(fd, text); });
}

int create_file(const fs::path& path, std::string_view text) {
  if (struct stat old{}; lstat(path.c_str(), &old) == 0) return EEXIST;
  Replacement replacement(path);
  int error = replacement.prepare([&](int fd) { return write_and_sync(fd, text); });
  // Not every file system has hard links, or a rename that refuses to replace.
  if (error == 0) error = with_open_file(path, O_CREAT | O_EXCL, 0666, [](int) { return 0; });
  if (error != 0) return error;
  error = replacement.commit();
  if (error != 0) unlink(path.c_str());
  return error;
}

}  // namespace assay::cli
