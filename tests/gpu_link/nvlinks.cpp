#include "nvlinks.hpp"

#include <nvml.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

struct nvmlDevice_st {};

namespace {

std::array<nvmlDevice_st, 16> cards;

std::string setting(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : otherwise;
}

bool has(const char* links) { return setting("ASSAY_LINK_NVLINKS", "") == links; }

nvmlReturn_t start() { return NVML_SUCCESS; }

nvmlReturn_t find(const char* address, nvmlDevice_t* card) {
  const std::string text = address;
  *card = &cards.at(std::stoi(text.substr(text.find(':') + 1)));
  return NVML_SUCCESS;
}

nvmlReturn_t state(nvmlDevice_t card, unsigned link, nvmlEnableState_t* value) {
  if (!has("switch") && !has("bridge")) return NVML_ERROR_NOT_SUPPORTED;
  const bool up = has("switch") || (link < 4 && card - cards.data() < 2);
  *value = up ? NVML_FEATURE_ENABLED : NVML_FEATURE_DISABLED;
  return NVML_SUCCESS;
}

nvmlReturn_t remote_type(nvmlDevice_t /*card*/, unsigned /*link*/,
                         nvmlIntNvLinkDeviceType_t* type) {
  *type = has("switch") ? NVML_NVLINK_DEVICE_TYPE_SWITCH : NVML_NVLINK_DEVICE_TYPE_GPU;
  return NVML_SUCCESS;
}

nvmlReturn_t remote_address(nvmlDevice_t card, unsigned /*link*/, nvmlPciInfo_t* remote) {
  std::snprintf(remote->busId, sizeof remote->busId, "00000000:%02d:00.0",
                card == cards.data() ? 1 : 0);
  return NVML_SUCCESS;
}

/// The two kinds of machine answer different fields.
nvmlReturn_t fields(nvmlDevice_t /*card*/, int /*count*/, nvmlFieldValue_t* field) {
  const bool answers = (field->fieldId == NVML_FI_DEV_NVLINK_SPEED_MBPS_COMMON) == has("bridge");
  field->nvmlReturn = answers ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
  field->value.uiVal = answers ? std::stoi(setting("ASSAY_LINK_MBPS", "25000")) : 1;
  return NVML_SUCCESS;
}

/// The double must have the type that NVIDIA's header declares.
#define ENTRY(function, own) \
  { #function, reinterpret_cast < void*>(static_cast <decltype(&(function))>(own)) }

}  // namespace

void* nvml_function(const char* name) {
  const std::map<std::string, void*> functions{
      ENTRY(nvmlInit_v2, start),
      ENTRY(nvmlDeviceGetHandleByPciBusId_v2, find),
      ENTRY(nvmlDeviceGetNvLinkState, state),
      ENTRY(nvmlDeviceGetNvLinkRemoteDeviceType, remote_type),
      ENTRY(nvmlDeviceGetNvLinkRemotePciInfo_v2, remote_address),
      ENTRY(nvmlDeviceGetFieldValues, fields)};
  return functions.contains(name) ? functions.at(name) : nullptr;
}
