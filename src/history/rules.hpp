#pragma once

#include "history/timeline.hpp"

namespace assay {

struct HistoryAnalysis {
  const Catalog& catalog;
  const Timeline& timeline;
  std::set<std::string> hosts;  // those to show; a GPU that has been in one is shown whole
  History history;
  std::vector<Finding> findings;
};

// rate_series.cpp: fills `history.series`; rate-step, rate-decline and too-few-runs.
void follow_rates(HistoryAnalysis& analysis);

// recurring_faults.cpp: fills `history.faults`; recurring-fault.
void follow_faults(HistoryAnalysis& analysis);

}  // namespace assay
