// Why a rate is lower than it could be, as factors that multiply.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "diagnose/rule.hpp"

namespace assay {

struct Factor {
  std::string phrase;           // "other processes took 50% of the CPU time"
  std::optional<double> ratio;  // absent where the cause is seen but its cost is not measured
};

const CpuList* allowed_cpus(const Subject& subject);
/// The CPU time available to the work, in CPUs: its threads, limited by the mask and the quota.
double available_cpus(const Subject& subject, const Result& result);

// Each is absent unless that cause affected the result.
std::optional<Factor> quota_factor(const Subject& subject, const Result& result);
std::optional<Factor> busy_factor(const Subject& subject, const Result& result);
std::optional<Factor> clock_factor(const Subject& subject, const Result& result);
std::optional<Factor> swap_factor(const Subject& subject, const Result& result);
std::optional<Factor> power_limit_factor(const Subject& subject, const Result& result);
std::optional<Factor> pcie_factor(const Subject& subject, const Result& result);
std::optional<Factor> pcie_generation_factor(const Subject& subject, const Result& result);
std::optional<Factor> sharing_factor(const Subject& subject, const Result& result);

/// All factors that apply. A measured ceiling already includes the mask and the clock, so those two
/// count only with `against_history`: against the user's minimum or a baseline.
std::vector<Factor> factors_of(const Subject& subject, const Result& result, bool against_history);

/// "a (x0.50), and b (x0.52)", with the unexplained rest of `ratio`.
std::string describe_factors(const std::vector<Factor>& factors, double ratio);

}  // namespace assay
