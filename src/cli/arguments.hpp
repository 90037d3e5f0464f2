// Arguments to a Plan, and nothing else.
#pragma once

#include <assay/assay.hpp>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace assay::cli {

using Writer = std::function<std::string(const Report&)>;

struct Destination {
  Writer writer;
  std::string option, path;
};

struct Invocation {
  Plan plan;
  std::vector<Destination> destinations;
  std::vector<std::string> inputs;  // the files and folders that are read
  std::optional<std::string> out_dir;
  bool quiet = false;
  bool show_machine = false;
  /// Set by a command that reads reports: it is called instead of running the plan.
  std::function<Report()> produce;
  std::optional<std::string> answer;  // to --help or --version; nothing is run
};

/// `arguments` starts with the program's name. Throws PlanError, naming the option.
Invocation parse_arguments(const std::vector<std::string>& arguments);

}  // namespace assay::cli
