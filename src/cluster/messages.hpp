// The messages between rank 0 and the other ranks.
#pragma once

#include <string>
#include <variant>

#include "checks/link/steps.hpp"
#include "run/communicator.hpp"

namespace assay::cluster {

/// Rank 0 answers each one with its own.
struct Heartbeat {
  std::string host;  // the sender's
};

/// A rank's own report.
struct ReportUpdate {
  Report report;
  std::uint64_t kept = 0;  // results that were sent before, and come ahead of these
  bool finished = false;
};

struct BarrierReached {
  Stage stage = Stage::kSetup;
  std::optional<GroupOpened> group{};  // at Stage::kConnect, unless this rank could not open it
};

struct BarrierReleased {
  bool all_running = true;
  Share share;  // only at Stage::kSetup
  // At Stage::kLinks:
  bool more_rounds = false;
  std::optional<LinkStep> step{};      // absent if this rank sits the round out
  std::optional<GroupOpened> group{};  // at Stage::kConnect, if all its ranks have opened it
};

/// Stops the job; rank 0 passes it on to all.
struct Halt {
  int signal = 0;
};

struct Shutdown {
  bool clean = true;  // else rank 0 will abort the job, since MPI_Finalize would hang
};

using Message =
    std::variant<Heartbeat, ReportUpdate, BarrierReached, BarrierReleased, Halt, Shutdown>;

std::string serialize(const Message& message);
/// Throws std::runtime_error for text that is not a message.
Message message_from(const std::string& text);

}  // namespace assay::cluster
