#include "model/health.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "model/gpus.hpp"
#include "model/result.hpp"

namespace assay {

void set_reading(PartHealth& part, Indicator reading, std::optional<std::uint64_t> value) {
  // Drivers give all ones for "not available", and a report holds counts up to 2^53.
  if (value && *value >> 53 == 0) part.readings[info_of(reading).name] = *value;
}

void set_text(PartHealth& part, Indicator reading, const std::string& text) {
  if (!text.empty()) part.readings[info_of(reading).name] = text;
}

void add_to_reading(PartHealth& part, Indicator reading, std::optional<std::uint64_t> value) {
  if (value && *value >> 53 == 0) set_reading(part, reading, reading_of(part, reading) + *value);
}

bool has_reading(const PartHealth& part, Indicator reading) {
  return part.readings.contains(info_of(reading).name);
}

std::uint64_t reading_of(const PartHealth& part, Indicator reading) {
  return count_in(part.readings, info_of(reading).name).value_or(0);
}

std::uint64_t reading_at_start(const PartHealth& part, Indicator reading) {
  return count_in(part.at_start, info_of(reading).name).value_or(reading_of(part, reading));
}

std::uint64_t rise_of(const PartHealth& part, Indicator reading) {
  const std::uint64_t now = reading_of(part, reading);
  return now - std::min(now, reading_at_start(part, reading));
}

std::string text_of(const PartHealth& part, Indicator reading) {
  return text_in(part.readings, info_of(reading).name);
}

bool has_changed(const PartHealth& part, Indicator reading) {
  return part.at_start.contains(info_of(reading).name);
}

bool is_active_port(const PartHealth& part) {
  return text_of(part, Indicator::kPortState).starts_with("ACTIVE") &&
         !has_reading(part, Indicator::kLost);
}

std::string format_port_rate(double bits_per_second) {
  return fmt::format("{:g} Gb/s", bits_per_second / 1e9);
}

bool is_from_gpu_driver(const LoggedFault& fault) {
  return fault.kind >= FaultKind::kXid && fault.kind <= FaultKind::kAmdUncorrected;
}

const PartHealth* part_with(const Health& health, const LoggedFault& fault) {
  if (fault.subject.empty()) return nullptr;
  const PartHealth* best = nullptr;
  int best_rank = 0;
  for (const PartHealth& each : health.parts) {
    // A GPU has further functions, such as for audio. An adapter has one for each port.
    const bool own = each.part.id == fault.subject || each.part.pci_address == fault.subject ||
                     (is_gpu(each) && same_slot(each.part.id, fault.subject));
    const int rank = own ? 3 : !contains(each.bridges, fault.subject) ? 0 : each.in_job ? 2 : 1;
    if (rank > best_rank) best = &each;
    best_rank = std::max(best_rank, rank);
  }
  return best;
}

bool is_health_only(const Report& report) {
  return std::any_of(report.hosts.begin(), report.hosts.end(),
                     [](const Host& host) { return host.health && !host.health->with_tests; });
}

}  // namespace assay
