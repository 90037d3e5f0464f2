// A libnvidia-ml.so.1 with made-up healthy H100s. NVML_NAME=N changes a value of the last GPU, or
// with NVML_ALL=1 of all. "N,M" gives M from the second reading on, and a negative number is
// returned as that error.
#include <nvml.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <type_traits>

#include "health/nvml_api.hpp"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace own = assay::health::nvml;

#define SAME(ours, theirs) \
  static_assert(static_cast<long long>(ours) == static_cast<long long>(theirs))
SAME(own::kInvalidArgument, NVML_ERROR_INVALID_ARGUMENT);
SAME(own::kNotSupported, NVML_ERROR_NOT_SUPPORTED);
SAME(own::kNoPermission, NVML_ERROR_NO_PERMISSION);
SAME(own::kInsufficientSize, NVML_ERROR_INSUFFICIENT_SIZE);
SAME(own::kInsufficientPower, NVML_ERROR_INSUFFICIENT_POWER);
SAME(own::kFunctionNotFound, NVML_ERROR_FUNCTION_NOT_FOUND);
SAME(own::kGpuIsLost, NVML_ERROR_GPU_IS_LOST);
SAME(own::kResetRequired, NVML_ERROR_RESET_REQUIRED);
SAME(own::kVersionMismatch, NVML_ERROR_ARGUMENT_VERSION_MISMATCH);
SAME(own::kDriverMismatch, NVML_ERROR_LIB_RM_VERSION_MISMATCH);
SAME(own::kUnknown, NVML_ERROR_UNKNOWN);
SAME(own::kUncorrected, NVML_MEMORY_ERROR_TYPE_UNCORRECTED);
SAME(own::kVolatile, NVML_VOLATILE_ECC);
SAME(own::kGraphicsClock, NVML_CLOCK_GRAPHICS);
SAME(own::kPassthrough, NVML_GPU_VIRTUALIZATION_MODE_PASSTHROUGH);
SAME(own::kVgpu, NVML_GPU_VIRTUALIZATION_MODE_VGPU);
SAME(own::kSwitchDevice, NVML_NVLINK_DEVICE_TYPE_SWITCH);
SAME(own::kLinkReplays, NVML_NVLINK_ERROR_DL_REPLAY);
SAME(own::kLinkRecoveries, NVML_NVLINK_ERROR_DL_RECOVERY);
SAME(own::kLinkCrcErrors, NVML_NVLINK_ERROR_DL_CRC_FLIT);
SAME(own::kClockSetting, nvmlClocksThrottleReasonApplicationsClocksSetting);
SAME(own::kSlowdown, nvmlClocksThrottleReasonHwSlowdown);
SAME(own::kThermalSlowdown, nvmlClocksThrottleReasonHwThermalSlowdown);
SAME(own::kPowerBrake, nvmlClocksThrottleReasonHwPowerBrakeSlowdown);
SAME(own::kXidEvents, nvmlEventTypeXidCriticalError);
SAME(sizeof(own::PciInfo), sizeof(nvmlPciInfo_t));
SAME(sizeof(own::Event), sizeof(nvmlEventData_t));
SAME(sizeof(own::FieldValue), sizeof(nvmlFieldValue_t));
SAME(offsetof(own::FieldValue, status), offsetof(nvmlFieldValue_t, nvmlReturn));
#if NVML_API_VERSION >= 13
SAME(own::kLinkReplayField, NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY);
SAME(own::kLinkRecoveryField, NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY);
SAME(own::kLinkCrcField, NVML_FI_DEV_NVLINK_ERROR_DL_CRC);
SAME(own::kLink5RecoveryField, NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS);
SAME(own::kLink5SymbolField, NVML_FI_DEV_NVLINK_COUNT_SYMBOL_ERRORS);
SAME(own::kRecoveryActionField, NVML_FI_DEV_GET_GPU_RECOVERY_ACTION);
SAME(own::kFabricCompleted, NVML_GPU_FABRIC_STATE_COMPLETED);
SAME(own::kDegradedShift, NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_DEGRADED_BW);
SAME(own::kUnhealthyShift, NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_ROUTE_UNHEALTHY);
SAME(own::kRouteRecoveryShift, NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_ROUTE_RECOVERY);
SAME(own::kTimeoutRecoveryShift, NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_ACCESS_TIMEOUT_RECOVERY);
SAME(own::kConfigurationShift, NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_INCORRECT_CONFIGURATION);
SAME(own::kSummaryUnhealthy, NVML_GPU_FABRIC_HEALTH_SUMMARY_UNHEALTHY);
SAME(own::kSummaryLimited, NVML_GPU_FABRIC_HEALTH_SUMMARY_LIMITED_CAPACITY);
SAME(own::with_version<own::FabricInfo3>(3).version, nvmlGpuFabricInfo_v3);
SAME(offsetof(own::FabricInfo3, summary), offsetof(nvmlGpuFabricInfo_v3_t, healthSummary));
SAME(offsetof(own::SramStatus, volatile_parity),
     offsetof(nvmlEccSramErrorStatus_t, volatileUncParity));
