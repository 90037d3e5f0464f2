#include <nvml.h>

#include "gpu/library.hpp"
#include "route.hpp"

namespace assay::gpu {
namespace {

#define NVML(function) ASSAY_NEED(nvml(), function)

/// NVML's fields for one link's speed in MB/s. Each generation answers one of the two, and older
/// headers lack the second.
constexpr unsigned kCommonSpeedField = 90, kSpeedField = 164;

const Library& nvml() {
  static const Library library("libnvidia-ml.so.1", "", "");
  return library;
}

void require(nvmlReturn_t status) {
  if (status != NVML_SUCCESS) throw sdk::Failure(ASSAY_UNAVAILABLE, "NVML does not answer");
}

nvmlDevice_t card_at(const char* pci_address) {
  nvmlDevice_t card = nullptr;
  return NVML(nvmlDeviceGetHandleByPciBusId_v2)(pci_address, &card) == NVML_SUCCESS ? card
                                                                                    : nullptr;
}

double bytes_per_second(nvmlDevice_t card, unsigned link) {
  for (const unsigned id : {kCommonSpeedField, kSpeedField}) {
    nvmlFieldValue_t field{.fieldId = id, .scopeId = id == kSpeedField ? link : 0};
    require(NVML(nvmlDeviceGetFieldValues)(card, 1, &field));
    if (field.nvmlReturn == NVML_SUCCESS && field.value.uiVal > 0) return field.value.uiVal * 1e6;
  }
  return 0;
}

/// The links of `card` that are up, and lead to a switch or to `peer`.
assay_gpu_route links_towards(nvmlDevice_t card, nvmlDevice_t peer) {
  assay_gpu_route route{};
  for (unsigned link = 0; link < NVML_NVLINK_MAX_LINKS; ++link) {
    nvmlEnableState_t state{};
    if (NVML(nvmlDeviceGetNvLinkState)(card, link, &state) != NVML_SUCCESS ||
        state != NVML_FEATURE_ENABLED)
      continue;
    nvmlIntNvLinkDeviceType_t type{};
    nvmlPciInfo_t remote{};
    if (NVML(nvmlDeviceGetNvLinkRemoteDeviceType)(card, link, &type) == NVML_SUCCESS &&
        type == NVML_NVLINK_DEVICE_TYPE_SWITCH) {
      route.switched = 1;
    } else if (NVML(nvmlDeviceGetNvLinkRemotePciInfo_v2)(card, link, &remote) != NVML_SUCCESS ||
               card_at(remote.busId) != peer) {
      continue;
    }
    route.bytes_per_second += bytes_per_second(card, link);
  }
  return route;
}

}  // namespace

assay_gpu_route nvlink_route(const std::string& from, const std::string& to) {
  try {
    static const nvmlReturn_t started = NVML(nvmlInit_v2)();
    require(started);
    nvmlDevice_t sender = card_at(from.c_str());
    nvmlDevice_t receiver = card_at(to.c_str());
    if (sender == nullptr || receiver == nullptr) return {};
    const assay_gpu_route out = links_towards(sender, receiver);
    const assay_gpu_route back = links_towards(receiver, sender);
    return out.bytes_per_second < back.bytes_per_second ? out : back;
  } catch (const sdk::Failure&) {
    return {};  // `assay info` says why NVML is missing
  }
}

#undef NVML

}  // namespace assay::gpu
