#include "worker/socket_ranks.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/resource.h>

#include <array>
#include <climits>
#include <cstring>
#include <deque>
#include <list>
#include <map>

#include "host/files.hpp"
#include "host/launcher.hpp"
#include "host/machine.hpp"
#include "run/protocol.hpp"
#include "run/sockets.hpp"

namespace assay {
namespace {

constexpr int kRetryMilliseconds = 20;
/// MASTER_PORT is taken by torchrun, and the next few often by the user's other jobs.
constexpr std::uint64_t kPortOffset = 1000, kLastPort = 65535;

struct Header {
  std::int32_t from = 0, to = 0;
  std::uint32_t bytes = 0;
};

/// Neither direction ever waits for the other rank, which may have hung.
struct RankSocket {
  Channel channel;
  std::string in{}, out{};

  void queue(int from, int to, std::string_view text) {
    const Header header{from, to, static_cast<std::uint32_t>(text.size())};
    out.append(reinterpret_cast<const char*>(&header), sizeof header).append(text);
    flush();
  }
  void flush() {
    if (out.empty()) return;
    const ssize_t sent =
        send(channel.poll_fd(), out.data(), out.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent > 0) out.erase(0, static_cast<std::size_t>(sent));
    if (!channel.open()) out.clear();
  }
  void receive() {
    channel.receive();
    in += channel.take_rest();
  }
  std::optional<std::pair<Header, std::string>> next() {
    Header header;
    if (in.size() < sizeof header) return std::nullopt;
    std::memcpy(&header, in.data(), sizeof header);
    if (in.size() - sizeof header < header.bytes) return std::nullopt;
    std::pair message{header, in.substr(sizeof header, header.bytes)};
    in.erase(0, sizeof header + header.bytes);
    return message;
  }
};

class SocketRanks {
 public:
  void start() {
    self_ = detect_launcher(variables_of(current_environment()));
    job_ = fmt::format("assay {} {} {} {}", variable("TORCHELASTIC_RUN_ID"),
                       variable("TORCHELASTIC_RESTART_COUNT"), variable("MASTER_PORT"), self_.size);
    const SocketAddress root = root_address();
    if (self_.rank == 0) return accept_all(Listener(root));
    RankSocket& socket = sockets_[0];
    while (!(socket.channel = connect_to(root)).open()) ::poll(nullptr, 0, kRetryMilliseconds);
    socket.queue(self_.rank, 0, job_);
  }

  void post(int from, int to, std::string_view text) {
    if (to == self_.rank) return inbox_.push_back({from, std::string(text)});
    const auto next_hop = sockets_.find(self_.rank == 0 ? to : 0);
    if (next_hop != sockets_.end()) next_hop->second.queue(from, to, text);
  }

  /// It lasts until the next call. Null if there is none.
  const Envelope* poll() {
    if (inbox_.empty()) exchange();
    if (inbox_.empty()) return nullptr;
    delivered_ = std::move(inbox_.front());
    inbox_.pop_front();
    return &delivered_;
  }

  /// Rank 0 closes last, since closing a socket may drop what it has not delivered.
  void finish() {
    const auto is_done = [&](const auto& each) {
      return self_.rank == 0 ? !each.second.channel.open() : each.second.out.empty();
    };
    for (; !std::ranges::all_of(sockets_, is_done); exchange()) ::poll(nullptr, 0, 1);
    sockets_.clear();
  }

  [[nodiscard]] const LaunchInfo& self() const { return self_; }

 private:
  [[nodiscard]] SocketAddress root_address() const {
    if (self_.local_size == self_.size) return local_address(job_);
    const std::uint64_t master = leading_number(variable("MASTER_PORT")).value_or(0);
    const std::uint64_t usual =
        master + kPortOffset > kLastPort ? master - kPortOffset : master + kPortOffset;
    const std::string chosen = variable("ASSAY_PORT");
    const std::uint64_t port = chosen.empty() ? usual : leading_number(chosen).value_or(0);
    if (port == 0 || port > kLastPort)
      throw std::runtime_error("ASSAY_PORT takes a port from 1 to 65535, not '" + chosen + "'");
    return tcp_address(variable("MASTER_ADDR"), static_cast<int>(port));
  }

  /// Each rank first names the job. Whatever else connects is dropped.
  void accept_all(const Listener& listener) {
    // The usual limit of 1024 descriptors is fewer than a large job's ranks.
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    std::list<RankSocket> unknown;
    for (; std::ssize(sockets_) < self_.size - 1; ::poll(nullptr, 0, kRetryMilliseconds)) {
      while (auto channel = listener.accept()) unknown.push_back({std::move(*channel)});
      unknown.remove_if([&](RankSocket& socket) {
        socket.receive();
        if (socket.in.size() < sizeof(Header) + job_.size()) return !socket.channel.open();
        const auto hello = socket.next();
        const int rank = hello && hello->second == job_ ? hello->first.from : 0;
        if (rank > 0 && rank < self_.size) sockets_.try_emplace(rank, std::move(socket));
        return true;
      });
    }
  }

  void exchange() {
    for (auto& [rank, socket] : sockets_) {
      socket.flush();
      socket.receive();
      while (const auto message = socket.next())
        post(self_.rank == 0 ? rank : message->first.from, message->first.to, message->second);
    }
  }

  LaunchInfo self_;
  std::string job_;
  std::map<int, RankSocket> sockets_;  // by the rank at the other end
  std::deque<Envelope> inbox_;
  Envelope delivered_;
};

SocketRanks& socket_state() {
  static SocketRanks state;
  return state;
}

}  // namespace

const assay_mpi& socket_ranks() {
  static const assay_mpi table{
      .version = ASSAY_MPI_VERSION,
      .message = [] { return "torchrun starts no MPI"; },
      .library = [] { return "none"; },
      .start =
          [](int* rank, int* size) {
            socket_state().start();
            *rank = socket_state().self().rank;
            *size = socket_state().self().size;
            return 0;
          },
      .finish = [] { socket_state().finish(); },
      .abort = [](int) {},  // torchrun ends the job when this rank exits with an error
      .post =
          [](int to, const char* data, std::uint64_t bytes) {
            if (bytes > INT_MAX) return 1;
            socket_state().post(socket_state().self().rank, to, {data, bytes});
            return 0;
          },
      .poll =
          [](const char** data, std::uint64_t* bytes) {
            const Envelope* message = socket_state().poll();
            if (message == nullptr) return -1;
            *data = message->text.data();
            *bytes = message->text.size();
            return message->rank;
          }};
  return table;
}

}  // namespace assay
