// A burn's figures as they come: one line of a log, or a table that is redrawn in place.
#pragma once

#include <assay/report.hpp>
#include <deque>
#include <map>
#include <string>

#include "report/table.hpp"

namespace assay::cli {

std::string interval_line(const Result& result, const Interval& interval);

class LiveTable {
 public:
  void add(const Result& result, const Interval& interval);
  /// It has at most `most_lines`, since lines that scroll off the screen cannot be redrawn. If a
  /// row for each device and type is too much, each device gets one, and then those with errors.
  [[nodiscard]] std::string text(std::size_t width, std::size_t most_lines, bool color) const;

 private:
  struct Track {
    std::string device;
    Row row;
    std::deque<double> rates;
    bool has_errors = false;
    std::uint64_t update = 0;  // the number of its last one
  };

  [[nodiscard]] std::vector<const Track*> tracks_for(std::size_t most_rows) const;

  std::map<std::string, Track> tracks_;  // by device and type
  std::uint64_t updates_ = 0;
};

}  // namespace assay::cli
