#include "worker/worker.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <semaphore>
#include <thread>
#include <utility>

#include "checks/link/between_gpus.hpp"
#include "core/clock.hpp"
#include "core/text.hpp"
#include "host/os.hpp"
#include "host/topology.hpp"
#include "model/result.hpp"
#include "placement/setup.hpp"
#include "placement/threads.hpp"
#include "run/channel.hpp"
#include "run/protocol.hpp"
#include "run/watchdog.hpp"
#include "worker/cases.hpp"
#include "worker/confirm.hpp"
#include "worker/mpi_server.hpp"
#include "worker/transport_server.hpp"

namespace assay {
namespace {

class SocketChannel final : public SupervisorChannel {
 public:
  /// Exits if the supervisor is gone.
  Request next_request() {
    for (; channel_.open(); channel_.receive(true)) {
      if (const auto line = channel_.next_line()) return request_from(*line);
    }
    std::_Exit(EXIT_FAILURE);
  }

  /// From here on, requests are read on a thread of their own, which ends the process if the
  /// supervisor goes away, whatever the device is doing.
  void listen() {
    std::thread listener([this] {
      while (true) {
        if (std::get<Go>(next_request()).stop) stop_ = true;
        go_.release();
      }
    });
    os::name_thread(listener, placement::kHelperThreadName);
    listener.detach();
  }

  void send(const Event& event) { channel_.send(to_line(event)); }

  /// Sends only if the last announced time is too short, too old or far too long.
  void heartbeat(double busy_seconds) {
    const double age = now_seconds() - announced_at_;
    if (busy_seconds <= announced_ + Watchdog::kHeartbeatSeconds &&
        announced_ <= 3 * busy_seconds + 0.5 && age < Watchdog::kHeartbeatSeconds) {
      return;
    }
    announced_ = 1.25 * busy_seconds;
    send(Busy{announced_});
    announced_at_ = now_seconds();
  }

  void begin_case(const Began& began) {
    engine_.clear();
    send(began);
  }

  void use_engine(const std::string& engine) {
    if (std::exchange(engine_, engine) != engine) send(EngineUsed{engine});
  }

  void update(const Results& results) override { send(Updated{results, false}); }
  void interval(std::size_t index, const Interval& interval) override {
    send(Closed{index, interval});
  }
  void progress(const std::string& stage, std::optional<double> seconds_left) override {
    send(Advanced{stage, seconds_left});
  }
  void wait_for_others() override {
    send(Paused{false});
    go_.acquire();
  }
  void wait_for_turn() override {
    send(Paused{false, true});
    go_.acquire();
  }
  bool stop_requested() override { return stop_; }
  void report_threads(const std::vector<Thread>& threads) override { send(ThreadsPlaced{threads}); }

