// Copies and all-reduce among the GPUs of one process. One source for CUDA with NCCL, and for HIP
// with RCCL.
#include <dlfcn.h>

#include <array>
#include <assay/sdk/backend.hpp>
#include <string>
#include <utility>
#include <vector>

#include "gpu/errors.hpp"
#include "gpu/library.hpp"
#include "modules/gpu_link_table.h"
#include "route.hpp"

namespace assay::gpu {
namespace {

#ifdef __HIP_PLATFORM_AMD__
constexpr const char* kCollectiveLibrary = "librccl.so.1";
constexpr const char* kCollectiveRemedy = "Install ROCm's rccl package to measure all-reduce.";
#else
constexpr const char* kCollectiveLibrary = "libnccl.so.2";
constexpr const char* kCollectiveRemedy =
    "To measure all-reduce, install NCCL, such as from the wheel nvidia-nccl-cu12 or "
    "nvidia-nccl-cu13.";
#endif

/// The GPU that the last call was about.
int selected = 0;

/// One GPU. Its buffers and stream are freed when the worker exits.
struct Member {
  int index = 0;
  void* source = nullptr;
  void* target = nullptr;
  GPU(Stream_t) stream = nullptr;

  void select() const {
    selected = index;
    check(GPU(SetDevice)(index), "selecting a GPU");
  }
  [[nodiscard]] std::string pci_address() const {
    std::array<char, 32> text{};
    return GPU(DeviceGetPCIBusId)(text.data(), text.size(), index) == GPU(Success) ? text.data()
                                                                                   : "";
  }
  void wait() const {
    select();
    check(GPU(StreamSynchronize)(stream), "a transfer");
  }
};

/// Declared here, so that the plug-in builds without NCCL. RCCL has the same names and numbers.
class Collective {
 public:
  explicit Collective(const std::vector<Member>& members) : communicators_(members.size()) {
    std::vector<int> indices(members.size());
    for (std::size_t i = 0; i < members.size(); ++i) indices[i] = members[i].index;
    check(library_.need<int(void**, int, const int*)>("ncclCommInitAll")(
        communicators_.data(), static_cast<int>(indices.size()), indices.data()));
  }

  /// One thread drives all GPUs, so the calls are grouped: alone, the first would wait for ever.
  void queue(const std::vector<Member>& members, std::uint64_t words) const {
    constexpr int kUint32 = 3, kSum = 0;
    check(group_start_());
    for (std::size_t i = 0; i < members.size(); ++i) {
      check(all_reduce_(members[i].source, members[i].target, words, kUint32, kSum,
                        communicators_[i], members[i].stream));
    }
    check(group_end_());
  }

 private:
  using AllReduce = int(const void*, void*, std::size_t, int, int, void*, GPU(Stream_t));

  void check(int result) const {
    if (result == 0) return;
    throw sdk::Failure(ASSAY_ERROR,
                       std::string(library_.need<const char*(int)>("ncclGetErrorString")(result)) +
                           "; set NCCL_DEBUG=WARN for details");
  }

  /// A missing library is not a fault of the node.
  static Library load_library() {
    try {
      return {kCollectiveLibrary, ASSAY_VENDOR_LIBRARY_FOLDER, kCollectiveRemedy};
    } catch (const sdk::Failure& failure) {
      throw sdk::Failure(ASSAY_UNSUPPORTED, failure.what());
    }
  }

