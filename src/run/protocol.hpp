// The messages between a supervisor and a worker, each one line of JSON.
#pragma once

#include <assay/plan.hpp>
#include <assay/report.hpp>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "checks/link/steps.hpp"
#include "device/plugin.hpp"
#include "health/machine_reader.hpp"

namespace assay {

/// The worker's end of the channel.
constexpr int kChannelFd = 3;

struct NodePair {
  int cpu_node = 0, memory_node = 0;
  CpuList cpus;
};

struct Assignment {
  Plan plan;
  Target target;
  bool discover = false;  // list the devices of the target's plug-in, and measure nothing
  std::uint32_t threads = 1;
  Host host;
  std::uint32_t memory_users = 1;  // workers that draw on the host's memory at once
  std::optional<NodePair> nodes;
  CpuList cpus;                               // the rank's share of its mask; empty: all
  std::optional<std::uint64_t> memory_bytes;  // the rank's share of the host's
  bool in_step = false;                       // start each case together with the other ranks
  Texts environment;                          // set before the plug-in is loaded
  std::vector<Target> peers;                  // measure the links among these instead
  std::vector<Result> repeat;                 // if any, measure only their work, once more
  std::vector<std::string> failed_engines;    // their libraries have killed an earlier worker
  std::size_t first_case = 0;                 // an earlier worker has done those before it
  bool first_case_began = false;              // and has waited for the other ranks at this one
  bool essential = true;                      // a WorkerError is then the run's error; not sent
};

/// Ends a wait for the others, or with `stop` the burn.
struct Go {
  bool stop = false;
};

/// Makes the worker this rank's MPI process. It then answers each request with one event.
struct MpiStart {
  Plan plan;
  std::string module;
  bool init = false;  // otherwise it only names the library
  double timeout_seconds = 0;
};

struct MpiStarted {
  std::string library;
  int rank = 0, size = 1;
};

struct Envelope {
  int rank = 0;  // the receiver or the sender
  std::string text;
};

/// As a request, the messages to send to other ranks. As the reply, those that have arrived.
struct MpiMessages {
  std::vector<Envelope> list;
};

struct MpiEnd {
  std::optional<int> abort_code;  // for MPI_Abort; without one, MPI_Finalize
};

/// Makes the worker serve libfabric or NCCL. It then answers each request with one event.
struct TransportStart {
  Plan plan;
  double timeout_seconds = 0;
};

using Request = std::variant<Assignment, Go, MpiStart, MpiMessages, TransportStart, AdapterQuery,
                             GroupPlace, Transfer, MpiEnd, HealthQuery>;

struct Busy {
  double busy_seconds = 0;
};

/// The plug-in did not load, or the device did not open.
struct WorkerError {
  std::string reason;
  bool bad_plan = false;
  std::optional<Cause> cause{};
};

struct Began {
  std::vector<Result> results;
  std::size_t index = 0, total = 0;
  double expected_before = 0, expected_after = 0;  // seconds; this case counts as after
  double expected_own = 0;                         // this case alone
};

struct Advanced {
  std::string stage;
  std::optional<double> seconds_left;  // of this case
};

struct Updated {
  std::vector<Result> results;
  bool finished = false;
};

struct Closed {
  std::size_t index = 0;
  Interval interval;
};

/// The worker has nothing to do: for good, or until Go.
struct Paused {
  bool done = false;
  bool for_turn = false;  // its next case must not run while another worker has such a turn
};

/// Until the next such event or case, a crash is this engine's.
struct EngineUsed {
  std::string engine;
};

struct ThreadsPlaced {
  std::vector<Thread> threads;
};

using Event = std::variant<Busy, WorkerError, Inventory, Began, Updated, Closed, Paused,
                           ThreadsPlaced, MpiStarted, MpiMessages, Advanced, HealthUpdate,
                           AdapterList, GroupOpened, Transferred, EngineUsed>;

std::string to_line(const Request& request);
std::string to_line(const Event& event);
// These throw a std::exception for a line that is no such message.
Request request_from(const std::string& line);
Event event_from(const std::string& line);

}  // namespace assay
