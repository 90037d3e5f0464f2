// The reports of each machine in order of time, and which of their failures still stand.
#pragma once

#include <vector>

#include "fleet/node.hpp"

namespace assay {

struct Ages {
  double now = 0, max_seconds = 0;

  /// From the end of its load. Absent if the report has no date.
  [[nodiscard]] std::optional<double> of(const Node& node) const;
  [[nodiscard]] bool is_stale(const Node& node) const;
};

/// Newest first, and then those dated in the future.
using MachineReports = std::vector<Node>;

/// Sorted by name. Copies of a report are dropped, and counted in `repeated`. Only machines that
/// share their name keep their `id`.
std::vector<MachineReports> machines_of(std::vector<Node> nodes, const Ages& ages,
                                        std::uint64_t& repeated);

enum class Failure {
  kNone,
  kStands,
  kCleared,
  kRepeat  // a newer report has the same one, which stands
};

/// One for each report.
std::vector<Failure> failures_of(const MachineReports& reports);

/// `host-failed`, `host-unmeasured` or `not-ended`, for a node whose worst finding comes first.
Finding down_finding(const Node& node);

}  // namespace assay
