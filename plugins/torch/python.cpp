#include "python.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <system_error>
#include <utility>

#include "server.hpp"

namespace assay::pytorch {
namespace {

/// `python -c` would import from the working folder.
constexpr const char* kBootstrap =
    "import sys; sys.version_info >= (3, 8) or sys.exit(127); sys.path[:] = filter(None, "
    "sys.path); "
    "exec(sys.stdin.buffer.read(int(sys.argv[1])))";
/// As in a shell. The bootstrap gives it too, for a Python that is too old.
constexpr int kNotFound = 127;
constexpr const char* kHowToChoose =
    ". Activate an environment that has PyTorch, or set ASSAY_PYTHON to its python";

constexpr std::pair<std::string_view, assay_status> kStatuses[] = {
    {"unsupported", ASSAY_UNSUPPORTED},
    {"no-memory", ASSAY_NO_MEMORY},
    {"device-fault", ASSAY_DEVICE_FAULT},
    {"device-error", ASSAY_DEVICE_ERROR}};

Fields fields_of(std::string_view line) {
  Fields fields(1);
  for (const char each : line) {
    if (each == '\t') {
      fields.emplace_back();
    } else {
      fields.back() += each;
    }
  }
  return fields;
}

/// Repeats a system call that a signal has interrupted.
auto uninterrupted(const auto& call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

}  // namespace

Argument::Argument(double number) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.17e", number);
  json_ = text.data();
}

Argument Argument::list(const std::vector<Argument>& items) {
  Argument list;
  list.json_ = "[";
  for (const Argument& item : items) {
    if (&item != items.data()) list.json_ += ',';
    list.json_ += item.json_;
  }
  list.json_ += ']';
  return list;
}

Python::Python() {
  const char* named = std::getenv("ASSAY_PYTHON");
  program_ = named != nullptr && *named != 0 ? named : "python3";
  if (program_ == "none") throw sdk::Failure(ASSAY_UNAVAILABLE, "ASSAY_PYTHON is set to none");
  try {
    start();
    send(kServerSource);
    reply();
  } catch (...) {
    stop();
    throw;
  }
}

Python::~Python() { stop(); }

void Python::start() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot connect to Python");
  for (const int end : ends) {
    constexpr int kBufferBytes = 1 << 20;  // for fewer task switches in each block of data
    setsockopt(end, SOL_SOCKET, SO_SNDBUF, &kBufferBytes, sizeof kBufferBytes);
    fcntl(end, F_SETFD, FD_CLOEXEC);
  }
  socket_ = ends[0];
  const std::string source_bytes = std::to_string(std::strlen(kServerSource));
  pid_ = fork();
  const int error = errno;
  if (pid_ == 0) {
#ifdef __linux__
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // even in the middle of a product
#endif
    dup2(ends[1], STDIN_FILENO);
    execlp(program_.c_str(), program_.c_str(), "-c", kBootstrap, source_bytes.c_str(), nullptr);
    _exit(kNotFound);
  }
  close(ends[1]);
  if (pid_ < 0) throw std::system_error(error, std::generic_category(), "cannot start Python");
}

void Python::stop() noexcept {
  if (socket_ >= 0) close(std::exchange(socket_, -1));
  if (pid_ <= 0) return;
  kill(pid_, SIGKILL);
  waitpid(std::exchange(pid_, 0), nullptr, 0);
}

void Python::report_end() {
  int status = 0;
  if (pid_ > 0) uninterrupted([&] { return waitpid(pid_, &status, 0); });
  pid_ = 0;
  if (shares_fate_) {
    if (WIFSIGNALED(status)) {
      std::signal(WTERMSIG(status), SIG_DFL);
      std::raise(WTERMSIG(status));
    }
    std::_Exit(WEXITSTATUS(status));
  }
  if (WIFSIGNALED(status)) {
    throw Broken(program_ + " was killed by signal " + std::to_string(WTERMSIG(status)) + " (" +
                 strsignal(WTERMSIG(status)) + ") while it started PyTorch");
  }
  if (WEXITSTATUS(status) == kNotFound)
    throw sdk::Failure(ASSAY_UNAVAILABLE,
                       "cannot run " + program_ + ", or it is older than 3.8" + kHowToChoose);
  throw Broken(program_ + " exited with code " + std::to_string(WEXITSTATUS(status)) +
               " while it started PyTorch");
}

void Python::send(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent =
        uninterrupted([&] { return ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL); });
    if (sent < 0) report_end();
    bytes.remove_prefix(static_cast<std::size_t>(sent));
  }
}

void Python::receive(std::span<char> bytes) {
  const std::size_t early = unread_.copy(bytes.data(), bytes.size());
  unread_.erase(0, early);
  for (bytes = bytes.subspan(early); !bytes.empty();) {
    const ssize_t got = uninterrupted([&] { return read(socket_, bytes.data(), bytes.size()); });
    if (got <= 0) report_end();
    bytes = bytes.subspan(static_cast<std::size_t>(got));
  }
}

Fields Python::reply() {
  while (unread_.find('\n') == std::string::npos) {
    std::array<char, 512> piece{};
    const ssize_t got = uninterrupted([&] { return read(socket_, piece.data(), piece.size()); });
    if (got <= 0) report_end();
    unread_.append(piece.data(), static_cast<std::size_t>(got));
  }
  const std::size_t end = unread_.find('\n');
  Fields fields = fields_of(std::string_view(unread_).substr(0, end));
  unread_.erase(0, end + 1);
  if (fields[0] == "ok") return {fields.begin() + 1, fields.end()};
  const std::string& reason = fields.back();
  if (fields[0] == "absent") throw sdk::Failure(ASSAY_UNAVAILABLE, reason + kHowToChoose);
  for (const auto& [name, status] : kStatuses) {
    if (fields[0] == name) throw sdk::Failure(status, "PyTorch: " + reason);
  }
  if (!shares_fate_) throw Broken(reason);
  std::fprintf(stderr, "%s\n", reason.c_str());
  std::_Exit(EXIT_FAILURE);
}

Fields Python::call(const Request& request, std::string_view payload) {
  send(Argument::list(request).json() + '\n');
  send(payload);
  return reply();
}

}  // namespace assay::pytorch
