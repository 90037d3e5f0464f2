// NCCL or RCCL as a transport, with a member for each GPU. A process serves one group, and frees
// nothing: after an error, destroying a communicator can hang.
#include <string>
#include <vector>

#include "api.hpp"
#include "log.hpp"
#include "transport.hpp"

namespace assay::nccl {
namespace {

struct Member {
  int index = 0;
  char* source = nullptr;
  char* target = nullptr;
  Stream stream = nullptr;
  Communicator communicator = nullptr;

  void check(gpu::Error error, const std::string& what) const {
    if (error != GPU(Success))
      gpu::check(error, (what + " on GPU " + std::to_string(index)).c_str());
  }
  void select() const { check(GPU(SetDevice)(index), "starting work"); }
  void complete(gpu::Error queued, const std::string& what) const {
    check(queued, what);
    check(GPU(StreamSynchronize)(stream), what);
  }
  [[nodiscard]] char* allocate(std::uint64_t bytes) const {
    void* memory = nullptr;
    check(GPU(Malloc)(&memory, bytes), "allocating");
    return static_cast<char*>(memory);
  }

  void write(std::uint64_t offset, const void* from, std::uint64_t bytes) const {
    select();
    complete(GPU(MemcpyAsync)(source + offset, from, bytes, GPU(MemcpyHostToDevice), stream),
             "loading");
  }
  void poison(std::uint64_t offset, std::uint64_t bytes) const {
    select();
    complete(GPU(MemsetAsync)(target + offset, ASSAY_POISON_BYTE, bytes, stream), "poisoning");
  }
  void read(std::uint64_t offset, void* to, std::uint64_t bytes) const {
    select();
    complete(GPU(MemcpyAsync)(to, target + offset, bytes, GPU(MemcpyDeviceToHost), stream),
             "reading");
  }
};

class Group {
 public:
  static constexpr bool kOnDevice = true;

  explicit Group(const assay_group& group)
      : size_(static_cast<int>(group.size)), first_(static_cast<int>(group.first)) {
    for (std::uint32_t local = 0; local < group.local_count; ++local) {
      Member& member = members_.emplace_back(Member{std::stoi(group.places[local])});
      member.select();
      member.source = member.allocate(group.buffer_bytes);
      member.target = member.allocate(group.buffer_bytes);
      member.check(GPU(StreamCreateWithFlags)(&member.stream, GPU(StreamNonBlocking)),
                   "making a stream");
    }
    // This starts the thread that the others connect to.
    if (first_ == 0) check(api_.unique_id(&id_));
  }

  [[nodiscard]] std::string address(std::uint32_t /*local*/) const {
    std::string text;
    for (const unsigned char byte : id_.bytes)
      text += {"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
    return text;
  }

  void join(const char* const* addresses) {
    const std::string text = addresses[0];
    for (std::size_t i = 0; i < id_.bytes.size(); ++i)
      id_.bytes[i] = static_cast<unsigned char>(std::stoi(text.substr(2 * i, 2), nullptr, 16));
    int rank = first_;
    for_all_members([&](Member& member) {
      member.select();
      check(api_.init_rank(&member.communicator, size_, id_, rank++));
    });
  }

  [[nodiscard]] std::string route() const { return log_.after("NCCL INFO Using network "); }
  [[nodiscard]] const Member& buffers(std::uint32_t local) const { return members_[local]; }

  void run(assay_transfer transfer, std::uint64_t offset, std::uint64_t bytes,
           std::uint64_t iterations) {
    for (std::uint64_t i = 0; i < iterations; ++i)
      for_all_members([&](const Member& member) { queue(member, transfer, offset, bytes); });
    // A stream never ends after an error on the network, so that is polled for too.
    for (bool busy = true; busy; sched_yield()) {
      busy = false;
      for (const Member& member : members_) busy |= is_busy(member);
    }
  }

 private:
  void check(int result) const {
    if (result == 0) return;
    // Its other errors say that a GPU, an argument or NCCL itself is at fault, and not a link.
    constexpr int kSystemError = 2, kRemoteError = 6;
    const std::string warning = log_.after("NCCL WARN ");
    throw sdk::Failure(
        result == kSystemError || result == kRemoteError ? ASSAY_ERROR : ASSAY_UNAVAILABLE,
        std::string("NCCL: ") + api_.error_text(result) + (warning.empty() ? "" : ": " + warning));
  }

  /// One thread drives all GPUs, so the calls are grouped: alone, the first would wait for ever.
  template <class Call>
  void for_all_members(const Call& call) {
    check(api_.group_start());
    for (Member& member : members_) call(member);
    check(api_.group_end());
  }

  void queue(const Member& member, assay_transfer transfer, std::uint64_t offset,
             std::uint64_t bytes) const {
    char* source = member.source + offset;
    char* target = member.target + offset;
    const std::uint64_t block = bytes / size_;
    Communicator group = member.communicator;
    switch (transfer) {
      case ASSAY_ALL_REDUCE:
        return check(
            api_.all_reduce(source, target, bytes / 4, kUint32, kSum, group, member.stream));
      case ASSAY_ALL_GATHER:
        return check(api_.all_gather(source, target, block / 4, kUint32, group, member.stream));
      case ASSAY_ALL_TO_ALL:
        for (int peer = 0; peer < size_; ++peer) {
          const std::uint64_t at = peer * block;
          check(api_.send(source + at, block / 4, kUint32, peer, group, member.stream));
          check(api_.receive(target + at, block / 4, kUint32, peer, group, member.stream));
        }
        return;
      default: throw sdk::Failure(ASSAY_UNSUPPORTED, "no such NCCL test");
    }
  }

  [[nodiscard]] bool is_busy(const Member& member) const {
    member.select();
    const gpu::Error state = GPU(StreamQuery)(member.stream);
    if (state != GPU(ErrorNotReady)) member.check(state, "a collective");
    int error = 0;
    check(api_.async_error(member.communicator, &error));
    check(error);
    return state == GPU(ErrorNotReady);
  }

  Log log_;
  Api api_;
  int size_, first_;
  UniqueId id_{};
  std::vector<Member> members_;
};

constexpr assay_transport kTable = plugins::TransportTable<Group>::make();

}  // namespace
}  // namespace assay::nccl

const assay_transport* assay_transport_entry() { return &assay::nccl::kTable; }
