#include "cluster/shared_memory.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "core/format.hpp"
#include "core/sizes.hpp"

namespace assay::cluster {

std::optional<std::string> shared_memory_shortage() {
  // Open MPI and UCX each take about this much for a rank.
  constexpr std::uint64_t kLeastBytes = 4 * kMiB;
  std::error_code error;
  const std::filesystem::space_info space = std::filesystem::space("/dev/shm", error);
  // A tmpfs with no limit has a size of 0.
  if (error || space.capacity == 0 || space.available >= kLeastBytes) return std::nullopt;
  return fmt::format(
      "/dev/shm has only {} free, and MPI needs about {} for each rank. Empty or enlarge it, such "
      "as with `docker run --shm-size=1g`.",
      format_bytes(static_cast<double>(space.available)), format_bytes(kLeastBytes));
}

}  // namespace assay::cluster
