// How a command declares its options. Only cli/arguments.cpp knows the library that reads them.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace assay {

/// The argument of an option.
using Text = const std::string&;

struct Option {
  std::string names;  // "--n,--N"; a name without dashes takes the positional arguments
  std::string value;  // what the help calls it; empty for a flag
  std::string help;
  /// Called once for each use. A PlanError from it gets the option's name put before it.
  std::function<void(const std::string&)> apply;
  std::vector<std::string> words{};  // the values for shell completion

  [[nodiscard]] bool is_operand() const { return !names.starts_with('-'); }
};

using Options = std::vector<Option>;

/// Which of the shared options a command has.
enum class CommandKind { kMeasures, kDescribes, kReadsReports, kExplains };

struct Command {
  std::string name, summary, examples;
  Options options;
  /// Completes the plan once all options are applied.
  std::function<void()> finish;
  CommandKind reach = CommandKind::kMeasures;
  /// Takes the words after `--`, in a command that runs another program.
  std::function<void(std::vector<std::string>)> take_program{};
};

}  // namespace assay
