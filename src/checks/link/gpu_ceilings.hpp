// What the links between one host's GPUs can carry, and what healthy ones reach.
#pragma once

#include <assay/report.hpp>
#include <optional>
#include <vector>

namespace assay {

/// The way from one GPU to another.
struct GpuRoute {
  enum class Kind { kPcie, kNvlink, kNvswitch, kXgmi };
  Kind kind = Kind::kPcie;
  double bytes_per_second = 0;  // in one direction; 0 if it is not known
};

std::optional<Ceiling> peer_copy_ceiling(const GpuRoute& route, std::uint64_t bytes);
/// `routes` has, for each GPU, its routes to all the others.
std::optional<Ceiling> all_reduce_ceiling(const std::vector<std::vector<GpuRoute>>& routes,
                                          std::uint64_t bytes);

}  // namespace assay
