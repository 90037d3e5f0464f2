// Reads all sources of a machine's health, one after another. It runs in a worker, since a driver
// can hang in any of them.
#pragma once

#include <assay/report.hpp>
#include <functional>

#include "health/nvml_session.hpp"

namespace assay {

struct HealthQuery {
  std::string root;
  std::optional<double> since_seconds;
  bool gpus = true;  // whether this job uses any
  bool kernel_log = true, nvml = true;
  std::uint64_t next_record = 0;  // of the kernel log; those before it were read earlier
};

struct HealthUpdate {
  Health health;            // so far
  std::string next_source;  // empty at the end
  std::uint64_t next_record = 0;
  bool watches_gpus = false;  // the worker collects their events until the next query
};

namespace health {

class MachineReader {
 public:
  /// Sends an update before each source, and at the end.
  void read(const HealthQuery& query, const std::function<void(const HealthUpdate&)>& send);

 private:
  std::optional<nvml::Session> nvml_;
};

}  // namespace health
}  // namespace assay
