// Shows a run and keeps its files up to date while it goes on.
#pragma once

#include <atomic>
#include <set>
#include <string>
#include <utility>

#include "cli/background.hpp"
#include "cli/display.hpp"
#include "cli/outputs.hpp"

namespace assay::cli {

/// An output that fails never ends the run. If the run has a burn, one that blocks does not hold it
/// up either: its updates are dropped.
class Watcher {
 public:
  Watcher(const Invocation& invocation, Outputs& outputs);

  /// It refers to this object.
  Observer observer();
  /// After this, the caller may write the files, even while the terminal is still blocked.
  void finish_files() { files_.finish(); }

 private:
  void update(const Report& report);
  void write_files(const Report& report);
  void show(Background::Task task);

  bool quiet_;
  Outputs& outputs_;
  Display display_;
  std::set<std::string> alarms_;
  std::pair<std::size_t, Verdict> written_{};
  double written_at_ = 0;
  std::string file_error_;  // the first
  std::atomic<bool> has_file_error_ = false;
  Background files_, screen_;
};

}  // namespace assay::cli
