// Finds the steps and the gradual changes in one series of rates.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace assay {

inline constexpr std::size_t kLeastRuns = 6;

struct RunRate {
  double rate = 0;
  double noise = 0;  // relative, as that run's own report suggests
};

struct FoundShift {
  bool gradual = false;
  std::size_t from = 0, to = 0;  // the last run at the old rate, and the first at the new one
  double before = 0, after = 0;
  bool lasting = false;
};

struct SeriesFit {
  double noise = 0;  // between runs, relative
  std::vector<FoundShift> shifts;
  /// The last run's share of the rate before it, if that is very low but too new to be a step.
  std::optional<double> sudden_share{};
};

/// Needs `kLeastRuns` runs. The host has `series_count` series, which share its false alarms.
SeriesFit find_shifts(const std::vector<RunRate>& runs, std::size_t series_count);

}  // namespace assay