SAME(own::with_version<own::SramStatus>(1).version, nvmlEccSramErrorStatus_v1);
SAME(own::with_version<own::RepairStatus>(1).version, nvmlRepairStatus_v1);
SAME(own::with_version<own::FabricInfo2>(2).version, nvmlGpuFabricInfo_v2);
SAME(sizeof(own::FabricInfo), sizeof(nvmlGpuFabricInfo_t));
SAME(offsetof(own::SramStatus, threshold_exceeded),
     offsetof(nvmlEccSramErrorStatus_t, bThresholdExceeded));
SAME(offsetof(own::FabricInfo2, info.state), offsetof(nvmlGpuFabricInfo_v2_t, state));
SAME(offsetof(own::FabricInfo2, health_mask), offsetof(nvmlGpuFabricInfo_v2_t, healthMask));
#endif

namespace {

bool second_reading = false;

long setting(const std::string& name, long otherwise) {
  const char* text = std::getenv(("NVML_" + name).c_str());
  if (text == nullptr) return otherwise;
  const char* later = std::strchr(text, ',');
  return std::atol(second_reading && later != nullptr ? later + 1 : text);
}

long number_of(void* gpu) { return reinterpret_cast<std::intptr_t>(gpu); }

long value_of(void* gpu, const char* name, long healthy = 0) {
  return number_of(gpu) == setting("GPUS", 2) || setting("ALL", 0) != 0 ? setting(name, healthy)
                                                                        : healthy;
}

template <class Value>
int give(void* gpu, const char* name, long healthy, Value* value) {
  if (value_of(gpu, "LOST") != 0) return NVML_ERROR_GPU_IS_LOST;
  const long number = value_of(gpu, name, healthy);
  *value = static_cast<Value>(number < 0 ? 0 : number);
  return number < 0 ? static_cast<int>(-number) : 0;
}

int give_text(const char* format, void* gpu, char* text, unsigned size) {
  std::snprintf(text, size, format, number_of(gpu));
  return 0;
}

}  // namespace

// NVIDIA's header has declared the same names with its own types.
#define EXPORT(name, ...)                               \
  extern "C" int double_##name(__VA_ARGS__) asm(#name); \
  int double_##name(__VA_ARGS__)
#define VALUE(function, name, healthy, Type)                    \
  EXPORT(function, void* gpu, std::add_pointer_t<Type> value) { \
    return give(gpu, name, healthy, value);                     \
  }
#define TEXT(function, format)                             \
  EXPORT(function, void* gpu, char* text, unsigned size) { \
    return give_text(format, gpu, text, size);             \
  }