  Library library_ = load_library();
  int (*group_start_)() = library_.need<int()>("ncclGroupStart");
  int (*group_end_)() = library_.need<int()>("ncclGroupEnd");
  AllReduce* all_reduce_ = library_.need<AllReduce>("ncclAllReduce");
  std::vector<void*> communicators_;
};

using Pair = std::pair<std::uint32_t, std::uint32_t>;

struct Links {
  std::string message;
  std::vector<Member> members;
  std::vector<Pair> with_access;  // each GPU that may reach another's memory, and that other
  std::unique_ptr<Collective> collective;
} links;

template <auto Function, class... Arguments>
assay_status guarded(Arguments... arguments) {
  try {
    Function(arguments...);
    return ASSAY_OK;
  } catch (const sdk::Failure& failure) {
    links.message = failure.what();
    return failure.status();
  }
}

int direct(std::uint32_t from, std::uint32_t to) {
  int can = 0;
  const Error error =
      GPU(DeviceCanAccessPeer)(&can, links.members[from].index, links.members[to].index);
  return error == GPU(Success) ? can : 0;
}

assay_gpu_route route(std::uint32_t from, std::uint32_t to) {
  const std::string sender = links.members[from].pci_address();
  const std::string receiver = links.members[to].pci_address();
#ifdef __HIP_PLATFORM_AMD__
  return xgmi_route("/", sender, receiver);
#else
  return nvlink_route(sender, receiver);
#endif
}

/// Without peer access, a copy goes through the host even where a direct path exists. On PCIe a GPU
/// may have only eight peers at a time, so all other access is ended.
void allow_only(const std::vector<Pair>& pairs) {
  if (pairs == links.with_access) return;
  for (const auto& [from, to] : std::exchange(links.with_access, {})) {
    links.members[from].select();
    check(GPU(DeviceDisablePeerAccess)(links.members[to].index), "ending peer access");
  }
  for (const auto& [from, to] : pairs) {
    links.members[from].select();
    check(GPU(DeviceEnablePeerAccess)(links.members[to].index, 0), "enabling peer access");
    links.with_access.emplace_back(from, to);
  }
}

void open(const std::uint32_t* indices, std::uint32_t count, std::uint64_t bytes) {
  for (std::uint32_t i = 0; i < count; ++i) {
    Member& member = links.members.emplace_back(Member{static_cast<int>(indices[i])});
    member.select();
    check(GPU(Malloc)(&member.source, bytes), "allocating");
    check(GPU(Malloc)(&member.target, bytes), "allocating");
    check(GPU(StreamCreateWithFlags)(&member.stream, GPU(StreamNonBlocking)), "making a stream");
  }
}

void load(std::uint32_t gpu, const void* from, std::uint64_t bytes) {
  const Member& member = links.members[gpu];
  member.select();
  check(GPU(MemcpyAsync)(member.source, from, bytes, GPU(MemcpyHostToDevice), member.stream),
        "loading");
  check(GPU(MemsetAsync)(member.target, ASSAY_POISON_BYTE, bytes, member.stream), "poisoning");
  member.wait();
}

void read(std::uint32_t gpu, void* to, std::uint64_t bytes) {
  const Member& member = links.members[gpu];
  member.select();
  check(GPU(MemcpyAsync)(to, member.target, bytes, GPU(MemcpyDeviceToHost), member.stream),
        "reading");
  member.wait();
}

void copy(std::uint32_t from, std::uint32_t to, std::uint64_t bytes, std::uint64_t iterations) {
  const Member& sender = links.members[from];
  const Member& receiver = links.members[to];
  std::vector<Pair> pairs;
  for (const Pair& pair : {Pair{from, to}, Pair{to, from}}) {
    if (direct(pair.first, pair.second) != 0) pairs.push_back(pair);
  }
  allow_only(pairs);
  sender.select();
  for (std::uint64_t i = 0; i < iterations; ++i) {
    check(GPU(MemcpyPeerAsync)(receiver.target, receiver.index, sender.source, sender.index, bytes,
                               sender.stream),
          "a peer copy");
  }
  sender.wait();
}

void all_reduce(std::uint64_t words, std::uint64_t iterations) {
  allow_only({});  // NCCL enables what it needs
  if (!links.collective) links.collective = std::make_unique<Collective>(links.members);
  try {
    for (std::uint64_t i = 0; i < iterations; ++i) links.collective->queue(links.members, words);
  } catch (const sdk::Failure&) {
    // NCCL only says that a call failed. If a GPU failed, the runtime gives the cause.
    for (const Member& member : links.members) {
      member.select();
      const Error error = GPU(StreamQuery)(member.stream);
      if (error != GPU(ErrorNotReady)) check(error, "an all-reduce");
    }
    throw;
  }
  for (const Member& member : links.members) member.wait();
}

constexpr assay_gpu_link kTable{
    .version = ASSAY_GPU_LINK_VERSION,
    .message = [] { return links.message.c_str(); },
    .open = guarded<open>,
    .load = guarded<load>,
    .read = guarded<read>,
    .direct = direct,
    .route = route,
    .copy = guarded<copy>,
    .all_reduce = guarded<all_reduce>,
    .failed_device = [] { return static_cast<std::uint32_t>(selected); }};

}  // namespace
}  // namespace assay::gpu

const assay_gpu_link* assay_gpu_link_entry() { return &assay::gpu::kTable; }
