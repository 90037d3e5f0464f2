// What each level of `assay check` includes, and what it skips.
#pragma once

#include <assay/report.hpp>
#include <optional>
#include <vector>

#include "model/check.hpp"

namespace assay {

bool includes(const CheckTask& task, const Check& check);
std::vector<std::string> check_names();
/// Whether the plan has any test other than links.
bool measures_devices(const Plan& plan);
/// `check` and `burn` read the machine's health too.
std::optional<HealthTask> health_of(const Plan& plan);
bool reads_only_health(const Plan& plan);
std::optional<double> max_celsius_of(const Plan& plan);

/// The parts of `assay check` that are not run on the report's host, with the reasons.
std::vector<Skipped> skipped_parts(const Plan& plan, const Report& report, int ranks);

}  // namespace assay