TEXT(nvmlDeviceGetName, "NVIDIA H100")
TEXT(nvmlDeviceGetUUID, "GPU-%08ld")
TEXT(nvmlDeviceGetSerial, "555%ld")
TEXT(nvmlDeviceGetVbiosVersion, "96.00.00.00.01")
VALUE(nvmlDeviceGetVirtualizationMode, "VIRTUAL", 0, unsigned)
VALUE(nvmlDeviceGetEnforcedPowerLimit, "MILLIWATTS", 700'000, unsigned)
VALUE(nvmlDeviceGetPowerManagementDefaultLimit, "DEFAULT_MILLIWATTS", 700'000, unsigned)
VALUE(nvmlDeviceGetCurrentClocksEventReasons, "REASONS", 1, own::Count)
VALUE(nvmlDeviceGetCurrPcieLinkWidth, "WIDTH", 16, unsigned)
VALUE(nvmlDeviceGetMaxPcieLinkWidth, "MAX_WIDTH", 16, unsigned)
VALUE(nvmlDeviceGetPcieReplayCounter, "REPLAYS", 70, unsigned)
VALUE(nvmlDeviceGetRetiredPagesPendingStatus, "PAGES_PENDING", -3, unsigned)

EXPORT(nvmlInit_v2) { return static_cast<int>(setting("INIT", 0)); }
EXPORT(nvmlEventSetCreate, void** set) { return *set = &second_reading, 0; }
EXPORT(nvmlDeviceRegisterEvents, void*, own::Count, void*) { return 0; }
EXPORT(nvmlDeviceGetCount_v2, unsigned* count) {
  return *count = static_cast<unsigned>(setting("GPUS", 2)), 0;
}

EXPORT(nvmlDeviceGetHandleByIndex_v2, unsigned index, void** gpu) {
  *gpu = reinterpret_cast<void*>(std::intptr_t{index} + 1);
  return static_cast<int>(value_of(*gpu, "OPEN"));
}

EXPORT(nvmlDeviceGetPciInfo_v3, void* gpu, nvmlPciInfo_t* pci) {
  return give_text("00000000:%ldA:00.0", gpu, pci->busId, sizeof pci->busId);
}

EXPORT(nvmlDeviceGetMigMode, void* gpu, unsigned* current, unsigned* /*pending*/) {
  return give(gpu, "MIG", 0, current);
}

EXPORT(nvmlDeviceGetTotalEccErrors, void* gpu, unsigned kind, unsigned since, own::Count* count) {
  while (value_of(gpu, "HANG") != 0) pause();
  if (value_of(gpu, "CRASH") != 0) _exit(7);
  if (since != NVML_VOLATILE_ECC) return *count = 5, 0;
  return give(gpu, kind == NVML_MEMORY_ERROR_TYPE_CORRECTED ? "CORRECTED" : "UNCORRECTED", 0,
              count);
}

EXPORT(nvmlDeviceGetSramEccErrorStatus, void* gpu, own::SramStatus* status) {
  return give(gpu, "SRAM_UNCORRECTED", 0, &status->volatile_parity) |
         give(gpu, "SRAM", 0, &status->threshold_exceeded);
}

EXPORT(nvmlDeviceGetRepairStatus, void* gpu, own::RepairStatus* status) {
  return give(gpu, "TPC_PENDING", 0, &status->tpc_pending);
}

EXPORT(nvmlDeviceGetRemappedRows, void* gpu, unsigned* /*corrected*/, unsigned* rows,
       unsigned* pending, unsigned* failed) {
  return give(gpu, "ROWS", 0, rows) | give(gpu, "PENDING", 0, pending) |
         give(gpu, "FAILED", 0, failed);
}

EXPORT(nvmlDeviceGetApplicationsClock, void* gpu, unsigned /*clock*/, unsigned* megahertz) {
  return give(gpu, "MHZ", 1980, megahertz);
}

EXPORT(nvmlDeviceGetDefaultApplicationsClock, void*, unsigned /*clock*/, unsigned* megahertz) {
  return *megahertz = 1980, 0;
}

EXPORT(nvmlDeviceGetNvLinkState, void* gpu, unsigned link, unsigned* state) {
  *state = link < value_of(gpu, "LINKS", 18);
  return link < 18 ? NVML_SUCCESS : NVML_ERROR_INVALID_ARGUMENT;
}

EXPORT(nvmlDeviceGetNvLinkRemoteDeviceType, void*, unsigned /*link*/, unsigned* type) {
  return *type = setting("BRIDGES", 0) != 0 ? NVML_NVLINK_DEVICE_TYPE_GPU
                                            : NVML_NVLINK_DEVICE_TYPE_SWITCH,
         0;
}

EXPORT(nvmlDeviceGetFieldValues, void* gpu, int /*count*/, nvmlFieldValue_t* field) {
  const char* name = field->scopeId != 0                           ? "NOTHING"
                     : field->fieldId == own::kRecoveryActionField ? "ACTION"
                     : field->fieldId == own::kLinkRecoveryField   ? "RECOVERIES"
                     : field->fieldId == own::kLinkCrcField        ? "CRC"
                                                                   : "NOTHING";
  field->valueType = NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
  field->nvmlReturn = static_cast<nvmlReturn_t>(give(gpu, name, 0, &field->value.ullVal));
  return 0;
}

EXPORT(nvmlDeviceGetGpuFabricInfoV, void* gpu, own::FabricInfo3* fabric) {
  return give(gpu, "FABRIC_SUMMARY", 1, &fabric->summary) |
         give(gpu, "FABRIC", own::kFabricCompleted, &fabric->info.state) |
         give(gpu, "FABRIC_STATUS", 0, &fabric->info.status) |
         give(gpu, "FABRIC_MASK", 0xAA, &fabric->health_mask);
}

/// It is the last call of a reading.
EXPORT(nvmlEventSetWait_v2, void* /*set*/, nvmlEventData_t* event, unsigned /*timeout*/) {
  static bool sent = false;
  if (second_reading && !sent && setting("XID", 0) != 0) {
    sent = true;
    *event = {reinterpret_cast<nvmlDevice_t>(setting("GPUS", 2)), nvmlEventTypeXidCriticalError,
              static_cast<own::Count>(setting("XID", 0))};
    return 0;
  }
  second_reading = true;
  return NVML_ERROR_TIMEOUT;
}
