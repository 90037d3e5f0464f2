// One rank's connection to the others. On rank 0 it also holds the coordinator.
#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string>

#include "cluster/coordinator.hpp"
#include "run/serving_worker.hpp"

namespace assay::cluster {

class Exchange {
 public:
  /// `stop_signal` is set when another rank was stopped by one.
  Exchange(ServingWorker& mpi, int rank, int size, double timeout_seconds, const Plan& plan,
           std::atomic<int>& stop_signal);

  /// Queues a message to rank 0, for the next `poll`.
  void send(Message message);
  /// Stops the whole job.
  void halt();
  /// Sends, receives and checks timeouts. Call it several times a second.
  void poll();
  /// Polls, and sleeps in between: a rank that waits must leave its CPU to those that work.
  /// It gives up once rank 0 is silent.
  void wait_until(const std::function<bool()>& done);
  /// Absent if the job was halted first.
  std::optional<BarrierReleased> barrier(BarrierReached reached);
  /// Waits for all ranks to end, and returns whether MPI can be finalized.
  bool finish();

  /// Called at the end of each `poll`.
  std::function<void()> on_poll;

  [[nodiscard]] bool halted() const { return halted_ || root_failure_; }
  /// Set once rank 0 has stopped responding.
  [[nodiscard]] const std::optional<std::string>& root_failure() const { return root_failure_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] double timeout_seconds() const { return timeout_seconds_; }
  ServingWorker& mpi() { return mpi_; }
  /// Whether MPI is waiting for all ranks, so that any of them can make it hang.
  void set_in_collective(bool inside) { in_collective_ = inside; }
  [[nodiscard]] bool in_collective() const { return in_collective_; }
  [[nodiscard]] const std::string& host() const { return host_; }
  /// Only on rank 0.
  Coordinator& coordinator() { return *coordinator_; }

 private:
  void enqueue(int to, const Message& message);
  void flush();
  void handle(Message message);
  void watch_root(double seconds);

  ServingWorker& mpi_;
  MpiMessages outbox_;
  Log log_;
  int rank_, size_;
  double timeout_seconds_;
  std::atomic<int>& stop_signal_;
  std::string host_, root_host_;
  std::optional<Coordinator> coordinator_;
  std::optional<BarrierReleased> released_;
  std::optional<Shutdown> shutdown_;
  std::optional<std::string> root_failure_;
  bool halted_ = false, in_collective_ = false;
  double polled_at_, heartbeat_at_ = 0, silent_seconds_ = 0;
};

}  // namespace assay::cluster
