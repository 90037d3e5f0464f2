#include "cli/output_clashes.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <assay/stored.hpp>

#include "cli/output_file.hpp"
#include "core/text.hpp"

namespace assay::cli {
namespace {

namespace fs = std::filesystem;

/// The same for all names of one file. Empty for a device such as /dev/null, which loses nothing.
/// "-" stands for `standard_fd`.
std::string identity_of(const std::string& path, int standard_fd) {
  struct stat status {};
  if ((path == "-" ? fstat(standard_fd, &status) : stat(path.c_str(), &status)) == 0)
    return S_ISCHR(status.st_mode) ? "" : fmt::format("{}:{}", status.st_dev, status.st_ino);
  std::error_code ignored;
  return fs::weakly_canonical(fs::absolute(link_target(path), ignored), ignored);
}

bool lies_in(const std::string& file, const std::string& folder) {
  std::error_code ignored;
  for (fs::path path : {fs::absolute(file, ignored).lexically_normal(),  // behind a linked folder
                        fs::canonical(file, ignored)}) {
    while (path.has_relative_path()) {
      path = path.parent_path();
      if (fs::equivalent(path, folder, ignored)) return true;
    }
  }
  return false;
}

/// An earlier analysis of a folder is left out of the next one, and so may be replaced.
bool is_read_from_folder(const std::string& file) {
  std::error_code error;
  if (lower(fs::path(file).extension().string()) != ".json" || fs::file_size(file, error) == 0 ||
      error)
    return false;
  try {
    const Report report = read_report(file);
    return !report.analysis || !report.hosts.empty();
  } catch (const std::runtime_error&) {
    return true;
  }
}

std::string output_title(const Destination& output) {
  return output.option == "--bad-hosts" ? output.option : output.option + " " + output.path;
}

void refuse_replacing_input(const Destination& output, const std::string& identity,
                            const std::vector<std::string>& inputs) {
  for (const std::string& input : inputs) {
    std::error_code ignored;
    const bool replaces = fs::is_directory(input, ignored)
                              ? lies_in(output.path, input) && is_read_from_folder(output.path)
                              : identity_of(input, STDIN_FILENO) == identity;
    if (replaces) {
      throw PlanError(fmt::format("{} would replace an input ({}); write to another file",
                                  output_title(output), input == "-" ? "standard input" : input));
    }
  }
}

}  // namespace

bool is_stdout(const std::string& path) { return path == "-" || path == "/dev/stdout"; }

bool is_stream(const std::string& path) {
  std::error_code ignored;
  return is_stdout(path) || path.starts_with("/dev/fd/") || path == "/dev/stderr" ||
         fs::is_other(path, ignored);
}

void refuse_clashes(const Invocation& invocation) {
  std::map<std::string, const Destination*> taken;
  for (const Destination& output : invocation.destinations) {
    const std::string identity =
        is_stdout(output.path) ? "standard output" : identity_of(output.path, STDOUT_FILENO);
    if (identity.empty()) continue;
    const Destination& first = *taken.try_emplace(identity, &output).first->second;
    if (first.option != output.option) {
      throw PlanError(fmt::format("{} and {} are the same file; give each output its own",
                                  output_title(first), output_title(output)));
    }
    if (is_stream(output.path)) continue;
    if (identity == identity_of("-", STDOUT_FILENO)) {
      throw PlanError(
          fmt::format("{} would replace the file that standard output goes to; use `{} -`",
                      output_title(output), output.option));
    }
    refuse_replacing_input(output, identity, invocation.inputs);
  }
}

}  // namespace assay::cli
