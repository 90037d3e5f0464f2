// Who measures what together, and the step that this gives each rank.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "checks/link/steps.hpp"

namespace assay::network {

struct Seat {
  int rank = 0;
  std::string adapter{};  // for `fabric`
  auto operator<=>(const Seat&) const = default;
};

/// One group's measurement. With one seat, it is a loopback.
struct Meeting {
  Transport via = Transport::kMpi;
  std::vector<Seat> seats;  // by rank
  std::vector<Transfer> transfers;
  std::string rail{};
};

/// Meetings at the same time. No rank is in two.
using Round = std::vector<Meeting>;

/// Whether --device lets the rank use it.
bool is_selected(const Rank& rank, const Device& gpu);

/// What ranks have to measure with, by their reports.
class Equipment {
 public:
  explicit Equipment(const Report& report);

  /// The GPUs that it can give NCCL. There are none if one of them has failed.
  [[nodiscard]] std::size_t gpu_count(int rank) const;
  [[nodiscard]] std::uint64_t least_gpu_bytes() const { return least_gpu_bytes_; }
  /// One for each seat.
  [[nodiscard]] std::vector<LinkStep> steps_of(const Meeting& meeting) const;

 private:
  struct Gpus {
    std::string backend;
    std::vector<std::string> indices;
  };

  [[nodiscard]] Values params_of(const Meeting& meeting) const;

  std::map<int, Gpus> gpus_;
  std::uint64_t least_gpu_bytes_ = UINT64_MAX;
  std::vector<std::string> hosts_;                                 // by rank
  std::map<std::pair<std::string, std::string>, CpuList> nearby_;  // by host and adapter
};

}  // namespace assay::network
