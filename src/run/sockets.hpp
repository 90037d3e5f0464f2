// Sockets between processes of which neither started the other.
#pragma once

#include <sys/socket.h>

#include <optional>
#include <string>

#include "run/channel.hpp"

namespace assay {

struct SocketAddress {
  sockaddr_storage storage{};
  socklen_t length = 0;
};

/// On this host, for processes of this user. It is no file, and goes away with its listener.
SocketAddress local_address(const std::string& name);
/// Throws std::runtime_error if the host is not known.
SocketAddress tcp_address(const std::string& host, int port);

/// The channel is closed if nobody listens there yet.
Channel connect_to(const SocketAddress& address);

class Listener {
 public:
  /// With a TCP address, it listens on that port of every interface: a host's own name often
  /// resolves to its loopback. Throws std::system_error.
  explicit Listener(SocketAddress address);

  [[nodiscard]] int poll_fd() const { return socket_.poll_fd(); }
  /// Does not wait.
  [[nodiscard]] std::optional<Channel> accept() const;

 private:
  Channel socket_;
};

/// The process that made the other end of a local socket.
std::optional<int> peer_process(int fd);

}  // namespace assay
