#include "health/nvml_card.hpp"

#include <array>
#include <cmath>
#include <thread>

#include "core/text.hpp"
#include "health/scan.hpp"
#include "model/health.hpp"

namespace assay::health::nvml {
namespace {

class CardReader {
 public:
  CardReader(const Library& library, Handle device, PartHealth& gpu, std::vector<Unread>& unread)
      : library_(library), device_(device), gpu_(gpu), unread_(unread) {}

  void read() {
    using Step = std::pair<const char*, void (CardReader::*)()>;
    for (const auto& [topic, step] : {Step{"recovery action", &CardReader::recovery},
                                      {"ECC counts", &CardReader::ecc},
                                      {"memory repairs", &CardReader::repairs},
                                      {"power and clocks", &CardReader::limits},
                                      {"PCIe link", &CardReader::pcie},
                                      {"NVLinks", &CardReader::links},
                                      {"fabric state", &CardReader::fabric}}) {
      problem_.clear();
      (this->*step)();
      if (has_reading(gpu_, Indicator::kLost)) return;
      if (!problem_.empty()) unread_.push_back({std::string("NVIDIA ") + topic, problem_});
    }
    // Newer drivers give this error for a card that has fallen off the bus.
    if (unknown_error_ && !has_reading(gpu_, Indicator::kPowerBrake) &&
        !has_reading(gpu_, Indicator::kEccUncorrected) && !has_reading(gpu_, Indicator::kPcieWidth))
      set_text(gpu_, Indicator::kLost, library_.explain(kUnknown));
  }

 private:
  /// What a card does not have is no problem: a GeForce has no NVLink.
  bool succeeded(Status status) {
    unknown_error_ |= status == kUnknown;
    if (status == kGpuIsLost) {
      set_text(gpu_, Indicator::kLost, library_.explain(status));
    } else if (status == kResetRequired) {
      if (text_of(gpu_, Indicator::kRecoveryAction) != kRebootAction)
        set_text(gpu_, Indicator::kRecoveryAction, kResetAction);
    } else if (status != kSuccess && status != kNotSupported && status != kInvalidArgument &&
               status != kFunctionNotFound && status != kVersionMismatch) {
      problem_ = library_.explain(status);
    }
    return status == kSuccess;
  }

  template <class... Arguments>
  bool call(const char* function, Arguments... arguments) {
    return succeeded(library_.call(function, device_, arguments...));
  }

  template <class Value = unsigned, class... Selectors>
  std::optional<std::uint64_t> ask(const char* function, Selectors... selectors) {
    Value value{};
    return call(function, selectors..., &value) ? std::optional<std::uint64_t>(value)
                                                : std::nullopt;
  }

  std::optional<std::uint64_t> field(Field id, unsigned scope = 0) {
    FieldValue value{id, scope};
    if (!call("nvmlDeviceGetFieldValues", 1, &value) || !succeeded(value.status)) return {};
    return value.type >= 2 && value.type <= 4 ? value.wide : value.narrow;
  }

  void require(Indicator reading, const char* otherwise) {
    if (!has_reading(gpu_, reading) && problem_.empty()) problem_ = otherwise;
  }

  void recovery() {
    // The last two are "drain P2P" and "drain and reset".
    constexpr std::array kActions{kNoAction, kResetAction, kRebootAction, kDrainAction,
                                  kResetAction};
    if (const auto action = field(kRecoveryActionField))
      set_text(gpu_, Indicator::kRecoveryAction,
               *action < kActions.size() ? kActions[*action] : kDrainAction);
    require(Indicator::kRecoveryAction, "this driver or card does not report it");
    if (const auto mode = ask("nvmlDeviceGetVirtualizationMode"))
      set_reading(gpu_, Indicator::kVirtual, *mode == kPassthrough || *mode == kVgpu);
    unsigned current = 0;
    unsigned pending = 0;
    if (call("nvmlDeviceGetMigMode", &current, &pending))
      set_reading(gpu_, Indicator::kMig, current);
  }

  void ecc() {
    const char* total = "nvmlDeviceGetTotalEccErrors";
    set_reading(gpu_, Indicator::kEccCorrected, ask<Count>(total, kCorrected, kVolatile));
    set_reading(gpu_, Indicator::kEccUncorrected, ask<Count>(total, kUncorrected, kVolatile));
    auto sram = with_version<SramStatus>(1);
    if (call("nvmlDeviceGetSramEccErrorStatus", &sram)) {
      set_reading(gpu_, Indicator::kSramThreshold, sram.threshold_exceeded != 0);
      // The total may or may not include these.
      if (const Count errors = sram.volatile_parity + sram.volatile_sec_ded;
          errors > reading_of(gpu_, Indicator::kEccUncorrected))
        set_reading(gpu_, Indicator::kEccUncorrected, errors);
    }
    require(Indicator::kEccUncorrected, "ECC is off, or the card does not report it");
  }

