#include "cluster/session.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <assay/stored.hpp>

#include "checks/link/link.hpp"
#include "cluster/links.hpp"
#include "cluster/shared_memory.hpp"
#include "core/clock.hpp"
#include "core/text.hpp"
#include "core/utc.hpp"
#include "diagnose/diagnose.hpp"
#include "host/identity.hpp"
#include "host/machine.hpp"

namespace assay::cluster {
namespace {

/// A rank can be busy for a second without polling, such as while it reaps a worker.
constexpr double kMinRankTimeout = 3;
/// MPI starts when its slowest process has been loaded, perhaps from a shared disk.
constexpr double kMinStartSeconds = 30;
/// For rank 0 to write its report, before another rank's exit makes the launcher end the job.
constexpr unsigned kReportSeconds = 3;
constexpr double kPublishSeconds = 0.1;

}  // namespace

Session::Session(const Plan& plan, std::atomic<int>& stop_signal)
    : plan_(plan),
      process_(detect_launcher(variables_of(current_environment()))),
      launch_{process_.launcher, process_.size},
      timeout_seconds_(std::max(timeout_of(plan), kMinRankTimeout)) {
  launch_.container = is_container("/", variables_of(current_environment()));
  launch_.root = geteuid() == 0;
  try {
    join(stop_signal);
  } catch (const WorkerLost& error) {
    if (process_.size > 1)
      start_failure_ = fmt::format("{}. Check that every rank runs assay and can reach the others.",
                                   error.what());
  } catch (const std::runtime_error& error) {
    if (process_.size > 1) launch_.mismatch = error.what();
  }
  if (!initialized_) mpi_.reset();
}

void Session::join(std::atomic<int>& stop_signal) {
  if (process_.size == 1 && task_in<PlacementTask>(plan_) == nullptr) return;
  if (process_.module.empty()) throw std::runtime_error("the launcher provided no PMI or PMIx");
  if (process_.size > 1 && process_.module != kSocketsModule)
    start_failure_ = shared_memory_shortage();
  if (start_failure_) return;
  const Log log{plan_.verbose};
  log("rank {} of {} on {} loads {}", process_.rank, process_.size, host_name(plan_),
      process_.module);
  // A single rank needs no MPI_Init, which would fail if a script ran assay twice.
  const MpiStart start{plan_, process_.module, process_.size > 1, timeout_seconds_};
  const auto [library, rank, size] = std::get<MpiStarted>(
      mpi_.emplace(Child::Kind::kMpi, log)
          .call(start, std::max(timeout_seconds_, kMinStartSeconds), "MPI_Init"));
  launch_.mpi = library;
  initialized_ = start.init;
  if (!initialized_) return;
  if (size != process_.size)
    throw std::runtime_error(
        fmt::format("{} sees this process as rank {} of {}", library, rank, size));
  process_.rank = rank;
  exchange_.emplace(*mpi_, rank, size, timeout_seconds_, plan_, stop_signal);
}

std::optional<Launch> Session::launch() const {
  const bool matters =
      process_.launcher != Launcher::kNone || task_in<PlacementTask>(plan_) != nullptr;
  return matters ? std::optional(launch_) : std::nullopt;
}

Share Session::register_rank(const Report& own) {
  if (!exchange_) return Communicator::register_rank(own);
  exchange_->send(ReportUpdate{own});
  const auto released = exchange_->barrier({Stage::kSetup});
  return share_ = released ? released->share : Share{.host_name = own.hosts[0].name};
}

bool Session::barrier(Stage stage) {
  return !exchange_ || exchange_->barrier({stage}).value_or(BarrierReleased{false}).all_running;
}

Report Session::start_failure_report() const {
  if (!is_root()) {
    sleep(kReportSeconds);
    throw RankError(
        fmt::format("{} on rank {} of {}: {}", start_failure_ ? "error" : "launcher-mismatch",
                    process_.rank, process_.size,
                    start_failure_ ? *start_failure_ : *launch_.mismatch),
        Verdict::kError);
  }
  Report report = blank_report(plan_);
  report.launch = launch_;
  if (start_failure_)
    report.problems.push_back({host_name(plan_), "rank 0", *start_failure_, true});
  report.ended = utc_text(utc_now_seconds());
  return diagnose(report);
}

Report Session::lost_worker_report(const WorkerLost& error) {
  // Many ranks can fill /dev/shm after all of them have started.
  start_failure_ = shared_memory_shortage();
  if (start_failure_) return start_failure_report();
  if (!is_root()) {
    throw RankError(fmt::format("fail: {}: rank {} on {}: {}.", name_of(error.cause), rank(),
                                exchange_->host(), error.what()),
                    Verdict::kFail);
  }
  Report report = exchange_->coordinator().report();
  if (report.started.empty()) report = blank_report(plan_);
  report.launch = launch_;
  report.complete = false;
  // An all-reduce waits for every rank, so its hang does not point to this host.
  const bool any_rank = exchange_->in_collective() && error.cause == Cause::kWorkerStalled;
  report.problems.push_back(
      {any_rank ? "" : exchange_->host(), "rank 0",
       error.what() + std::string(any_rank ? ". Any rank may be the cause." : "."), true,
       error.cause});
  return finalize_report(std::move(report));
}

void Session::publish(const Observer& observer) {
  const double start = now_seconds();
  if (start < publish_at_ || !exchange_->coordinator().take_change()) return;
  Report report = exchange_->coordinator().report();
  const auto stalled = [](const Rank& each) { return each.state == RankState::kStalled; };
  if (report.results.empty() && std::none_of(report.ranks.begin(), report.ranks.end(), stalled))
    return;
  report.complete = false;
  report.ended.reset();
  report = diagnose(std::move(report));
  if (observer.update) observer.update(report);
  if (plan_.fail_fast && report.verdict == Verdict::kFail) {
    failed_fast_ = true;
    exchange_->halt();
  }
  // However large the job, writing takes a small part of rank 0's time.
  publish_at_ = now_seconds() + std::max(kPublishSeconds, 10 * (now_seconds() - start));
}

Report Session::run_this_rank(const Observer& observer) {
  Observer own = is_root() ? observer : Observer{};
  own.update = [&](const Report& report) {
    exchange_->send(ReportUpdate{report});
    exchange_->poll();
  };
  own.stop_requested = [&] {
    exchange_->poll();
    return exchange_->halted();
  };
  Report report;
  try {
    report = run_rank(plan_, own, *this);
    if (links_of(plan_)) measure_rank_links(*exchange_, plan_, share_, report);
  } catch (const std::exception& error) {
    if (is_root()) throw;
    if (report.ranks.empty()) report = blank_report(plan_);
    report.complete = false;
    report.problems.push_back(
        {exchange_->host(), fmt::format("rank {}", rank()), error.what(), true});
  }
  return report;
}

Report Session::run(const Observer& observer) try {
  if (launch_.mismatch || start_failure_) return start_failure_report();
  if (!exchange_) return run_rank(plan_, observer, *this);
  exchange_->on_poll = [&] {
    if (observer.stop_requested && observer.stop_requested()) exchange_->halt();
    if (is_root()) publish(observer);
  };
  Report report = run_this_rank(observer);
  exchange_->send(ReportUpdate{report, 0, true});
  clean_ = exchange_->finish();
  if (const auto& why = exchange_->root_failure()) throw RankError(*why, Verdict::kFail);
  if (!is_root()) return report;
  report = finalize_report(std::move(exchange_->coordinator()).report());
  report.complete &= !failed_fast_;
  return report;
} catch (const WorkerLost& error) {
  return lost_worker_report(error);
}

void Session::leave(int exit_code) {
  if (!mpi_) return;
  try {
    if (exchange_ && !clean_) {
      exchange_->on_poll = {};
      exchange_->halt();
      exchange_->send(ReportUpdate{{}, 0, true});
      clean_ = exchange_->finish();
    }
  } catch (const std::exception&) {
    clean_ = false;  // the error has been reported already
  }
  const bool clean = clean_.value_or(true) && !mpi_->lost();
  if (!clean && !is_root()) {
    // The launcher ends the job when this rank exits. Rank 0 must first notice the failure, or the
    // hang of its own MPI worker, and write its report.
    sleep(static_cast<unsigned>(timeout_seconds_ / (exchange_->root_failure() ? 8 : 1)) +
          kReportSeconds);
    if (exit_code == 0) exit_code = assay::exit_code(Verdict::kError);
  }
  // A launcher that aborts a job drops the output that it has not forwarded yet.
  if (!clean) sleep(1);
  try {
    // The others wait for rank 0, however long it takes to write its report.
    mpi_->call(MpiEnd{clean ? std::nullopt : std::optional(exit_code)},
               clean && !is_root() ? INFINITY : timeout_seconds_,
               clean ? "MPI_Finalize" : "MPI_Abort");
  } catch (const std::exception& error) {
    if (clean) std::fprintf(stderr, "assay: %s\n", printable(error.what()).c_str());
    if (!clean) std::_Exit(exit_code);
  }
}

Report finalize_report(Report report) {
  report.ended = utc_text(utc_now_seconds());
  report = diagnose(std::move(report));
  return report.measuring ? with_fleet(std::move(report)) : report;
}

}  // namespace assay::cluster
