#include "cluster/exchange.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "checks/link/link.hpp"
#include "core/clock.hpp"
#include "host/identity.hpp"

namespace assay::cluster {

Exchange::Exchange(ServingWorker& mpi, int rank, int size, double timeout_seconds, const Plan& plan,
                   std::atomic<int>& stop_signal)
    : mpi_(mpi),
      log_{plan.verbose},
      rank_(rank),
      size_(size),
      timeout_seconds_(timeout_seconds),
      stop_signal_(stop_signal),
      host_(host_name(plan)),
      polled_at_(now_seconds()) {
  if (rank == 0) coordinator_.emplace(size, timeout_seconds, links_of(plan));
}

void Exchange::enqueue(int to, const Message& message) {
  outbox_.list.push_back({to, serialize(message)});
}

void Exchange::flush() {
  const Event reply = mpi_.call(std::exchange(outbox_, {}), timeout_seconds_, "a message exchange");
  for (const Envelope& each : std::get<MpiMessages>(reply).list) {
    coordinator_ ? coordinator_->receive(each.rank, message_from(each.text))
                 : handle(message_from(each.text));
  }
}

void Exchange::send(Message message) {
  if (coordinator_) return coordinator_->receive(0, std::move(message));
  enqueue(0, message);
}

void Exchange::halt() {
  if (!std::exchange(halted_, true)) send(Halt{stop_signal_});
}

void Exchange::handle(Message message) {
  silent_seconds_ = 0;
  if (auto* heartbeat = std::get_if<Heartbeat>(&message)) root_host_ = std::move(heartbeat->host);
  if (auto* released = std::get_if<BarrierReleased>(&message)) released_ = std::move(*released);
  if (const auto* shutdown = std::get_if<Shutdown>(&message)) shutdown_ = *shutdown;
  if (const auto* halt = std::get_if<Halt>(&message)) {
    halted_ = true;
    if (halt->signal != 0) stop_signal_ = halt->signal;
  }
}

void Exchange::watch_root(double seconds) {
  silent_seconds_ += seconds;
  // Rank 1 reports this first. The others wait longer, in case it has hung too.
  if (root_failure_ || silent_seconds_ <= timeout_seconds_ * (rank_ == 1 ? 1 : 3)) return;
  root_failure_ = fmt::format(
      "fail: rank-stalled: rank 0{} did not respond for {:.1f} s. Its files hold the results so "
      "far.",
      root_host_.empty() ? "" : " on " + root_host_, silent_seconds_);
}

void Exchange::poll() {
  const double now = now_seconds();
  // A longer gap than any ping-pong's means that the job was suspended as a whole.
  const double seconds = std::min(now - std::exchange(polled_at_, now), 0.6 * timeout_seconds_);
  if (now - heartbeat_at_ > timeout_seconds_ / 8) {
    send(Heartbeat{host_});
    heartbeat_at_ = now;
  }
  if (!coordinator_) watch_root(seconds);
  flush();
  if (coordinator_) {
    for (Outgoing& each : coordinator_->poll(seconds)) {
      each.to == 0 ? handle(std::move(each.message)) : enqueue(each.to, each.message);
    }
  }
  if (!outbox_.list.empty()) flush();
  if (on_poll) on_poll();
}

void Exchange::wait_until(const std::function<bool()>& done) {
  const double start = now_seconds();
  for (poll(); !done() && !root_failure_; poll()) {
    const double delay = std::clamp((now_seconds() - start) / 16, 1e-4, 1e-2);
    std::this_thread::sleep_for(std::chrono::duration<double>(delay));
  }
}

std::optional<BarrierReleased> Exchange::barrier(BarrierReached reached) {
  if (halted()) return std::nullopt;
  const Stage stage = reached.stage;
  log_("waiting for all ranks at stage {}", name_of(stage));
  send(std::move(reached));
  wait_until([&] { return released_ || halted_; });
  if (released_ && stage == Stage::kSetup) host_ = released_->share.host_name;
  log_("{} stage {}", released_ ? "starting" : "stopped before", name_of(stage));
  return std::exchange(released_, {});
}

bool Exchange::finish() {
  if (!coordinator_) {
    wait_until([&] { return shutdown_.has_value(); });
    return shutdown_ && shutdown_->clean;
  }
  wait_until([&] { return coordinator_->all_ended(); });
  for (int rank = 1; rank < size_; ++rank) enqueue(rank, Shutdown{coordinator_->clean()});
  flush();
  return coordinator_->clean();
}

}  // namespace assay::cluster