  void repairs() {
    unsigned corrected = 0;
    unsigned uncorrected = 0;
    unsigned pending = 0;
    unsigned failed = 0;
    if (call("nvmlDeviceGetRemappedRows", &corrected, &uncorrected, &pending, &failed)) {
      set_reading(gpu_, Indicator::kRemappedRows, std::uint64_t{corrected} + uncorrected);
      set_reading(gpu_, Indicator::kRepairPending, pending != 0);
      set_reading(gpu_, Indicator::kRepairFailed, failed != 0);
    }
    // Cards before the A100 retire whole pages instead, for one of two causes.
    for (const unsigned cause : {0U, 1U}) {
      unsigned pages = 0;
      Count address = 0;
      const Status status =
          library_.call("nvmlDeviceGetRetiredPages", device_, cause, &pages, &address);
      if (status == kInsufficientSize || succeeded(status))
        add_to_reading(gpu_, Indicator::kRetiredPages, pages);
    }
    auto repair = with_version<RepairStatus>(1);
    if (ask("nvmlDeviceGetRetiredPagesPendingStatus") > 0U ||
        (call("nvmlDeviceGetRepairStatus", &repair) &&
         (repair.channel_pending | repair.tpc_pending) != 0))
      set_reading(gpu_, Indicator::kRepairPending, 1);
  }

  std::optional<std::uint64_t> clock_reasons() {
    // Driver 535 renamed the call.
    const auto bits = ask<Count>("nvmlDeviceGetCurrentClocksEventReasons");
    return bits ? bits : ask<Count>("nvmlDeviceGetCurrentClocksThrottleReasons");
  }

  void limits() {
    const auto put = [&](Indicator reading, std::optional<std::uint64_t> value, double unit) {
      if (value) set_reading(gpu_, reading, std::llround(static_cast<double>(*value) * unit));
    };
    put(Indicator::kPowerLimit, ask("nvmlDeviceGetEnforcedPowerLimit"), 1e-3);
    put(Indicator::kDefaultPowerLimit, ask("nvmlDeviceGetPowerManagementDefaultLimit"), 1e-3);
    std::optional<std::uint64_t> bits = clock_reasons();
    // A healthy card may show a slowdown for the moment of a clock change.
    if ((bits.value_or(0) & (kSlowdown | kThermalSlowdown | kPowerBrake)) != 0) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      *bits &= clock_reasons().value_or(*bits);
    }
    if (bits) {
      set_reading(gpu_, Indicator::kPowerBrake, (*bits & kPowerBrake) != 0);
      set_reading(gpu_, Indicator::kThermalSlowdown, (*bits & kThermalSlowdown) != 0);
      set_reading(gpu_, Indicator::kHardwareSlowdown, (*bits & kSlowdown) != 0);
      set_reading(gpu_, Indicator::kClockLocked, (*bits & kClockSetting) != 0);
    }
    require(Indicator::kPowerBrake, "the card does not report why its clocks are lowered");
    // Newer drivers have deprecated application clocks, and give an error.
    const std::string problem = problem_;
    put(Indicator::kClockLimit, ask("nvmlDeviceGetApplicationsClock", kGraphicsClock), 1e6);
    put(Indicator::kDefaultClockLimit, ask("nvmlDeviceGetDefaultApplicationsClock", kGraphicsClock),
        1e6);
    problem_ = problem;
  }

  void pcie() {
    set_reading(gpu_, Indicator::kPcieWidth, ask("nvmlDeviceGetCurrPcieLinkWidth"));
    set_reading(gpu_, Indicator::kPcieMaxWidth, ask("nvmlDeviceGetMaxPcieLinkWidth"));
    set_reading(gpu_, Indicator::kPcieReplays, ask("nvmlDeviceGetPcieReplayCounter"));
  }

