// The supervisor's side of a worker that answers one request at a time: the one that makes this
// rank's MPI calls, or the one for libfabric or NCCL.
#pragma once

#include <functional>
#include <stdexcept>

#include "core/log.hpp"
#include "run/child.hpp"
#include "run/protocol.hpp"

namespace assay {

/// The worker crashed or hung.
struct WorkerLost : std::runtime_error {
  WorkerLost(Cause why, const std::string& what) : std::runtime_error(what), cause(why) {}
  Cause cause;
};

/// The worker answered with an error.
struct RequestFailed : std::runtime_error {
  explicit RequestFailed(WorkerError answer)
      : std::runtime_error(answer.reason), error(std::move(answer)) {}
  WorkerError error;
};

class ServingWorker {
 public:
  /// `meanwhile` is called ten times a second while a reply is awaited.
  ServingWorker(Child::Kind kind, Log log, std::function<void()> meanwhile = {});

  /// Waits for the reply. Throws RequestFailed, and WorkerLost from the first call that gets no
  /// reply onwards. `activity` completes "during ...".
  Event call(const Request& request, double timeout_seconds, std::string_view activity);
  [[nodiscard]] bool lost() const { return lost_.has_value(); }

 private:
  const char* name_;
  Log log_;
  std::function<void()> meanwhile_;
  Child child_;
  std::optional<WorkerLost> lost_;
};

}  // namespace assay
