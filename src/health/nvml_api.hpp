// The part of NVML's binary interface that the health check uses. It is declared here so that every
// build can read a GPU's health, with no CUDA toolkit or with one that is older than the driver.
// tests/doubles/nvml.cpp compares it with NVIDIA's header.
#pragma once

namespace assay::health::nvml {

using Handle = void*;
using Count = unsigned long long;

enum Status : int {
  kSuccess = 0,
  kInvalidArgument = 2,
  kNotSupported = 3,
  kNoPermission = 4,
  kInsufficientSize = 7,
  kInsufficientPower = 8,
  kFunctionNotFound = 13,
  kGpuIsLost = 15,
  kResetRequired = 16,
  kDriverMismatch = 18,
  kVersionMismatch = 25,
  kUnknown = 999
};

inline constexpr unsigned kMostLinks = 36;
inline constexpr unsigned kCorrected = 0, kUncorrected = 1, kVolatile = 0;
inline constexpr unsigned kGraphicsClock = 0;
inline constexpr unsigned kPassthrough = 1, kVgpu = 2;
inline constexpr unsigned kSwitchDevice = 2;
inline constexpr unsigned kLinkReplays = 0, kLinkRecoveries = 1, kLinkCrcErrors = 2;
inline constexpr unsigned kFabricCompleted = 3;
// The fabric's health mask has fields of two bits, where 1 is true, and then a configuration error.
inline constexpr unsigned kDegradedShift = 0, kRouteRecoveryShift = 2, kUnhealthyShift = 4,
                          kTimeoutRecoveryShift = 6, kConfigurationShift = 8;
inline constexpr unsigned kSummaryUnhealthy = 2, kSummaryLimited = 3;
inline constexpr Count kIdle = 0x1, kClockSetting = 0x2, kSlowdown = 0x8, kThermalSlowdown = 0x40,
                       kPowerBrake = 0x80;
inline constexpr Count kXidEvents = 0x8;

enum Field : unsigned {
  kLinkReplayField = 161,
  kLinkRecoveryField = 162,
  kLinkCrcField = 163,
  kLink5RecoveryField = 215,
  kLink5SymbolField = 221,
  kRecoveryActionField = 230
};

struct PciInfo {
  char legacy_address[16];
  unsigned domain, bus, device, device_id, subsystem_id;
  char address[32];
};

struct FieldValue {
  unsigned field, scope;
  long long timestamp, latency;
  int type;
  Status status;
  union {
    unsigned narrow;
    Count wide;  // for the types 2 to 4
  };
};

struct SramStatus {
  unsigned version;
  Count aggregate[3], volatile_parity, volatile_sec_ded, others[6];
  unsigned threshold_exceeded;
};

struct RepairStatus {
  unsigned version, channel_pending, tpc_pending;
};

struct FabricInfo {
  unsigned char cluster[16];
  Status status;
  unsigned clique;
  unsigned char state;
};

struct FabricInfo2 {
  unsigned version;
  FabricInfo info;
  unsigned health_mask;
};

struct FabricInfo3 {
  unsigned version;
  FabricInfo info;
  unsigned health_mask;
  unsigned char summary;
};

struct Event {
  Handle device;
  Count type, xid;
  unsigned gpu_instance, compute_instance;
};

template <class Structure>
constexpr Structure with_version(unsigned version) {
  return {static_cast<unsigned>(sizeof(Structure)) | version << 24};
}

}  // namespace assay::health::nvml
