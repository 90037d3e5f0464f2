// Running the real program, and reading what it leaves.
#pragma once

#include <sys/types.h>

#include <assay/report.hpp>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "support/scratch.hpp"

namespace assay::testing {

constexpr bool kSanitized = ASSAY_SANITIZED != 0;

struct Finished {
  int code;  // the exit code, or minus the signal that ended it
  std::string out, err;
};

/// A shell command in a folder and a process group of its own. In it, `assay` is the program under
/// test and `$TESTING` the folder of the test doubles. Use `exec` to signal the program itself.
/// It reads the health of a made-up machine with no faults, whatever this one has on record.
class Process {
 public:
  explicit Process(const std::string& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] const Scratch& folder() const { return folder_; }
  /// The others in its group that still run.
  [[nodiscard]] std::vector<pid_t> descendants() const;
  /// Kills it after four minutes.
  Finished wait();

 private:
  Scratch folder_, streams_;
  pid_t pid_ = 0;
  bool ended_ = false;
};

Finished shell(const std::string& command);

/// Throws if the text is no report.
Report report_from(const std::string& json);

struct Measured : Finished {
  Report report;
};

/// Runs the command with `--json -` after it.
Measured measure(const std::string& command);

/// The findings' codes, in order.
std::vector<std::string> codes(const Report& report);
/// Throws if there is none.
const Finding& finding(const Report& report, const std::string& code);

/// Polls for up to a minute.
bool eventually(const std::function<bool()>& condition);

}  // namespace assay::testing
