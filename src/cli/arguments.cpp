#include "cli/arguments.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>

#include "cli/options.hpp"
#include "cli/version.hpp"
#include "core/suggest.hpp"
#include "core/text.hpp"
#include "core/wrap.hpp"
#include "model/check.hpp"
#include "model/validate.hpp"

namespace assay::cli {
namespace {

void add_options(CLI::App& app, const Options& options, const std::string& group) {
  for (const Option& option : options) {
    const auto apply = [option](const std::string& text) {
      try {
        option.apply(text);
      } catch (const PlanError& error) {
        throw PlanError(split(option.names, ',')[0] + " " + error.what());
      }
    };
    if (option.value.empty()) {
      app.add_flag_callback(
             option.names, [apply] { apply(""); }, option.help)
          ->group(group);
    } else if (option.is_operand()) {
      app.add_option(option.names, option.help)->each(apply)->expected(1, -1)->allow_extra_args();
    } else {
      app.add_option(option.names, option.help)
          ->each(apply)
          ->type_name(option.value)
          ->expected(1)
          ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
          ->group(group);
    }
  }
}

/// Every file or folder that is named, except by an option that writes.
std::vector<std::string> input_paths(const CLI::App& app, const Options& options,
                                     const std::vector<Destination>& outputs) {
  std::vector<std::string> paths;
  for (const Option& option : options) {
    const std::string name = split(option.names, ',')[0];
    const bool writes =
        std::ranges::any_of(outputs, [&](const Destination& each) { return each.option == name; });
    if (!writes && contains(std::array{"FILE", "FILES", "PATH", "CONFIG"}, option.value))
      append(paths, app.get_option(name)->results());
  }
  return paths;
}

std::string footer(const Command& command, const std::vector<Command>& all) {
  std::string text = "Examples:\n";
  for (const std::string& each : split(command.examples, '\n')) text += command_lines(each, 2);
  if (&command != all.data()) return std::string(trim(text));
  text += "\nCommands (`assay COMMAND --help` lists a command's options):";
  for (const Command& each : all) text += fmt::format("\n  {:<11}{}", each.name, each.summary);
  return text + "\n\nExit codes: " + kExitCodes;
}

/// Takes the command's name off the arguments, if it is there.
const Command& take_command(std::vector<std::string>& arguments, const Grammar& grammar) {
  if (!arguments.empty() && arguments[0] == "help") {
    arguments.erase(arguments.begin());
    arguments.emplace_back("--help");
  }
  if (arguments.empty() || arguments[0].starts_with('-')) return grammar.commands[0];
  const std::string name = arguments[0];
  arguments.erase(arguments.begin());
  for (const Command& command : grammar.commands) {
    if (command.name == name) return command;
  }
  throw PlanError(fmt::format(
      "Unknown command '{}'. {}", name,
      suggestion(lower(name), grammar.names(), "The commands are " + join(grammar.names()))));
}

/// Takes `--` and what follows off the arguments, for a command that runs another program.
void take_program(std::vector<std::string>& arguments, const Command& command) {
  const auto dashes = std::ranges::find(arguments, "--");
  if (!command.take_program || dashes == arguments.end()) return;
  if (dashes + 1 == arguments.end()) throw PlanError("`--` must be followed by a command to run");
  command.take_program({dashes + 1, arguments.end()});
  arguments.erase(dashes, arguments.end());
}

std::vector<std::string> option_names(const Grammar& grammar, const Command& command) {
  std::vector<std::string> names{"--help", "--version"};
  for (const Option& option : grammar.options_of(command)) {
    if (!option.is_operand()) append(names, split(option.names, ','));
  }
  return names;
}

[[noreturn]] void refuse_argument(const std::string& argument, const Grammar& grammar,
                                  const Command& command) {
  const std::string see_help = "See `assay " + command.name + " --help`.";
  if (!argument.starts_with('-')) {
    throw PlanError(fmt::format("Unexpected argument '{}'. {}", argument,
                                contains(grammar.names(), argument)
                                    ? "Put the command before its options."
                                : command.take_program ? "Put `--` before a program to run."
                                                       : see_help));
  }
  const std::string name = argument.substr(0, argument.find('='));
  std::vector<std::string> owners;
  for (const Command& other : grammar.commands) {
    if (contains(option_names(grammar, other), name))
      owners.push_back("`assay " + other.name + "`");
  }
  if (!owners.empty()) {
    throw PlanError(fmt::format("`assay {}` has no option '{}'. It is an option of {}.",
                                command.name, name, join(owners)));
  }
  throw PlanError(fmt::format("Unknown option '{}'. {}", name,
                              suggestion(name, option_names(grammar, command), see_help)));
}

}  // namespace

Invocation parse_arguments(const std::vector<std::string>& arguments) {
  Invocation invocation;
  Plan& plan = invocation.plan;
  plan.command = arguments;
  plan.command[0] = "assay";
  plan.engine.clear();
  std::vector<std::string> rest(arguments.begin() + 1, arguments.end());
  const Grammar grammar(invocation);
  const Command& command = take_command(rest, grammar);
  take_program(rest, command);

  const bool is_default = &command == grammar.commands.data();
  CLI::App app(is_default ? kPurpose : command.summary,
               is_default ? "assay" : "assay " + command.name);
  app.allow_extras();
  app.get_formatter()->column_width(28);
  app.footer(footer(command, grammar.commands));
  app.set_version_flag("--version", version_text);
  add_options(app, command.options, "Options");
  for (const SharedOptions& shared : grammar.shared) {
    if (shared.are_of(command)) add_options(app, shared.options, shared.heading);
  }
  try {
    std::reverse(rest.begin(), rest.end());
    app.parse(rest);
  } catch (const CLI::CallForHelp&) {
    invocation.answer = fold_lines(app.help());
  } catch (const CLI::CallForVersion& call) {
    invocation.answer = fold_lines(std::string(call.what()) + "\n");
  } catch (const CLI::Error& error) {
    throw PlanError(error.what());
  }
  if (invocation.answer) return invocation;

  if (!app.remaining().empty()) refuse_argument(app.remaining()[0], grammar, command);
  command.finish();
  invocation.inputs = input_paths(app, grammar.options_of(command), invocation.destinations);
  // A library that the user names is the one to measure.
  if (plan.engine.empty()) plan.engine = plan.blas ? "blas" : "auto";
  const auto to_stdout = [](const Destination& each) { return each.path == "-"; };
  if (std::count_if(invocation.destinations.begin(), invocation.destinations.end(), to_stdout) >
      1) {
    throw PlanError("only one output can go to standard output; give the others a file");
  }
  validate(plan);
  return invocation;
}

}  // namespace assay::cli