 private:
  Channel channel_{kChannelFd};
  std::counting_semaphore<> go_{0};
  std::atomic<bool> stop_ = false;
  double announced_ = 0, announced_at_ = 0;
  std::string engine_;
};

void measure_all(CheckContext& context, SocketChannel& supervisor, const Assignment& assignment) {
  const std::optional<NodePair>& nodes = assignment.nodes;
  Cases cases = cases_of(context, context.plan.tasks);
  if (!assignment.repeat.empty()) keep_only(cases, assignment.repeat);
  Began began{{}, assignment.first_case, cases.size()};
  cases.erase(cases.begin(),
              cases.begin() + static_cast<std::ptrdiff_t>(std::min(began.index, cases.size())));
  for (const Case& each : cases) began.expected_after += each.expected_seconds;
  for (Case& each : cases) {
    const bool resumed = assignment.first_case_began && began.index == assignment.first_case;
    if (assignment.in_step && !resumed) supervisor.wait_for_others();
    // GPUs share PCIe switches and the host's memory, so each copies while the others do not.
    if (is_pinned_transfer(each.results[0])) supervisor.wait_for_turn();
    if (supervisor.stop_requested()) return;
    if (nodes) {
      each.results[0].params["cpu_node"] = static_cast<std::uint64_t>(nodes->cpu_node);
      each.results[0].params["memory_node"] = static_cast<std::uint64_t>(nodes->memory_node);
    }
    began.results = each.results;
    began.expected_own = each.expected_seconds;
    supervisor.begin_case(began);
    assignment.repeat.empty() ? run_and_confirm(context, each) : run_case(context, each);
    supervisor.send(Updated{each.results, true});
    if (context.guard->has_tripped() ||
        (context.info().gpu &&
         std::any_of(each.results.begin(), each.results.end(), must_stop_load)))
      return;
    ++began.index;
    began.expected_before += each.expected_seconds;
    began.expected_after -= each.expected_seconds;
  }
}

Inventory discover(const Assignment& assignment, const assay_options& options) {
  Inventory inventory;
  try {
    inventory = Plugin(assignment.target.plugin).discover(options);
  } catch (const MissingLibrary& missing) {
    // A package holds every plug-in, and a machine need not have the libraries of all.
    inventory.absent[Path(assignment.target.plugin).stem()] = missing.what();
  }
  if (task_in<PlacementTask>(assignment.plan) != nullptr) {
    inventory.libraries.merge(placement::threading_runtimes());
  } else {
    inventory.libraries.erase(placement::kBlasThreading);
  }
  return inventory;
}

void work(const Assignment& assignment, SocketChannel& supervisor) {
  const assay_options options = options_of(assignment.plan, assignment.threads);
  for (const auto& [name, value] : assignment.environment) setenv(name.c_str(), value.c_str(), 1);
  if (assignment.discover) return supervisor.send(discover(assignment, options));
  if (!assignment.peers.empty()) {
    const auto began = [&](const Result& result, std::size_t done, std::size_t total) {
      constexpr double kCaseSeconds = 0.4;
      supervisor.send(Began{{result},
                            done,
                            total,
                            kCaseSeconds * static_cast<double>(done),
                            kCaseSeconds * static_cast<double>(total - done)});
    };
    return measure_gpu_links(assignment.plan, assignment.host.name, assignment.peers,
                             {[&](double seconds) { supervisor.send(Busy{seconds}); }, began,
                              [&](const Result& result) {
                                supervisor.send(Updated{{result}, true});
                              }});
  }

  if (!assignment.cpus.empty()) os::confine_to(assignment.cpus);
  std::optional<int> memory_node;
  if (assignment.nodes) {
    memory_node = assignment.nodes->memory_node;
    Topology().bind(assignment.nodes->cpus, *memory_node);
  }
  OpenDevice device(assignment.target, options,
                    [&](double seconds) { supervisor.heartbeat(seconds); });
  device.before_each_engine([&](const std::string& engine) {
    if (contains(assignment.failed_engines, engine))
      throw DeviceError(ASSAY_UNSUPPORTED, "not run, since engine " + engine + " has failed");
    supervisor.use_engine(engine);
  });
  CheckContext context{
      device, assignment.plan, assignment.host, supervisor, assignment.threads, [&] {
        const auto total = assignment.host.memory_bytes.value_or(UINT64_MAX);
        // What other ranks take at the same time must not shrink this one's share twice.
        return std::min(os::free_memory("/", memory_node).value_or(total),
                        assignment.memory_bytes.value_or(UINT64_MAX)) /
               assignment.memory_users;
      }};
  measure_all(context, supervisor, assignment);
}

/// Answers until the supervisor ends it. In between, NVML collects the GPUs' events.
[[noreturn]] void serve_health(HealthQuery query, SocketChannel& supervisor) {
  for (health::MachineReader reader;; query = std::get<HealthQuery>(supervisor.next_request()))
    reader.read(query, [&](const HealthUpdate& update) { supervisor.send(update); });
}

}  // namespace

int worker_main() {
  if (fcntl(kChannelFd, F_SETFD, FD_CLOEXEC) != 0) {
    std::fputs("assay-worker is started by assay, not by hand.\n", stderr);
    return 2;
  }
  os::die_with_parent();
  std::signal(SIGINT, SIG_IGN);  // Ctrl-C reaches the whole job, and the supervisor answers it
  SocketChannel supervisor;
  const Request request = supervisor.next_request();
  const auto next_request = [&] { return supervisor.next_request(); };
  const auto send = [&](const Event& event) { supervisor.send(event); };
  try {
    if (const auto* start = std::get_if<MpiStart>(&request)) serve_mpi(*start, next_request, send);
    os::close_descriptors_above(kChannelFd);  // such as the launcher's PMI socket
    if (const auto* query = std::get_if<HealthQuery>(&request)) serve_health(*query, supervisor);
    if (const auto* start = std::get_if<TransportStart>(&request)) {
      // A scheduler signals every process of a job, and the supervisor ends this one.
      for (const int signal : {SIGTERM, SIGHUP}) std::signal(signal, SIG_IGN);
      send(Paused{});
      TransportServer(*start, "", next_request, send).serve();
    }
    supervisor.listen();
    work(std::get<Assignment>(request), supervisor);
  } catch (const DeviceError& error) {
    supervisor.send(
        WorkerError{error.what(), error.status() == ASSAY_UNSUPPORTED, cause_of(error.status())});
  } catch (const std::exception& error) {
    supervisor.send(WorkerError{error.what()});
  }
  supervisor.send(Paused{true});
  // Libraries' exit handlers can hang or crash, and have nothing left to do for us.
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace assay
