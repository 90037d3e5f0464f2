#include "report/health_listing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "core/format.hpp"
#include "core/text.hpp"
#include "model/health.hpp"
#include "model/names.hpp"
#include "model/result.hpp"
#include "report/summary.hpp"

namespace assay {
namespace {

/// The worst finding on each part, by its host, its kind, and its id or its PCI address.
using WorstFindings = std::map<std::tuple<std::string_view, PartKind, std::string_view>, Severity>;

std::vector<WorstFindings::key_type> keys_of(std::string_view host, const Part& part) {
  if (part.kind == PartKind::kHost) return {{host, part.kind, ""}};
  if (part.kind != PartKind::kDevice || !part.pci_address) return {{host, part.kind, part.id}};
  return {{host, part.kind, part.id}, {host, part.kind, *part.pci_address}};
}

Severity worse_severity(Severity a, Severity b) {
  return severity_rank(a) > severity_rank(b) ? a : b;
}

std::optional<Verdict> verdict_on(const Host& host, const PartHealth& part,
                                  const WorstFindings& findings) {
  Severity worst = Severity::kInfo;
  for (const auto& key : keys_of(host.name, part.part)) {
    if (findings.contains(key)) worst = worse_severity(worst, findings.at(key));
  }
  // The finding on several cards with their power brakes on is the host's.
  if (part.in_job && reading_of(part, Indicator::kPowerBrake) != 0) return Verdict::kFail;
  if (worst != Severity::kInfo) return named<Verdict>(name_of(worst));
  // The PCI bus alone says little about a GPU.
  const bool read = !is_gpu(part) ? !part.readings.empty()
                                  : has_reading(part, Indicator::kPowerBrake) ||
                                        has_reading(part, Indicator::kEccUncorrected) ||
                                        has_reading(part, Indicator::kRepairPending);
  const bool judged = part.in_job && read && (!is_port(part) || is_active_port(part));
  return judged ? std::optional(Verdict::kPass) : std::nullopt;
}

}  // namespace

std::string state_text(const PartHealth& part) {
  std::vector<std::string> phrases{text_of(part, Indicator::kLinkLayer),
                                   text_of(part, Indicator::kPortState)};
  if (const std::uint64_t rate = reading_of(part, Indicator::kPortRate))
    phrases.push_back(format_port_rate(static_cast<double>(rate)));
  if (const std::uint64_t lanes = reading_of(part, Indicator::kPcieWidth))
    phrases.push_back(fmt::format("PCIe x{}", lanes));
  if (const std::uint64_t links = reading_of(part, Indicator::kLinksUp))
    phrases.push_back(counted(links, "NVLink"));
  if (const std::uint64_t modules = reading_of(part, Indicator::kModules))
    phrases.push_back(counted(modules, "memory module"));
  for (const IndicatorInfo& info : kIndicators) {
    const std::uint64_t count = reading_of(part, info.reading);
    if (info.counts != nullptr && count > 0) phrases.push_back(counted(count, info.counts));
  }
  if (!part.in_job) phrases.emplace_back("not this job's");
  std::erase(phrases, "");
  return join(phrases);
}

std::vector<JudgedPart> judged_parts(const Report& report) {
  WorstFindings findings;
  for (const Finding& finding : report.findings) {
    if (!finding.part) continue;
    for (const auto& key : keys_of(finding.host, *finding.part))
      findings[key] = worse_severity(findings[key], finding.severity);
  }
  std::vector<JudgedPart> parts;
  for (const Host& host : report.hosts) {
    if (!host.health) continue;
    for (const PartHealth& part : host.health->parts)
      parts.push_back({host, part, verdict_on(host, part, findings)});
  }
  return parts;
}

Listing health_listing(const Report& report) {
  Listing listing{
      "Health",
      "llllllll",
      {{"host", "part", "model", "PCI address", "serial", "firmware", "verdict", "state"}}};
  for (const auto& [host, each, verdict] : judged_parts(report)) {
    const Part& part = each.part;
    listing.rows.push_back(
        {report.hosts.size() > 1 ? host.name : "",
         is_gpu(each) && part.pci_address ? "GPU" : part.id, each.name,
         part.pci_address.value_or(""), part.serial.value_or(""), each.firmware.value_or(""),
         verdict ? Cell(name_of(*verdict), color_of(*verdict)) : Cell("not judged", Color::kDim),
         state_text(each)});
  }
  return listing;
}

std::string health_coverage(const Report& report) {
  std::size_t read = 0;
  std::size_t unread = 0;
  for (const Host& host : report.hosts) {
    read += host.health ? host.health->sources.size() : 0;
    unread += host.health ? host.health->unread.size() : 0;
  }
  if (read + unread == 0) return "";
  return counted(read, "health source") + " read" +
         (unread > 0 ? fmt::format(", {} not read", unread) : "");
}

}  // namespace assay
