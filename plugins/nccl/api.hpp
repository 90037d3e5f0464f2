// NCCL's functions, declared here so that the plug-in builds without it. RCCL has the same names
// and numbers.
#pragma once

#include <array>
#include <string>

#include "gpu/errors.hpp"
#include "gpu/library.hpp"

namespace assay::nccl {

using Stream = GPU(Stream_t);
using Communicator = void*;

struct UniqueId {
  std::array<unsigned char, 128> bytes;
};

constexpr int kUint32 = 3, kSum = 0;

class Api {
  /// A missing library is not a fault of the node.
  static gpu::Library load() try {
#ifdef __HIP_PLATFORM_AMD__
    return {"librccl.so.1", ASSAY_VENDOR_LIBRARY_FOLDER, "Install ROCm's rccl package."};
#else
    return {"libnccl.so.2", ASSAY_VENDOR_LIBRARY_FOLDER,
            "Install NCCL, such as from the wheel nvidia-nccl-cu12 or nvidia-nccl-cu13."};
#endif
  } catch (const sdk::Failure& failure) {
    throw sdk::Failure(ASSAY_UNSUPPORTED, failure.what());
  }

  template <class Function>
  Function* need(const char* name) const {
    return library_.need<Function>(name);
  }

  gpu::Library library_ = load();

 public:
  using Reduce = int(const void*, void*, std::size_t, int type, int op, Communicator, Stream);
  using Gather = int(const void*, void*, std::size_t, int type, Communicator, Stream);
  using Move = int(void*, std::size_t, int type, int peer, Communicator, Stream);
  using Init = int(Communicator*, int size, UniqueId, int rank);

  const char* (*error_text)(int) = need<const char*(int)>("ncclGetErrorString");
  int (*unique_id)(UniqueId*) = need<int(UniqueId*)>("ncclGetUniqueId");
  Init* init_rank = need<Init>("ncclCommInitRank");
  int (*async_error)(Communicator, int*) = need<int(Communicator, int*)>("ncclCommGetAsyncError");
  int (*group_start)() = need<int()>("ncclGroupStart");
  int (*group_end)() = need<int()>("ncclGroupEnd");
  Reduce* all_reduce = need<Reduce>("ncclAllReduce");
  Gather* all_gather = need<Gather>("ncclAllGather");
  Move* send = need<Move>("ncclSend");
  Move* receive = need<Move>("ncclRecv");
};

}  // namespace assay::nccl
