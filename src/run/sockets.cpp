#include "run/sockets.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstddef>
#include <cstring>
#include <system_error>

namespace assay {
namespace {

Channel not_inherited(int fd) {
  if (fd >= 0) fcntl(fd, F_SETFD, FD_CLOEXEC);
  return Channel(fd);
}

struct PeerProcess {
  int pid;
  uid_t user;
};

std::optional<PeerProcess> credentials_of([[maybe_unused]] int fd) {
#ifdef __linux__
  ucred peer{};
  socklen_t length = sizeof peer;
  // A TCP socket has no such user.
  if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 &&
      peer.uid != static_cast<uid_t>(-1)) {
    return PeerProcess{peer.pid, peer.uid};
  }
#endif
  return std::nullopt;
}

/// A local address has no file, and so no permissions.
bool is_other_user(const Channel& channel) {
  const auto peer = credentials_of(channel.poll_fd());
  return peer && peer->user != geteuid();
}

}  // namespace

SocketAddress local_address(const std::string& name) {
  // A path that starts with a zero byte is in Linux's abstract namespace.
  const std::string path =
      '\0' + fmt::format("assay-{}-{:x}", geteuid(), std::hash<std::string>{}(name));
  SocketAddress address{{}, static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + path.size())};
  auto& local = reinterpret_cast<sockaddr_un&>(address.storage);
  local.sun_family = AF_UNIX;
  path.copy(static_cast<char*>(local.sun_path), path.size());
  return address;
}

SocketAddress tcp_address(const std::string& host, int port) {
  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &found))
    throw std::runtime_error(fmt::format("'{}' is no host: {}", host, gai_strerror(error)));
  SocketAddress address{{}, found->ai_addrlen};
  std::memcpy(&address.storage, found->ai_addr, found->ai_addrlen);
  freeaddrinfo(found);
  return address;
}

Channel connect_to(const SocketAddress& address) {
  Channel channel = not_inherited(socket(address.storage.ss_family, SOCK_STREAM, 0));
  const auto* target = reinterpret_cast<const sockaddr*>(&address.storage);
  if (connect(channel.poll_fd(), target, address.length) != 0 || is_other_user(channel))
    return Channel();
  return channel;
}

Listener::Listener(SocketAddress address)
    : socket_(not_inherited(socket(address.storage.ss_family, SOCK_STREAM, 0))) {
  if (address.storage.ss_family == AF_INET)
    reinterpret_cast<sockaddr_in&>(address.storage).sin_addr = {};
  if (address.storage.ss_family == AF_INET6)
    reinterpret_cast<sockaddr_in6&>(address.storage).sin6_addr = in6addr_any;
  const int fd = socket_.poll_fd();
  const int on = 1;
  if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      bind(fd, reinterpret_cast<const sockaddr*>(&address.storage), address.length) != 0 ||
      listen(fd, SOMAXCONN) != 0 || fcntl(fd, F_SETFL, O_NONBLOCK) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot listen for the other ranks");
  }
}

std::optional<Channel> Listener::accept() const {
  while (true) {
    Channel channel = not_inherited(::accept(poll_fd(), nullptr, nullptr));
    if (!channel.open()) return std::nullopt;
    if (!is_other_user(channel)) return channel;
  }
}

std::optional<int> peer_process(int fd) {
  const auto peer = credentials_of(fd);
  return peer ? std::optional(peer->pid) : std::nullopt;
}

}  // namespace assay
