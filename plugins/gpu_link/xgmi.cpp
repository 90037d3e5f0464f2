// The kernel's compute driver for AMD GPUs describes them as a graph of numbered nodes.
#include <cstdint>
#include <fstream>
#include <map>
#include <optional>
#include <sstream>

#include "route.hpp"

namespace assay::gpu {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kXgmiType = 11;

/// An absent property is 0.
std::map<std::string, std::uint64_t> properties_in(const fs::path& folder) {
  std::map<std::string, std::uint64_t> properties;
  std::ifstream file(folder / "properties");
  std::string name;
  for (std::uint64_t value = 0; file >> name >> value;) properties[name] = value;
  return properties;
}

std::optional<fs::path> node_at(const fs::path& root, const std::string& pci_address) {
  std::uint64_t domain = 0, bus = 0, device = 0, function = 0;
  char mark = 0;
  std::istringstream(pci_address) >> std::hex >> domain >> mark >> bus >> mark >> device >> mark >>
      function;
  std::error_code absent;
  for (const auto& node :
       fs::directory_iterator(root / "sys/class/kfd/kfd/topology/nodes", absent)) {
    auto properties = properties_in(node);
    if (properties["simd_count"] > 0 && properties["domain"] == domain &&
        properties["location_id"] == (bus << 8 | device << 3 | function))
      return node.path();
  }
  return std::nullopt;
}

}  // namespace

assay_gpu_route xgmi_route(const fs::path& root, const std::string& from, const std::string& to) {
  const auto sender = node_at(root, from);
  const auto receiver = node_at(root, to);
  if (!sender || !receiver) return {};
  std::error_code absent;
  for (const auto& link : fs::directory_iterator(*sender / "io_links", absent)) {
    auto properties = properties_in(link);
    // The rate is in MB/s, and is 0 where the way leads through another GPU.
    if (properties["type"] == kXgmiType &&
        std::to_string(properties["node_to"]) == receiver->filename())
      return {static_cast<double>(properties["max_bandwidth"]) * 1e6, 0};
  }
  return {};
}

}  // namespace assay::gpu