  /// Each generation of NVLink has its own way to read a link's errors.
  void link_errors(unsigned link) {
    const auto add = [&](Indicator reading, Field id, unsigned counter) {
      auto count = field(id, link);
      if (!count) count = ask<Count>("nvmlDeviceGetNvLinkErrorCounter", link, counter);
      add_to_reading(gpu_, reading, count);
      return count.has_value();
    };
    if (add(Indicator::kLinkRecoveries, kLinkRecoveryField, kLinkRecoveries)) {
      add(Indicator::kLinkErrors, kLinkReplayField, kLinkReplays);
      add(Indicator::kLinkErrors, kLinkCrcField, kLinkCrcErrors);
    } else {
      add_to_reading(gpu_, Indicator::kLinkRecoveries, field(kLink5RecoveryField, link));
      add_to_reading(gpu_, Indicator::kLinkErrors, field(kLink5SymbolField, link));
    }
  }

  void links() {
    for (unsigned link = 0; link < kMostLinks; ++link) {
      const auto state = ask("nvmlDeviceGetNvLinkState", link);
      if (!state) continue;
      add_to_reading(gpu_, Indicator::kLinksUp, *state != 0);
      if (*state == 0) continue;
      add_to_reading(gpu_, Indicator::kSwitchLinks,
                     ask("nvmlDeviceGetNvLinkRemoteDeviceType", link) == kSwitchDevice);
      link_errors(link);
    }
    // A link whose state could not be read must not count as down.
    if (!problem_.empty()) gpu_.readings.erase(info_of(Indicator::kLinksUp).name);
  }

  /// Each version of the structure adds a field to the one before.
  std::optional<FabricInfo3> fabric_info() {
    auto third = with_version<FabricInfo3>(3);
    if (call("nvmlDeviceGetGpuFabricInfoV", &third)) return third;
    auto second = with_version<FabricInfo2>(2);
    if (!call("nvmlDeviceGetGpuFabricInfoV", &second) &&
        !call("nvmlDeviceGetGpuFabricInfo", &second.info))
      return std::nullopt;
    return FabricInfo3{0, second.info, second.health_mask};
  }

  void fabric() {
    const auto [version, info, mask, summary] = fabric_info().value_or(FabricInfo3{});
    const bool completed = info.state == kFabricCompleted;
    if (info.state == 0 || (completed && info.status == kNotSupported)) return;
    set_text(gpu_, Indicator::kFabricState,
             !completed                ? kFabricWaiting
             : info.status == kSuccess ? kFabricReady
                                       : kFabricFailed);
    if (!completed) return;
    const auto is_set = [bits = mask](unsigned shift) { return (bits >> shift & 3) == 1; };
    const bool recovering = is_set(kRouteRecoveryShift) || is_set(kTimeoutRecoveryShift);
    const bool misconfigured = (mask >> kConfigurationShift & 0xF) > 1;
    set_reading(gpu_, Indicator::kFabricRecovering, recovering);
    set_reading(gpu_, Indicator::kFabricMisconfigured, misconfigured);
    set_reading(gpu_, Indicator::kFabricDegraded,
                is_set(kDegradedShift) || summary == kSummaryLimited);
    // The summary also calls those two states unhealthy, although they are no hardware faults.
    set_reading(
        gpu_, Indicator::kFabricUnhealthy,
        is_set(kUnhealthyShift) || (summary == kSummaryUnhealthy && !recovering && !misconfigured));
  }

  const Library& library_;
  Handle device_;
  PartHealth& gpu_;
  std::vector<Unread>& unread_;
  std::string problem_;  // of the current topic
  bool unknown_error_ = false;
};

}  // namespace

void identify_card(const Library& library, Handle device, PartHealth& gpu) {
  const auto text_from = [&](const char* function) -> std::optional<std::string> {
    std::array<char, 97> text{};
    if (library.call(function, device, text.data(), 96U) != kSuccess || text[0] == 0) return {};
    return text.data();
  };
  if (PciInfo pci{}; library.call("nvmlDeviceGetPciInfo_v3", device, &pci) == kSuccess) {
    std::string_view address(pci.address, sizeof pci.address);
    gpu.part.pci_address = take_pci_address(address);
    gpu.part.id = gpu.part.pci_address.value_or(gpu.part.id);
  }
  gpu.name = text_from("nvmlDeviceGetName").value_or("");
  gpu.uuid = text_from("nvmlDeviceGetUUID");
  gpu.part.serial = text_from("nvmlDeviceGetSerial");
  gpu.firmware = text_from("nvmlDeviceGetVbiosVersion");
}

void read_card(const Library& library, Handle device, PartHealth& gpu,
               std::vector<Unread>& unread) {
  CardReader(library, device, gpu, unread).read();
}

}  // namespace assay::health::nvml
