// All runs in order of time, and the parts that they were about.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "fleet/machines.hpp"

namespace assay {

/// One host's part of one report.
struct PastRun {
  const Node* node;
  std::size_t machine;
};

/// A GPU wherever it is, or any other part of one machine.
struct TrackedPart {
  std::size_t machine = 0;  // kAnywhere for such a GPU
  std::string_view name;
  auto operator<=>(const TrackedPart&) const = default;

  static constexpr std::size_t kAnywhere = SIZE_MAX;
};

class Timeline {
 public:
  /// Reports with no date, or with one in the future, have no place in it.
  explicit Timeline(const std::vector<MachineReports>& machines);

  /// Oldest first.
  [[nodiscard]] const std::vector<PastRun>& runs() const { return runs_; }
  /// The GPU with this id if it can be followed, and otherwise the machine's part of this name.
  [[nodiscard]] TrackedPart part_of(const PastRun& run, const GpuIdentity* gpu,
                                    std::string_view name) const;
  /// A `device-moved` note for each move to or from one of these hosts.
  [[nodiscard]] std::vector<Finding> moves(const std::set<std::string>& hosts) const;

 private:
  struct Sighting {
    PastRun run;
    const GpuIdentity* gpu;
  };

  [[nodiscard]] std::string_view identity_of(const GpuIdentity& gpu) const;

  std::vector<PastRun> runs_;
  std::map<std::string_view, std::string_view> uuids_;          // by serial number
  std::map<std::string_view, std::vector<Sighting>> arrivals_;  // of each GPU, in each new machine
};

/// Null if the run has no such GPU, or no UUID and serial number for it.
const GpuIdentity* gpu_in(const Node& node, std::string_view device, std::optional<int> rank);

}  // namespace assay
