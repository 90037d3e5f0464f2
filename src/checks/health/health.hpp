// The rules on a host's health. They read only the report.
#pragma once

#include <assay/report.hpp>
#include <string>
#include <vector>

#include "model/findings.hpp"
#include "model/health.hpp"

namespace assay::checks::health {

struct Remedy {
  std::string text;
  std::string command{};  // goes after the text
};

/// One host's records, and the findings on them so far.
class Records {
 public:
  Records(const Report& whole, const Host& own) : report(whole), host(own), health(*own.health) {}

  /// The evidence gets the part's name before it, and is only a note if the part is not this job's.
  void add(const PartHealth& part, Code code, Severity severity, const std::string& evidence,
           const Remedy& remedy);
  void add_for_host(Code code, Severity severity, const std::string& evidence,
                    const Remedy& remedy);

  /// Whether a test ran on the part. The rules on its sensors have then judged its settings.
  [[nodiscard]] bool was_tested(const PartHealth& part) const;
  [[nodiscard]] bool is_virtual(const PartHealth& part) const;
  /// Those of its kind and model, itself included.
  [[nodiscard]] std::vector<const PartHealth*> parts_like(const PartHealth& part) const;
  /// A guest with one GPU has no use for NVLinks, whose other ends belong to the hypervisor.
  [[nodiscard]] bool is_lone_guest_gpu(const PartHealth& part) const;

  const Report& report;
  const Host& host;
  const Health& health;
  std::vector<Finding> findings;

 private:
  [[nodiscard]] const Device* device_of(const PartHealth& part) const;
};

/// `then` says what to do if the reset does not help.
Remedy reset_remedy(const PartHealth& gpu, const std::string& then);
Remedy memory_remedy(const PartHealth& part);
inline constexpr const char* kReturnCard = "If the fault returns, return the card to the vendor.";
inline constexpr const char* kRebootRemedy =
    "Drain the node and reboot it. If the fault returns, reseat the card and its power cables, and "
    "then return the card to the vendor.";
inline constexpr const char* kReseatRemedy =
    "Reseat the card and its riser. If the errors go on, move the card to another slot to see "
    "which "
    "of the two is at fault.";
inline constexpr const char* kCableRemedy =
    "Reseat the cable at both ends, and check the switch's port. If that does not help, replace "
    "the "
    "cable, and then the adapter.";

void judge_faults(Records& records);    // fault_rules.cpp
void judge_counters(Records& records);  // counter_rules.cpp
void judge_gpus(Records& records);      // gpu_rules.cpp
void judge_ports(Records& records);     // port_rules.cpp
void judge_host(Records& records);      // host_rules.cpp
/// Also for a host whose health was not read.
std::vector<Finding> unmet_port_expectations(const Report& report, const Host& host);

}  // namespace assay::checks::health
