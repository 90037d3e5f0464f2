#include "model/parts.hpp"

#include <map>
#include <tuple>

#include "model/check.hpp"

namespace assay {

void add_parts(Report& report) {
  // Each rank numbers its own devices. A single-process run and its findings have no rank.
  std::map<std::tuple<std::string_view, std::string_view, int>, const Device*> devices;
  for (const Device& device : report.devices) {
    if (device.pci_address) devices[{device.host, device.id, device.rank.value_or(0)}] = &device;
  }
  const auto device_part = [&](const std::string& host, const std::string& id, int rank) {
    const auto found = devices.find({host, id, rank});
    if (found == devices.end()) return Part{PartKind::kDevice, id};
    return Part{PartKind::kDevice, id, found->second->pci_address, found->second->serial};
  };
  for (Result& result : report.results) {
    if (result.part) continue;
    const auto own = check_of(result).part;
    result.part =
        own != nullptr ? own(report, result) : device_part(result.host, result.device, result.rank);
  }
  for (Finding& finding : report.findings) {
    if (finding.part || finding.host.empty()) continue;
    finding.part = finding.device
                       ? device_part(finding.host, *finding.device, finding.rank.value_or(0))
                       : Part{PartKind::kHost, finding.host};
  }
}

const Rank* rank_numbered(const Report& report, int number) {
  const bool listed = number >= 0 && number < std::ssize(report.ranks);
  return listed ? &report.ranks[number] : nullptr;
}

std::string host_of(const Report& report, int rank) {
  const Rank* found = rank_numbered(report, rank);
  return found == nullptr || found->host.empty() ? "an unknown host" : found->host;
}

}  // namespace assay
