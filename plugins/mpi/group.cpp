// MPI as a transport: a ping-pong between two ranks, or an all-reduce among all.
#include <mpi.h>

#include <string>

#include "shared.hpp"
#include "transport.hpp"

namespace assay::mpi {
namespace {

void check(int error) {
  if (error != MPI_SUCCESS) throw sdk::Failure(ASSAY_ERROR, error_text(error));
}

class Group {
 public:
  static constexpr bool kOnDevice = false;

  explicit Group(const assay_group& group)
      : buffers_(group.buffer_bytes),
        initiator_(group.first == 0),
        timeout_seconds_(group.timeout_seconds) {}

  static std::string address(std::uint32_t /*local*/) {
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return std::to_string(rank);
  }
  void join(const char* const* addresses) { peer_ = std::stoi(addresses[initiator_ ? 1 : 0]); }
  static std::string route() { return ""; }
  [[nodiscard]] const plugins::HostBuffers& buffers(std::uint32_t /*local*/) const {
    return buffers_;
  }

  void run(assay_transfer transfer, std::uint64_t offset, std::uint64_t bytes,
           std::uint64_t iterations) const {
    const char* out = buffers_.source() + offset;
    char* in = buffers_.target() + offset;
    const auto count = static_cast<int>(bytes);
    if (transfer == ASSAY_PING_PONG) return ping_pong(out, in, count, iterations);
    if (transfer != ASSAY_ALL_REDUCE) throw sdk::Failure(ASSAY_UNSUPPORTED, "no such MPI test");
    // The blocking call is the one that programs use, and that libraries tune and offload.
    for (std::uint64_t i = 0; i < iterations; ++i)
      check(MPI_Allreduce(out, in, count / 4, MPI_UINT32_T, MPI_SUM, MPI_COMM_WORLD));
  }

 private:
  void await(MPI_Request& request) const {
    plugins::spin_until(timeout_seconds_, [&] {
      int done = 0;
      check(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
      return done != 0;
    });
  }

  void ping_pong(const char* out, char* in, int bytes, std::uint64_t iterations) const {
    const auto send = [&] {
      MPI_Request request;
      check(MPI_Isend(out, bytes, MPI_BYTE, peer_, kPingPong, MPI_COMM_WORLD, &request));
      await(request);
    };
    // Persistent, which under Open MPI costs no more than a blocking call.
    MPI_Request arrival;
    check(MPI_Recv_init(in, bytes, MPI_BYTE, peer_, kPingPong, MPI_COMM_WORLD, &arrival));
    for (std::uint64_t i = 0; i < iterations; ++i) {
      if (initiator_) send();
      check(MPI_Start(&arrival));
      await(arrival);
      if (!initiator_) send();
    }
    check(MPI_Request_free(&arrival));
  }

  plugins::HostBuffers buffers_;
  bool initiator_;
  double timeout_seconds_;
  int peer_ = 0;
};

}  // namespace
}  // namespace assay::mpi

const assay_transport* assay_transport_entry() {
  static constexpr assay_transport kTable =
      assay::plugins::TransportTable<assay::mpi::Group>::make();
  return &kTable;
}
