// The worker that reads a machine's health, as its supervisor sees it.
#pragma once

#include <assay/assay.hpp>
#include <optional>

#include "core/log.hpp"
#include "run/child.hpp"
#include "run/protocol.hpp"

namespace assay {

class HealthWorker {
 public:
  HealthWorker(HealthQuery query, double timeout_seconds, Log log)
      : query_(std::move(query)), timeout_seconds_(timeout_seconds), log_(log) {}

  /// If the worker hangs or dies, this has what it read before, and the reason as unread. Each
  /// reading has only the kernel's messages since the one before.
  Health read(const Observer& observer);
  /// Whether the last reading got to its end.
  [[nodiscard]] bool finished() const { return latest_.next_source.empty(); }

 private:
  std::optional<Unread> wait(const Observer& observer);

  HealthQuery query_;
  double timeout_seconds_;
  Log log_;
  std::optional<Child> child_;  // between readings, only if it watches GPUs
  HealthUpdate latest_;
};

}  // namespace assay
