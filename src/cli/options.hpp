// The commands, and the options that several of them share.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/arguments.hpp"
#include "model/command.hpp"

namespace assay::cli {

inline constexpr const char* kPurpose =
    "Check that a CPU, GPU, node or cluster delivers what it should, and find out why if not.";
inline constexpr const char* kExitCodes =
    "0 pass or warnings, 1 fail, 2 bad arguments, 3 could not measure, 128+N signal N.";

struct SharedOptions {
  std::string heading;
  CommandKind reach;  // commands up to this kind have these options
  Options options;

  [[nodiscard]] bool are_of(const Command& command) const { return command.reach <= reach; }
};

/// All commands and options.
struct Grammar {
  /// The options write to `invocation`, which must outlive them.
  explicit Grammar(Invocation& invocation);

  [[nodiscard]] std::vector<std::string> names() const;
  [[nodiscard]] Options options_of(const Command& command) const;

  std::vector<Command> commands;  // the first is the default
  std::vector<SharedOptions> shared;
};

std::vector<Command> measuring_commands(Invocation& invocation);
std::vector<Command> analysis_commands(Invocation& invocation);
/// Adds --write-expect and --margin to a command that gives one host's report.
Command with_expect_output(Command command, Invocation& invocation);
Command generate_command(Invocation& invocation);

}  // namespace assay::cli
