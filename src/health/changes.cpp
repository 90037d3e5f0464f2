#include "health/changes.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "core/text.hpp"
#include "model/health.hpp"

namespace assay::health {
namespace {

bool is_same_part(const PartHealth& a, const PartHealth& b) {
  return a.part.kind == b.part.kind && a.part.id == b.part.id;
}

void update_part(PartHealth& part, const PartHealth& later) {
  for (const auto& [name, value] : later.readings) {
    const auto [place, added] = part.readings.emplace(name, value);
    if (!added && place->second != value) part.at_start[name] = std::exchange(place->second, value);
    // A counter that could not be read before has not been seen to rise.
    if (added && name == info_of(Indicator::kLost).name) part.at_start[name] = "";
  }
}

void add_later_fault(Health& health, LoggedFault later) {
  later.count_in_run = later.count;
  const auto key = [](const LoggedFault& each) {
    return std::tie(each.kind.value, each.subject, each.number, each.fatal);
  };
  const auto earlier =
      std::find_if(health.faults.begin(), health.faults.end(),
                   [&](const LoggedFault& each) { return key(each) == key(later); });
  if (earlier == health.faults.end()) return health.faults.push_back(std::move(later));
  earlier->count += later.count;
  earlier->count_in_run += later.count;
  earlier->last = later.last;
  earlier->cleared_by = later.cleared_by;
}

}  // namespace

void add_later_reading(Health& health, const Health& later, bool whole) {
  for (PartHealth& part : health.parts) {
    const auto again =
        std::find_if(later.parts.begin(), later.parts.end(),
                     [&](const PartHealth& each) { return is_same_part(each, part); });
    if (again != later.parts.end()) {
      update_part(part, *again);
    } else if (whole && part.part.pci_address && !part.readings.empty()) {
      PartHealth gone;
      set_text(gone, Indicator::kLost, "the kernel no longer lists it");
      update_part(part, gone);
    }
  }
  // A memory module is listed from its first error on.
  const bool had_edac = !health.parts.empty() && has_reading(health.parts[0], Indicator::kModules);
  for (const PartHealth& part : later.parts) {
    const auto is_it = [&](const PartHealth& each) { return is_same_part(each, part); };
    if (part.part.kind != PartKind::kMemory ||
        std::any_of(health.parts.begin(), health.parts.end(), is_it))
      continue;
    PartHealth& module = health.parts.emplace_back(part);
    for (const auto& [name, value] : part.readings) {
      if (had_edac) module.at_start[name] = std::uint64_t{0};
    }
  }
  for (const LoggedFault& fault : later.faults) add_later_fault(health, fault);
  append(health.unread, later.unread);
  remove_repeats(health);
}

void remove_repeats(Health& health) {
  std::set<std::string> sources;
  std::erase_if(health.sources,
                [&](const std::string& each) { return !sources.insert(each).second; });
  std::set<std::pair<std::string, std::string>> unread;
  std::erase_if(health.unread, [&](const Unread& each) {
    return !unread.emplace(each.source, each.reason).second;
  });
}

}  // namespace assay::health
