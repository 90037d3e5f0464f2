// The CUDA runtime and NCCL as far as links use them, against the vendor's own headers. Work is
// only done when its stream is waited for, and a call that breaks a documented rule aborts.
//
// ASSAY_LINK_DOUBLE is one of: no-nccl, no-peers, and of GPU 1 slow, corrupt or hung; or
// error-N, which gives error N on every stream of GPU 1 once it has been part of a copy.
#include <cuda_runtime_api.h>
#include <nccl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "nvlinks.hpp"

struct CUstream_st {
  int device;
  std::vector<std::function<void()>> queued;
};

struct ncclComm {
  int device, size;
};

namespace {

struct Allocation {
  int device;
  std::vector<char> bytes;
};

struct Call {
  const std::uint32_t* source;
  std::uint32_t* target;
  std::size_t words;
  ncclComm_t communicator;
  cudaStream_t stream;
};

int current = 0;
std::map<const void*, Allocation> allocations;
std::deque<CUstream_st> streams;
std::deque<ncclComm> communicators;
std::set<std::pair<int, int>> enabled;
bool grouping = false;
cudaError_t sticky = cudaSuccess;
std::vector<Call> group;

bool plays(const std::string& role) {
  const char* chosen = std::getenv("ASSAY_LINK_DOUBLE");
  return chosen != nullptr && role == chosen;
}

void insist(bool holds, const char* rule) {
  if (holds) return;
  std::fprintf(stderr, "broken rule: %s\n", rule);
  std::abort();
}

void insist_on(int device, const void* memory, std::size_t bytes) {
  const auto found = allocations.find(memory);
  insist(found != allocations.end() && found->second.device == device &&
             bytes <= found->second.bytes.size(),
         "memory is the named GPU's, and large enough");
}

cudaError_t queue(cudaStream_t stream, std::function<void()> work) {
  insist(stream != nullptr && stream->device == current, "a stream is the current GPU's");
  stream->queued.push_back(std::move(work));
  return cudaSuccess;
}

}  // namespace

const char* cudaGetErrorString(cudaError_t /*error*/) { return "from the double"; }
const char* cudaGetErrorName(cudaError_t /*error*/) { return "an error"; }
cudaError_t cudaGetLastError() { return cudaSuccess; }
cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return stream->queued.empty() ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaSetDevice(int device) {
  current = device;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  if (bytes > 1 << 28) return cudaErrorMemoryAllocation;
  Allocation allocation{current, std::vector<char>(bytes)};
  *memory = allocation.bytes.data();
  allocations.emplace(*memory, std::move(allocation));
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  *stream = &streams.emplace_back(CUstream_st{current});
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  for (const auto& work : stream->queued) work();
  stream->queued.clear();
  return stream->device == 1 ? sticky : cudaSuccess;
}

cudaError_t cudaDeviceCanAccessPeer(int* can, int device, int peer) {
  *can = device != peer && !plays("no-peers") ? 1 : 0;
  return cudaSuccess;
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
  if (std::ranges::count(enabled, current, &std::pair<int, int>::first) == 8)
    return cudaErrorTooManyPeers;
  insist(
      flags == 0 && peer != current && !plays("no-peers") && enabled.emplace(current, peer).second,
      "peer access is enabled once, where it is possible");
  return cudaSuccess;
}

cudaError_t cudaDeviceDisablePeerAccess(int peer) {
  insist(enabled.erase({current, peer}) == 1, "only access that is enabled is ended");
  return cudaSuccess;
}

cudaError_t cudaDeviceGetPCIBusId(char* text, int length, int device) {
  std::snprintf(text, length, "0000:%02d:00.0", device);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  insist_on(current, kind == cudaMemcpyHostToDevice ? to : from, bytes);
  return queue(stream, [=] { std::memcpy(to, from, bytes); });
}

cudaError_t cudaMemsetAsync(void* memory, int value, std::size_t bytes, cudaStream_t stream) {
  insist_on(current, memory, bytes);
  return queue(stream, [=] { std::memset(memory, value, bytes); });
}

cudaError_t cudaMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device,
                                std::size_t bytes, cudaStream_t stream) {
  insist_on(to_device, to, bytes);
  insist_on(from_device, from, bytes);
  insist(plays("no-peers") || enabled.contains({from_device, to_device}),
         "a direct path is enabled");
  const bool touched = to_device == 1 || from_device == 1;
  return queue(stream, [=] {
    std::memcpy(to, from, bytes);
    usleep(touched && plays("slow") ? 100'000 : 3000);
    if (to_device == 1 && plays("corrupt")) static_cast<char*>(to)[bytes - 1] ^= 4;
    while (touched && plays("hung")) pause();
    for (const cudaError_t error :
         {cudaErrorECCUncorrectable, cudaErrorNvlinkUncorrectable, cudaErrorIllegalAddress}) {
      if (touched && plays("error-" + std::to_string(error))) sticky = error;
    }
  });
}

const char* ncclGetErrorString(ncclResult_t /*result*/) { return "invalid usage"; }

ncclResult_t ncclCommInitAll(ncclComm_t* made, int count, const int* devices) {
  for (int i = 0; i < count; ++i)
    made[i] = &communicators.emplace_back(ncclComm{devices[i], count});
  return ncclSuccess;
}

ncclResult_t ncclGroupStart() {
  grouping = true;
  return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void* source, void* target, std::size_t words, ncclDataType_t type,
                           ncclRedOp_t op, ncclComm_t communicator, cudaStream_t stream) {
  insist(grouping, "one thread groups its calls for several GPUs");
  insist(type == ncclUint32 && op == ncclSum && stream->device == communicator->device,
         "the arguments agree");
  insist_on(communicator->device, source, 4 * words);
  insist_on(communicator->device, target, 4 * words);
  group.push_back({static_cast<const std::uint32_t*>(source), static_cast<std::uint32_t*>(target),
                   words, communicator, stream});
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
  insist(!group.empty() && std::ssize(group) == group[0].communicator->size,
         "every GPU takes part");
  for (const Call& call : group) {
    call.stream->queued.emplace_back([call, all = group] {
      std::memset(call.target, 0, 4 * call.words);
      for (const Call& each : all) {
        for (std::size_t i = 0; i < call.words; ++i) call.target[i] += each.source[i];
      }
      usleep(1000);
    });
  }
  group.clear();
  grouping = false;
  return ncclSuccess;
}

extern "C" {

void* __wrap_dlopen(const char* file, int /*flags*/) {
  if (std::string(file) == "libnvidia-ml.so.1") return &streams;
  return std::string(file) == "libnccl.so.2" && !plays("no-nccl") ? &communicators : nullptr;
}

const char* __wrap_dlerror() { return "no such file"; }

void* __wrap_dlsym(void* /*library*/, const char* name) {
  const std::map<std::string, void*> functions{
      {"ncclGetErrorString", reinterpret_cast<void*>(ncclGetErrorString)},
      {"ncclCommInitAll", reinterpret_cast<void*>(ncclCommInitAll)},
      {"ncclGroupStart", reinterpret_cast<void*>(ncclGroupStart)},
      {"ncclGroupEnd", reinterpret_cast<void*>(ncclGroupEnd)},
      {"ncclAllReduce", reinterpret_cast<void*>(ncclAllReduce)}};
  return functions.contains(name) ? functions.at(name) : nvml_function(name);
}
}
