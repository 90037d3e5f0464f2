#include "run/link_runner.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "checks/link/link.hpp"
#include "checks/link/scheduler.hpp"
#include "checks/link/transfers.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "diagnose/diagnose.hpp"
#include "model/gpus.hpp"
#include "model/result.hpp"

namespace assay {
namespace {

/// Loading libfabric probes every provider, and NCCL is hundreds of megabytes.
constexpr double kMinOpenSeconds = 30;
/// A job that fell back on the management network is slow, and not hung.
constexpr double kGigabitBytesPerSecond = 100e6;

struct JobStopped {};

std::string activity_of(const Result& result) {
  const std::string op = text_in(result.params, "op");
  std::string text = fmt::format("{} {} of {} bytes", op.starts_with("all") ? "an" : "a", op,
                                 text_in(result.params, "bytes"));
  if (!result.params.contains("to_rank")) return text;
  const int from = rank_in(result.params, "from_rank");
  return fmt::format("{} with rank {}", text,
                     from == result.rank ? rank_in(result.params, "to_rank") : from);
}

std::string wrong_data_reason(const Result& result, const Transferred& outcome) {
  if (text_in(result.params, "op") != name_of(LinkOp::kPingPong)) return "wrong data arrived";
  return fmt::format("rank {} received wrong data",
                     rank_in(result.params, outcome.wrong_here ? "from_rank" : "to_rank"));
}

class NoPartners final : public LinkPartners {
 public:
  explicit NoPartners(const Observer& observer) : observer_(observer) {}
  bool poll() override { return observer_.stop_requested(); }
  void changed(const Report& report, std::size_t /*kept*/) override {
    if (observer_.update) observer_.update(diagnose(report));
  }

