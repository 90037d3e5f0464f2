// What is shown while a run goes on: redrawn in place on a terminal, plain lines elsewhere.
#pragma once

#include <assay/assay.hpp>
#include <map>
#include <optional>
#include <string>

#include "cli/live_table.hpp"

namespace assay::cli {

/// Whether the descriptor is a terminal that can be drawn on, and whether it wants colour.
bool is_live(int fd);
bool wants_color(int fd);

/// Writes an error message to standard error.
void complain(const std::string& message);

class Display {
 public:
  /// A burn's lines go to `lines_fd`, and progress to standard error. Redrawing would erase a log.
  Display(int lines_fd, bool logging)
      : lines_fd_(lines_fd),
        live_(!logging && is_live(2)),
        live_table_(live_ && is_live(lines_fd)) {}
  Display(const Display&) = delete;
  Display& operator=(const Display&) = delete;
  ~Display() { draw(""); }

  void progress(const Progress& progress);
  void interval(const Result& result, const Interval& interval);
  void alarm(const Finding& finding);
  void warn(const std::string& message);

 private:
  void redraw();
  void draw(const std::string& text);

  int lines_fd_;
  bool live_, live_table_;
  std::optional<Progress> progress_;
  std::map<std::string, std::size_t> announced_;  // cases, by device
  LiveTable table_;
  std::string drawn_;
  double logged_at_ = 0;
};

}  // namespace assay::cli
