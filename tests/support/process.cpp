#include "support/process.hpp"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "core/clock.hpp"
#include "core/text.hpp"
#include "host/files.hpp"
#include "reading/decode.hpp"
#include "report/report_fields.hpp"

namespace assay::testing {

namespace fs = std::filesystem;

Process::Process(const std::string& command) {
  std::string script = fmt::format(
      "cd {}; exec </dev/null >{} 2>{}; PATH={}:$PATH; TESTING={}\n"
      "export ASSAY_HEALTH_ROOT={}\n{}",
      shell_word(folder_.path().string()), shell_word((streams_.path() / "out").string()),
      shell_word((streams_.path() / "err").string()),
      shell_word(fs::path(ASSAY_PROGRAM).parent_path().string()), shell_word(ASSAY_TEST_DIRECTORY),
      shell_word(ASSAY_SOURCE_DIRECTORY "/tests/health/quiet-machine"), command);
  std::string program = "bash";
  std::string option = "-c";
  const std::array<char*, 4> arguments{program.data(), option.data(), script.data(), nullptr};
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  const int error = posix_spawnp(&pid_, "bash", nullptr, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) throw std::runtime_error("cannot start bash");
}

Process::~Process() {
  if (!ended_ || !descendants().empty()) kill(-pid_, SIGKILL);
  if (!ended_) waitpid(pid_, nullptr, 0);
}

std::vector<pid_t> Process::descendants() const {
  std::vector<pid_t> found;
  for (const auto& entry : fs::directory_iterator("/proc")) {
    const auto pid = leading_number(entry.path().filename().string());
    if (!pid || static_cast<pid_t>(*pid) == pid_ || getpgid(static_cast<pid_t>(*pid)) != pid_)
      continue;
    const std::string stat = read_text(entry.path() / "stat");
    if (!stat.empty() && stat.find(") Z ") == std::string::npos)
      found.push_back(static_cast<pid_t>(*pid));
  }
  return found;
}

Finished Process::wait() {
  int status = 0;
  for (const double start = now_seconds(); waitpid(pid_, &status, WNOHANG) == 0; usleep(2000)) {
    if (now_seconds() - start > 240) kill(-pid_, SIGKILL);
  }
  ended_ = true;
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), streams_.read("out"),
          streams_.read("err")};
}

Finished shell(const std::string& command) { return Process(command).wait(); }

Report report_from(const std::string& json) { return decoded<Report>(json); }

Measured measure(const std::string& command) {
  const Finished finished = shell(command + " --json -");
  if (finished.out.empty()) throw std::runtime_error(command + " gave no report: " + finished.err);
  return {finished, report_from(finished.out)};
}

std::vector<std::string> codes(const Report& report) {
  return texts_of(report.findings, [](const Finding& each) { return each.code; });
}

const Finding& finding(const Report& report, const std::string& code) {
  for (const Finding& each : report.findings) {
    if (each.code == code) return each;
  }
  throw std::runtime_error("no finding " + code + " among: " + join(codes(report)));
}

bool eventually(const std::function<bool()>& condition) {
  for (const double start = now_seconds(); now_seconds() - start < 60; usleep(10'000)) {
    if (condition()) return true;
  }
  return false;
}

}  // namespace assay::testing