 private:
  const Observer& observer_;
};

}  // namespace

LinkRunner::LinkRunner(const Plan& plan, Report& report, LinkPartners& partners,
                       double timeout_seconds)
    : plan_(plan),
      task_(links_of(plan).value()),
      report_(report),
      partners_(partners),
      timeout_seconds_(timeout_seconds),
      log_{plan.verbose} {}

ServingWorker& LinkRunner::transport_worker() {
  if (transport_) return *transport_;
  transport_.emplace(Child::Kind::kDevice, log_, [this] {
    if (partners_.poll()) throw JobStopped{};
  });
  transport_->call(TransportStart{plan_, timeout_seconds_},
                   std::max(timeout_seconds_, kMinOpenSeconds), "its start");
  return *transport_;
}

ServingWorker& LinkRunner::worker_for(const LinkStep& step) {
  return step.via == Transport::kMpi ? *partners_.mpi() : transport_worker();
}

void LinkRunner::note_unusable(Transport via, const std::string& reason) {
  if (insists_on(task_, via) && measures_only_links(plan_)) {
    report_.problems.push_back({report_.hosts[0].name, "--via " + name_of(via), reason, true});
  } else {
    report_.skipped.push_back({"links via " + name_of(via), reason});
  }
}

void LinkRunner::list_adapters() {
  AdapterList list;
  try {
    list = std::get<AdapterList>(transport_worker().call(
        AdapterQuery{uses(task_, Transport::kFabric)}, std::max(timeout_seconds_, kMinOpenSeconds),
        "the search for adapters"));
  } catch (const JobStopped&) {
    transport_.reset();
  } catch (const std::runtime_error& error) {
    if (partners_.mpi() != nullptr && partners_.mpi()->lost()) throw;
    report_.problems.push_back({report_.hosts[0].name, "adapters", error.what(), true});
    transport_.reset();
  }
  report_.hosts[0].adapters = list.adapters;
  if (list.no_fabric) note_unusable(Transport::kFabric, *list.no_fabric);
}

bool LinkRunner::prepare(const Share& share, int ranks) {
  // A source, a target, and the data that is expected and that arrived. Loopback has two ends.
  const double needed = (uses(task_, Transport::kFabric) ? 7 : 4) *
                        static_cast<double>(sizes_of(task_, kHostLinkBytes).back());
  const auto free = static_cast<double>(
      share.memory_bytes.value_or(report_.hosts[0].free_memory_bytes.value_or(UINT64_MAX)));
  if (needed > free) {
    report_.complete = false;
    report_.problems.push_back({report_.hosts[0].name, "link",
                                fmt::format("its messages need {} for each rank, and {} is free",
                                            format_bytes(needed), format_bytes(free)),
                                true});
    return false;
  }
  if (!share.first_on_host) return true;
  const bool one_host = std::cmp_equal(share.neighbours, ranks);
  if (!one_host || uses(task_, Transport::kFabric)) list_adapters();
  if (ranks < 2 && contains(task_.via, Transport::kMpi))
    note_unusable(Transport::kMpi, "it needs two ranks under mpirun or srun");
  if (ranks > 1 && report_.ranks[0].rank == 0 && uses(task_, Transport::kMpi) && !has_mpi(report_))
    note_unusable(Transport::kMpi, "torchrun starts no MPI, so use --via fabric or --via nccl");
  const auto gpus = std::ranges::count_if(report_.devices, [&](const Device& each) {
    return has_peer_copies(each) && network::is_selected(report_.ranks[0], each);
  });
  if (uses(task_, Transport::kNccl) && gpus < (one_host ? 2 : 1))
    note_unusable(Transport::kNccl, "it needs two whole CUDA or HIP devices, or one on each host");
  return true;
}

bool LinkRunner::attempt(const LinkStep& step, Result& result, const std::function<void()>& body) {
  try {
    body();
    return true;
  } catch (const RequestFailed& failed) {
    const Cause cause = failed.error.cause.value_or(Cause::kNotMeasured);
    const bool hard = cause == Cause::kWorkerStalled || cause == Cause::kDeviceFault;
    if (failed.error.bad_plan && !insists_on(task_, step.via)) {
      reject(result, Status::kUnsupported, std::nullopt, failed.what());
    } else {
      reject(result, hard ? Status::kFail : Status::kError, cause, failed.what());
    }
  } catch (const WorkerLost& lost) {
    if (partners_.mpi() != nullptr && partners_.mpi()->lost()) throw;
    reject(result, Status::kFail, lost.cause, lost.what());
  }
  transport_is_spent_ = true;
  // A partner that was asked to stop may be gone, which is no fault of the link.
  if (partners_.poll()) result.status = Status::kError;
  return false;
}

void LinkRunner::transfer(const LinkStep& step, const Transfer& transfer, Result& result) {
  const std::string activity = activity_of(result);
  log_("began {}", activity);
  ServingWorker& worker = worker_for(step);
  // A rank polls while it waits for any worker but MPI's, so it can wait longer than the timeout.
  const auto sent = static_cast<double>(transfer.bytes * step.place.places.size());
  const double limit_seconds =
      timeout_seconds_ + (step.via == Transport::kMpi ? 0 : sent / kGigabitBytesPerSecond);
  Event reply = worker.call(transfer, limit_seconds, activity);
  for (partners_.poll(); std::holds_alternative<Paused>(reply); partners_.poll())
    reply = worker.call(Go{}, limit_seconds, activity);
  log_("finished {}", activity);
  const auto& outcome = std::get<Transferred>(reply);
  if (outcome.samples.empty()) return;
  if (!outcome.route.empty()) result.kernel = outcome.route;
  accept_transfers(result, outcome.samples, transfer.op < LinkOp::kAllReduce ? 0 : step.place.size);
  if (outcome.wrong_here || outcome.wrong_elsewhere)
    reject(result, Status::kFail, Cause::kWrongResult, wrong_data_reason(result, outcome));
}

void LinkRunner::record(Result result) {
  const std::size_t place = keep_best_link(report_.results, std::move(result));
  partners_.changed(report_, place);
}

void LinkRunner::measure(const LinkStep& step) try {
  // Only now: partners may have needed it until the round ended. NCCL's serves one group.
  if (std::exchange(transport_is_spent_, false) || step.via == Transport::kNccl) transport_.reset();
  const Rank& rank = report_.ranks[0];
  std::optional<GroupOpened> own;
  Result opening = blank_link_result(rank, step, step.transfers[0]);
  const auto open = [&] {
    own = std::get<GroupOpened>(worker_for(step).call(
        step.place, std::max(timeout_seconds_, kMinOpenSeconds), "the set-up of a link"));
  };
  if (!attempt(step, opening, open)) record(opening);
  std::optional<GroupOpened> group = partners_.connect(own);
  if (!group) return;
  for (Transfer each : step.transfers) {
    each.addresses = std::exchange(group->addresses, {});
    Result result = blank_link_result(rank, step, each);
    const bool done = attempt(step, result, [&] { transfer(step, each, result); });
    // Every member of a collective notices a broken link. One result is enough.
    const bool own_news =
        result.params.contains("to_rank") || result.cause != Cause::kWorkerStalled;
    if (step.place.first == 0 || (!done && own_news)) record(std::move(result));
    if (!done) return;
  }
} catch (const JobStopped&) {
  transport_.reset();
}

void measure_links_alone(const Plan& plan, const Share& share, const Observer& observer,
                         Report& report) {
  NoPartners partners(observer);
  LinkRunner runner(plan, report, partners, timeout_of(plan));
  if (!runner.prepare(share, 1)) return;
  network::Scheduler scheduler(links_of(plan).value(), {0}, [&] { return report; });
  while (!partners.poll()) {
    const network::Round round = scheduler.next_round();
    if (round.empty()) return;
    runner.measure(scheduler.steps_of(round[0])[0]);
  }
}

}  // namespace assay
