// The state and the rate of InfiniBand and RoCE ports.
#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include "checks/health/health.hpp"
#include "core/format.hpp"
#include "core/text.hpp"

namespace assay::checks::health {
namespace {

double rate_of_port(const PartHealth& port) {
  return static_cast<double>(reading_of(port, Indicator::kPortRate));
}

void judge_port_rate(Records& records, const PartHealth& port) {
  if (!has_reading(port, Indicator::kPortRate)) return;
  const double rate = rate_of_port(port);
  const auto before = static_cast<double>(reading_at_start(port, Indicator::kPortRate));
  if (rate < before) {
    return records.add(port, Code::kPortSlow, Severity::kFail,
                       fmt::format("its rate fell from {} to {} during this run",
                                   format_port_rate(before), format_port_rate(rate)),
                       {kCableRemedy});
  }
  std::vector<double> rates;
  for (const PartHealth* each : records.parts_like(port)) {
    if (is_active_port(*each)) rates.push_back(rate_of_port(*each));
  }
  // The upper median, so that one faster port, as for storage, does not make all others slow.
  std::sort(rates.begin(), rates.end());
  const double usual = rates[rates.size() / 2];
  if (rate >= usual) return;
  records.add(port, Code::kPortSlow, Severity::kWarn,
              fmt::format("it runs at {}, but {} of the {} like it run at {}",
                          format_port_rate(rate), std::count(rates.begin(), rates.end(), usual),
                          counted(rates.size() - 1, "port"), format_port_rate(usual)),
              {kCableRemedy});
}

void judge_port(Records& records, const PartHealth& port) {
  const std::string state = text_of(port, Indicator::kPortState);
  const std::string physical = text_of(port, Indicator::kPhysicalState);
  if (has_reading(port, Indicator::kLost)) {
    records.add(port, Code::kAdapterFault, Severity::kFail, "it disappeared during this run",
                {"Drain the node and reboot it. If the fault returns, reseat the adapter, and then "
                 "return it to the vendor."});
  } else if (is_active_port(port)) {
    judge_port_rate(records, port);
  } else if (text_of({.readings = port.at_start}, Indicator::kPortState) == "ACTIVE") {
    records.add(port, Code::kPortDown, Severity::kFail,
                fmt::format("it went from ACTIVE to {} during this run", state), {kCableRemedy});
  } else if (state == "INIT" || state == "ARMED") {
    records.add(
        port, Code::kPortInit, Severity::kFail,
        fmt::format("its link is up, but it stays in {}, so it carries no traffic", state),
        {"Check that a subnet manager runs on this fabric (`sminfo`), and read its log. If "
         "other hosts are active, reset the port with `ibportstate`, or reseat the cable."});
  } else if (!state.empty()) {
    records.add(port, Code::kPortDown, Severity::kInfo,
                fmt::format("it is {}{}, and may never have been cabled", state,
                            physical.empty() ? "" : " (" + physical + ")"),
                {"If it should be up, reseat its cable. To fail a host that lacks a port, add a "
                 "[[port]] entry to an --expect file."});
  }
}

bool is_meant(const ExpectedPorts& expected, const PartHealth& port) {
  const std::string& id = port.part.id;
  const auto matches = [&](const std::string& name) {
    return fnmatch(expected.name.c_str(), name.c_str(), 0) == 0;
  };
  return is_port(port) && (matches(id) || matches(id.substr(0, id.rfind(':')))) &&
         (!expected.link_layer ||
          lower(*expected.link_layer) == lower(text_of(port, Indicator::kLinkLayer)));
}

void judge_expected_ports(Records& records, const std::string& source,
                          const ExpectedPorts& expected) {
  std::size_t good = 0;
  std::vector<std::string> slow;
  std::vector<std::string> down;
  for (const PartHealth& port : records.health.parts) {
    if (!is_meant(expected, port)) continue;
    const std::string name =
        port.part.id + (port.part.pci_address ? " (" + *port.part.pci_address + ")" : "");
    if (!is_active_port(port)) {
      down.push_back(name + " is not active");
    } else if (rate_of_port(port) < expected.bits_per_second.value_or(0)) {
      slow.push_back(name + " runs at " + format_port_rate(rate_of_port(port)));
    } else {
      ++good;
    }
  }
  if (expected.count ? good >= *expected.count : good > 0 && slow.empty()) return;
  const Code code = slow.empty() ? Code::kPortCount : Code::kPortSlow;
  append(slow, down);
  records.add_for_host(
      code, Severity::kFail,
      fmt::format(
          "{} expects {}{}, but this host has {}{}{}.", source,
          expected.count ? counted(*expected.count, "active port") : "all active ports",
          expected.bits_per_second ? " at " + format_port_rate(*expected.bits_per_second) : "",
          good, slow.empty() ? "" : ": ", join(slow)),
      {slow.empty() ? "Compare `ibstat` with `lspci`. Reseat an adapter that is missing, and check "
                      "the entry's name."
                    : kCableRemedy});
}

}  // namespace

void judge_ports(Records& records) {
  for (const PartHealth& port : records.health.parts) {
    if (is_port(port)) judge_port(records, port);
  }
}

std::vector<Finding> unmet_port_expectations(const Report& report, const Host& host) {
  std::vector<Finding> findings;
  for (const Expectation& entry : report.expectations) {
    if (!entry.ports) continue;
    if (host.health && contains(host.health->sources, kPortsSource)) {
      Records records(report, host);
      judge_expected_ports(records, entry.source, *entry.ports);
      append(findings, records.findings);
    } else if (report.complete) {
      findings.push_back(
          {name_of(Code::kMissingResult), Severity::kWarn, host.name, std::nullopt,
           entry.source + " expects ports, but this run did not read the host's ports.",
           "Run `assay health` on the host itself, where /sys can be read."});
    }
  }
  return findings;
}

}  // namespace assay::checks::health
