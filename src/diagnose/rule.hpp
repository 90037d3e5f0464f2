// A rule holds one finding's code, condition, evidence and remedy.
#pragma once

#include <assay/report.hpp>
#include <string>
#include <vector>

#include "model/findings.hpp"

namespace assay {

/// One device with all that is known about it.
struct Subject {
  const Report& report;
  const Host& host;
  const Device& device;
  std::vector<const Result*> results;
};

struct Note {
  Code code;
  Severity severity;
  std::string evidence, remedy;
  std::vector<const Result*> about{};
  std::string command{};       // goes after the remedy
  std::optional<Part> part{};  // if it is not the whole device
};

inline constexpr const char* kInjectedRemedy =
    "This fault was injected, and says nothing about the machine.";

using Notes = std::vector<Note>;
using Rule = void (*)(const Subject& subject, Notes& notes);

/// Among the results of the device's host.
inline bool is_from(const Result& result, const Device& device) {
  return result.device == device.id && device.rank.value_or(result.rank) == result.rank;
}

/// Such as "gemm fp32 2048 and 2 more: the first one's reason".
std::string describe_failure(const std::vector<const Result*>& results);
std::string titles_of(const std::vector<const Result*>& results);

template <class Predicate>
std::vector<const Result*> results_where(const Subject& subject, const Predicate& wanted) {
  std::vector<const Result*> found;
  for (const Result* result : subject.results) {
    if (wanted(*result)) found.push_back(result);
  }
  return found;
}

inline std::vector<const Result*> caused_by(const Subject& subject, Cause cause) {
  return results_where(subject, [&](const Result& result) { return result.cause == cause; });
}

// failures.cpp: errors that stopped or invalidated a measurement.
void wrong_memory(const Subject& subject, Notes& notes);
void wrong_result(const Subject& subject, Notes& notes);
void lost_worker(const Subject& subject, Notes& notes);
void device_error(const Subject& subject, Notes& notes);
void not_measured(const Subject& subject, Notes& notes);
Finding finding_for(const Report& report, const Problem& problem);

// health.cpp: what the sensors say.
void stopped(const Subject& subject, Notes& notes);
void throttled(const Subject& subject, Notes& notes);
void ecc_errors(const Subject& subject, Notes& notes);
void too_hot(const Subject& subject, Notes& notes);
void no_sensor(const Subject& subject, Notes& notes);

// cpu_time.cpp: cores that the work did not get.
void threads_exceed_cpus(const Subject& subject, Notes& notes);
void cpu_quota(const Subject& subject, Notes& notes);
void narrow_mask(const Subject& subject, Notes& notes);

// causes.cpp: other load, and limits that someone has set.
void known_causes(const Subject& subject, Notes& notes);

// shortfall.cpp: rates against what was expected.
void below_expected(const Subject& subject, Notes& notes);
void not_judged(const Subject& subject, Notes& notes);
/// Gives one of the subject's results its lowest passing rate, or the reason that it has none.
void set_expected(const Subject& subject, Result& result);

// coverage.cpp: what the verdict does not cover.
void unchecked_floors(const Subject& subject, Notes& notes);
void uncovered_gpu(const Subject& subject, Notes& notes);
std::vector<Finding> unmet_expectations(const Report& report, const Host& host);
std::optional<Finding> untested_gpus(const Report& report, const Host& host);

void outlier(const Subject& subject, Notes& notes);

// rates.cpp: rates against their ceilings.
void implausible(const Subject& subject, Notes& notes);
void noisy(const Subject& subject, Notes& notes);
/// Whether an earlier rule found CPU contention.
bool has_cpu_contention(const Notes& notes);

}  // namespace assay
