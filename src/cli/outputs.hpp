#pragma once

#include <filesystem>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "cli/arguments.hpp"
#include "cli/output_file.hpp"

namespace assay::cli {

class OutputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class Outputs {
 public:
  /// Checks that each destination is writable, without changing it. Throws OutputError,
  /// or PlanError if one would replace an input or another output.
  explicit Outputs(const Invocation& invocation);

  [[nodiscard]] bool takes_stdout() const { return takes_stdout_; }
  /// Replaces each file atomically, so that a crash or a full disk leaves the previous one intact.
  /// Pipes and devices cannot be rewritten, and get only the `final` report. So does an
  /// earlier file on a nearly full disk. Every destination is tried before OutputError is thrown.
  void write(const Report& report, bool final);
  /// The file in --out-dir, once there is one.
  [[nodiscard]] const std::string& stored_path() const { return stored_path_; }

 private:
  void store_in_folder(const Report& report);

  std::vector<Destination> destinations_;
  std::set<std::string> only_final_;  // paths
  std::optional<std::filesystem::path> folder_;
  std::string stored_path_;
  bool takes_stdout_ = false;
};

}  // namespace assay::cli
