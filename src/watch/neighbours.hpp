// The ranks of one host send what they saw to the first of them. They cannot use MPI for that: a
// launcher lets each rank start MPI once, and that is the program's to do.
#pragma once

#include <poll.h>

#include <assay/report.hpp>
#include <vector>

#include "host/launcher.hpp"
#include "run/sockets.hpp"

namespace assay::watch {

/// Where the ranks of this job on this host meet.
SocketAddress meeting_address(const Texts& variables);

/// The first rank's side.
class Collector {
 public:
  Collector(const SocketAddress& address, int others);

  void add_descriptors(std::vector<pollfd>& descriptors) const;
  /// Takes in new ranks and their reports, and does not wait.
  void update();
  /// Asks the ranks whose programs still run for what they have seen so far.
  void ask_all();

  /// Whether a rank has not connected yet; and whether one has, and its report is still to come.
  [[nodiscard]] bool expects_more() const { return listener_.has_value(); }
  [[nodiscard]] bool awaits_reports() const { return !channels_.empty(); }
  [[nodiscard]] const std::vector<Rank>& ranks() const { return ranks_; }

 private:
  std::optional<Listener> listener_;
  int unconnected_;
  bool asked_ = false;
  std::vector<Channel> channels_;
  std::vector<Rank> ranks_;
};

/// The side of each other rank.
class Contributor {
 public:
  explicit Contributor(const SocketAddress& address) : address_(address) {}

  [[nodiscard]] int poll_fd() const { return channel_.poll_fd(); }
  /// Connects if it has not yet, and returns whether the first rank wants the report now.
  bool update();
  [[nodiscard]] bool has_connected() const { return connected_; }
  /// Only the first report is sent.
  void send(const Report& report);

 private:
  SocketAddress address_;
  Channel channel_;
  bool connected_ = false;
};

}  // namespace assay::watch
