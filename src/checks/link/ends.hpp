// What a result of `link` joins.
#pragma once

#include <assay/report.hpp>
#include <optional>
#include <string>
#include <utility>

namespace assay::network {

struct End {
  std::string host;
  int rank = -1;        // except of a GPU
  std::string adapter;  // for `fabric`
  std::string gpu;
  auto operator<=>(const End&) const = default;
};

using EndPair = std::pair<End, End>;

/// Both are the same in loopback. Absent for a collective of more than two hosts.
std::optional<EndPair> ends_of(const Report& report, const Result& result);

/// Such as "n2", "n2 mlx5_3", "cuda:1", or in a job on one host "n2 rank 3".
std::string end_text(const Report& report, const End& end);

/// Such as "link ping-pong 4 MiB between n1 and n2".
std::string link_text(const Report& report, const Result& result);

}  // namespace assay::network
