// A host's hardware and configuration, in a form that can be compared between hosts.
#pragma once

#include <assay/report.hpp>
#include <map>
#include <string>
#include <vector>

namespace assay {

struct Fact {
  std::string text;
  double amount = 0;      // a quantity of hardware, where less is a fault; else 0
  bool optional = false;  // not every run reads it, so its absence says nothing
};

using Facts = std::map<std::string, Fact>;

inline constexpr const char* kCpuModel = "CPU model";
inline constexpr const char* kGpuModel = "GPU model";
inline constexpr const char* kGpuCount = "GPU count";
inline constexpr const char* kHugePages = "huge pages";
inline constexpr const char* kGranted = "granted";

std::map<std::string, std::vector<const Device*>> devices_by_host(const Report& report);

Facts facts_of(const Report& report, const Host& host, const std::vector<const Device*>& devices);

/// Whether the kernel granted them, if one of the host's results says so.
void add_huge_pages(Facts& facts, const std::vector<const Result*>& results);

/// An optional fact that only one side has is no difference.
std::vector<Difference> differences_in(const Facts& before, const Facts& after);

/// Firmware and the kernel keep a little more or less memory from one boot to the next.
bool facts_match(const Fact& a, const Fact& b);

}  // namespace assay
