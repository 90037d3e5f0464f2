#include "health/nvml_session.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "health/nvml_card.hpp"
#include "model/gpus.hpp"
#include "model/health.hpp"

namespace assay::health::nvml {
namespace {

/// A program beside this one can raise Xids as fast as they are read.
constexpr int kMostEvents = 10'000;

}  // namespace

Session::Session() {
  if (!library_.loaded()) {
    problem_ = {kNvidiaGpus,
                "libnvidia-ml.so.1 cannot be loaded; in a container, add `utility` to "
                "NVIDIA_DRIVER_CAPABILITIES"};
    return;
  }
  unsigned count = 0;
  Status status = library_.call("nvmlInit_v2");
  if (status == kSuccess) status = library_.call("nvmlDeviceGetCount_v2", &count);
  if (status != kSuccess) {
    problem_ = {kNvidiaGpus, library_.explain(status)};
    // After an upgrade without a reboot, no program can use the GPUs.
    if (status == kDriverMismatch) problem_->cause = Cause::kNotMeasured;
    return;
  }
  cards_.resize(count);
  if (library_.call("nvmlEventSetCreate", &events_) != kSuccess) events_ = nullptr;
}

void Session::open(unsigned index, Card& card) {
  card.identity = {{PartKind::kDevice, fmt::format("GPU {}", index)}, std::string(kNvidia)};
  card.opened = library_.call("nvmlDeviceGetHandleByIndex_v2", index, &card.device);
  if (card.opened != kSuccess) return;
  identify_card(library_, card.device, card.identity);
  if (events_ != nullptr)
    card.watched = library_.call("nvmlDeviceRegisterEvents", card.device, kXidEvents, events_);
}

void Session::read(Health& health, const std::function<void(const std::string&)>& announce) {
  for (unsigned index = 0; index < cards_.size(); ++index) {
    Card& card = cards_[index];
    if (first_) {
      announce(fmt::format("NVML, for GPU {}", index));
      open(index, card);
    }
    if (card.opened == kNoPermission) continue;  // it is another job's
    PartHealth gpu = card.identity;
    if (card.opened == kSuccess) {
      announce(fmt::format("NVML, for GPU {}{}",
                           gpu.part.pci_address.value_or(std::to_string(index)),
                           gpu.part.serial ? " with the serial number " + *gpu.part.serial : ""));
      read_card(library_, card.device, gpu, health.unread);
      if (!first_ && card.watched != kSuccess)
        health.unread.push_back({"NVIDIA Xid events", library_.explain(card.watched)});
    } else if (card.opened == kResetRequired) {
      set_text(gpu, Indicator::kRecoveryAction, kResetAction);
    } else if (card.opened == kGpuIsLost || card.opened == kUnknown ||
               card.opened == kInsufficientPower) {
      set_text(gpu, Indicator::kLost, library_.explain(card.opened));
    } else {
      health.unread.push_back({gpu.part.id, library_.explain(card.opened), Cause::kNotMeasured});
    }
    health.parts.push_back(std::move(gpu));
  }
  announce("NVML, for Xid events");
  add_xids(health);
  first_ = false;
}

void Session::add_xids(Health& health) const {
  std::map<std::pair<std::string, std::uint32_t>, std::uint64_t> counts;
  for (int i = 0; events_ != nullptr && i < kMostEvents; ++i) {
    Event event{};
    if (library_.call("nvmlEventSetWait_v2", events_, &event, 0U) != kSuccess) break;
    const auto card = std::find_if(cards_.begin(), cards_.end(),
                                   [&](const Card& each) { return each.device == event.device; });
    if (event.type == kXidEvents && card != cards_.end())
      ++counts[{card->identity.part.id, static_cast<std::uint32_t>(event.xid)}];
  }
  for (const auto& [key, count] : counts) {
    const auto& [subject, number] = key;
    const auto is_same = [&, key = key](const LoggedFault& each) {
      return each.kind == FaultKind::kXid && each.subject == key.first && each.number == key.second;
    };
    // The kernel log has the same events, with their text.
    if (std::none_of(health.faults.begin(), health.faults.end(), is_same))
      health.faults.push_back({FaultKind::kXid, subject, number, false, count, count});
  }
}

}  // namespace assay::health::nvml
