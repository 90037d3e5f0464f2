#include "watch/neighbours.hpp"

#include <unistd.h>

#include <system_error>

#include "cluster/messages.hpp"
#include "core/text.hpp"
#include "host/files.hpp"

namespace assay::watch {
namespace {

constexpr double kSendSeconds = 5;
constexpr const char* kRequest = "now";

}  // namespace

SocketAddress meeting_address(const Texts& variables) {
  const auto value = [&](const char* name) {
    return variables.contains(name) ? variables.at(name) : "";
  };
  switch (detect_launcher(variables).launcher) {
    case Launcher::kOpenMpi: return local_address("watch mpirun " + value("PMIX_NAMESPACE"));
    case Launcher::kSlurm:
      return local_address(join(
          {"watch srun", value("SLURM_JOB_ID"), value("SLURM_STEP_ID"), value("SLURM_NODEID")}));
    case Launcher::kTorchrun:
      return local_address(join({"watch torchrun", value("TORCHELASTIC_RUN_ID"),
                                 value("MASTER_PORT"), value("GROUP_RANK")}));
    default: break;
  }
  // Hydra gives a job no name, but one process on each host makes the sockets of all its ranks.
  const auto socket = leading_number(value("PMI_FD"));
  const auto proxy = socket ? peer_process(static_cast<int>(*socket)) : std::nullopt;
  return local_address("watch hydra " + std::to_string(proxy.value_or(getppid())));
}

Collector::Collector(const SocketAddress& address, int others) : unconnected_(others) {
  try {
    if (others > 0) listener_.emplace(address);
  } catch (const std::system_error&) {
    unconnected_ = 0;  // the program must run all the same, and the report says who is missing
  }
}

void Collector::add_descriptors(std::vector<pollfd>& descriptors) const {
  if (listener_) descriptors.push_back({listener_->poll_fd(), POLLIN, 0});
  for (const Channel& channel : channels_) descriptors.push_back({channel.poll_fd(), POLLIN, 0});
}

void Collector::update() {
  while (auto channel = listener_ ? listener_->accept() : std::nullopt) {
    if (asked_) channel->send(kRequest, kSendSeconds);
    channels_.push_back(std::move(*channel));
    if (--unconnected_ == 0) listener_.reset();
  }
  for (Channel& channel : channels_) {
    channel.receive();
    if (const auto line = channel.next_line()) {
      append(ranks_, std::get<cluster::ReportUpdate>(cluster::message_from(*line)).report.ranks);
      channel = Channel();
    }
  }
  std::erase_if(channels_, [](const Channel& channel) { return !channel.open(); });
}

void Collector::ask_all() {
  if (std::exchange(asked_, true)) return;
  for (const Channel& channel : channels_) channel.send(kRequest, kSendSeconds);
}

bool Contributor::update() {
  if (!connected_) {
    channel_ = connect_to(address_);
    connected_ = channel_.open();
  }
  channel_.receive();
  return channel_.next_line().has_value();
}

void Contributor::send(const Report& report) {
  if (channel_.open())
    channel_.send(cluster::serialize(cluster::ReportUpdate{report}), kSendSeconds);
  channel_ = Channel();
}

}  // namespace assay::watch
