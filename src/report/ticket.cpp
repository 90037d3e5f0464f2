#include "report/ticket.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "core/format.hpp"
#include "core/text.hpp"
#include "diagnose/replay.hpp"
#include "model/gpus.hpp"
#include "model/health.hpp"
#include "model/names.hpp"
#include "model/result.hpp"
#include "report/health_listing.hpp"
#include "report/summary.hpp"

namespace assay {
namespace {

/// All that the report has on one part. Each pointer can be null.
struct PartRecords {
  std::vector<const Finding*> findings;  // the worst first
  Part part;
  const Host* host = nullptr;
  const Device* device = nullptr;
  const PartHealth* health = nullptr;
  const PartHealth* machine = nullptr;  // the host's own entry
  const Result* result = nullptr;       // its worst
};

const auto* first_where(const auto& list, const auto& wanted) {
  const auto found = std::ranges::find_if(list, wanted);
  return found == list.end() ? nullptr : &*found;
}

/// A health record names a GPU by its address, and a result by its id.
bool is_same_part(const Part& a, const Part& b) {
  if (a.kind != b.kind) return false;
  if (a.kind == PartKind::kDevice && a.pci_address && b.pci_address)
    return same_slot(*a.pci_address, *b.pci_address);
  return a.kind == PartKind::kHost || a.id == b.id;
}

const Result* worst_result(const Report& report, const Finding& finding) {
  const auto rank = [](const Result& each) {
    return each.status == Status::kFail    ? 3
           : each.status == Status::kError ? 2
           : each.status == Status::kWarn  ? 1
                                           : 0;
  };
  const Result* worst = nullptr;
  for (const Result& each : report.results) {
    const bool is_about_it = finding.device
                                 ? each.host == finding.host && each.device == *finding.device &&
                                       each.rank == finding.rank.value_or(each.rank)
                                 : finding.part->kind == PartKind::kLink && each.part &&
                                       is_same_part(*each.part, *finding.part);
    if (is_about_it && rank(each) > (worst == nullptr ? 0 : rank(*worst))) worst = &each;
  }
  return worst;
}

void find_records(const Report& report, PartRecords& records) {
  const Finding& finding = *records.findings[0];
  records.result = worst_result(report, finding);
  records.host =
      first_where(report.hosts, [&](const Host& each) { return each.name == finding.host; });
  records.device = first_where(report.devices, [&](const Device& each) {
    return each.host == finding.host && each.id == finding.device &&
           each.rank.value_or(0) == finding.rank.value_or(each.rank.value_or(0));
  });
  if (records.host == nullptr || !records.host->health) return;
  const std::vector<PartHealth>& parts = records.host->health->parts;
  records.health = first_where(
      parts, [&](const PartHealth& each) { return is_same_part(each.part, records.part); });
  records.machine =
      first_where(parts, [](const PartHealth& each) { return each.part.kind == PartKind::kHost; });
}

/// The processor and its memory have no record of their own, and are replaced with the host.
bool is_part_of_host(const PartRecords& records) {
  const PartKind kind = records.part.kind;
  return kind == PartKind::kHost || kind == PartKind::kCore ||
         (records.device != nullptr ? !records.device->gpu : kind == PartKind::kMemory);
}

std::vector<LoggedFault> faults_of(const PartRecords& records) {
  if (records.host == nullptr || !records.host->health) return {};
  Health own;  // so that a fault in a bridge counts for each part behind it
  if (records.health != nullptr) own.parts = {*records.health};
  std::vector<LoggedFault> faults;
  for (const LoggedFault& fault : records.host->health->faults) {
    const bool is_named = !fault.subject.empty() && (fault.subject == records.part.id ||
                                                     fault.subject == records.part.pci_address ||
                                                     part_with(own, fault) != nullptr);
    const bool is_of_host =
        (fault.kind >= FaultKind::kCpuCorrected && fault.kind <= FaultKind::kMemoryUncorrected) ||
        (records.part.kind == PartKind::kHost && fault.subject.empty());
    if (is_named || (is_part_of_host(records) && is_of_host)) faults.push_back(fault);
  }
  return faults;
}

std::string driver_text(const PartRecords& records) {
  if (records.health != nullptr && records.health->driver) return *records.health->driver;
  if (records.host == nullptr) return "";
  std::vector<std::string> drivers;
  for (const auto& [name, version] : records.host->libraries) {
    if (name.ends_with("driver") || name == "amdgpu")
      drivers.push_back(fmt::format("{} {}", name, version));
  }
  return join(drivers);
}

std::string result_text(const Result& result) {
  std::vector<std::string> phrases{outcome_of(result).text, rate_text(result)};
  if (result.rate && result.expected)
    phrases.push_back("the minimum is " + expected_cell(result).text);
  phrases.push_back(result.reason.value_or(""));
  std::erase(phrases, "");
  return fmt::format("{} (engine {}): {}", title_of(result), result.engine, join(phrases, "; "));
}

std::string sensors_text(const Interval& reading) {
  std::vector<std::string> phrases;
  if (reading.temperature_celsius)
    phrases.push_back(fmt::format("{:.0f} C", *reading.temperature_celsius));
  if (reading.power_watts) phrases.push_back(fmt::format("{:.0f} W", *reading.power_watts));
  if (reading.clock_hertz) phrases.push_back(fmt::format("{:.0f} MHz", *reading.clock_hertz / 1e6));
  if (!reading.throttle.empty()) phrases.push_back("slowed by " + join(reading.throttle, " and "));
  return join(phrases);
}

/// A burn has them for the interval in which it went wrong, and other work for all of its time.
std::string sensors_at_fault(const Result& result) {
  const Interval* then =
      first_where(result.series, [](const Interval& each) { return each.errors > 0; });
  if (then == nullptr && result.fall) then = &result.fall->during;
  if (then != nullptr && !sensors_text(*then).empty()) {
    return fmt::format("{}, in the interval up to {}", sensors_text(*then),
                       format_clock(then->elapsed_seconds));
  }
  const std::string text = sensors_text(
      {.temperature_celsius = metric_of(result, Metric::kTemperatureCelsius),
       .power_watts = metric_of(result, Metric::kPowerWatts),
       .clock_hertz = metric_of(result, Metric::kClockHertz),
       .throttle = texts_of(result.throttle, [](const auto& each) { return each.first; })});
  return text.empty() ? "not known" : text + " (the highest temperature, and means)";
}

Listing facts_listing(const PartRecords& records) {
  Listing facts{"", "ll", {{"what", "value"}}};
  const auto add = [&](const char* what, const std::string& value, const char* otherwise = "") {
    if (!value.empty() || *otherwise != 0)
      facts.rows.push_back({what, value.empty() ? otherwise : value});
  };
  const Device device = records.device != nullptr ? *records.device : Device{};
  const PartHealth health = records.health != nullptr ? *records.health : PartHealth{};
  const PartHealth machine = records.machine != nullptr ? *records.machine : PartHealth{};
  // A vendor asks for these, so it is said if they are missing.
  const bool is_card = !is_part_of_host(records) && records.part.kind != PartKind::kLink;
  const char* unknown = is_card ? "not known" : "";
  add("findings",
      abbreviate_list(texts_of(records.findings, [](auto* each) { return each->code; })));
  if (records.part.kind != PartKind::kHost) {
    add("model", device.name.empty() ? health.name : device.name);
    add("serial number", records.part.serial.value_or(health.part.serial.value_or("")), unknown);
    add("firmware", device.firmware.value_or(health.firmware.value_or("")), unknown);
  }
  if (is_card && records.part.kind == PartKind::kDevice)
    add("driver", driver_text(records), unknown);
  add("PCI address", records.part.pci_address.value_or(""));
  add("UUID", device.uuid.value_or(health.uuid.value_or("")));
  add("state", state_text(health));
  add("host's model", machine.name);
  add("host's serial number", machine.part.serial.value_or(""),
      is_part_of_host(records) ? "not known" : "");
  add("host's BIOS", machine.firmware.value_or(""));
  if (records.host != nullptr) add("system", records.host->system.value_or(""));
  if (records.result != nullptr) {
    add("result", result_text(*records.result));
    add("sensors", sensors_at_fault(*records.result));
  }
  return facts;
}

/// A finding's command may be a remedy, such as a reset, and then repeats nothing.
std::string repeat_command(const Report& report, const PartRecords& records) {
  std::string own = records.findings[0]->command.value_or("");
  if (own.starts_with("assay ")) return own;
  // Work that was stopped may not have got as far as choosing its engine.
  if (records.result != nullptr && records.result->rate && records.device != nullptr &&
      records.host != nullptr && !report.launch)
    return replay_command({report, *records.host, *records.device, {}}, *records.result);
  return report.analysis && report.hosts.empty() ? ""
                                                 : join(texts_of(report.command, shell_word), " ");
}

std::string part_title(const PartRecords& records) {
  const std::string& host = records.findings[0]->host;
  const Part& part = records.part;
  if (part.kind == PartKind::kHost) return "host " + host;
  return fmt::format("{} {}{}", name_of(part.kind), part.id, host.empty() ? "" : " of " + host);
}

}  // namespace

std::vector<SuspectPart> suspect_parts(const Report& report, std::size_t most) {
  std::vector<PartRecords> all;
  for (const Finding& finding : report.findings) {
    // An error says that something was not measured, and the hardware may be fine.
    if (!finding.part || finding.severity == Severity::kInfo ||
        finding.severity == Severity::kError)
      continue;
    const auto known = std::ranges::find_if(all, [&](const PartRecords& each) {
      return each.findings[0]->host == finding.host && is_same_part(each.part, *finding.part);
    });
    if (known != all.end()) {
      known->findings.push_back(&finding);
    } else if (all.size() < most) {
      all.push_back({{&finding}, *finding.part});
    }
  }
  std::vector<SuspectPart> parts;
  for (PartRecords& records : all) {
    find_records(report, records);
    // An analysis has no host's records, and only some parts carry their own.
    if (records.host == nullptr && !records.part.pci_address && !records.part.serial) continue;
    parts.push_back({part_title(records), facts_listing(records), faults_of(records),
                     repeat_command(report, records)});
  }
  return parts;
}

}  // namespace assay
