// The CUDA runtime and NCCL across processes, against the vendor's own headers. The members of a
// communicator exchange their sources as files in the working folder. Work is only done when its
// stream is polled, and a call that breaks a documented rule aborts.
//
// ASSAY_NCCL_DOUBLE is one of: sockets, no-nccl, corrupt, misplaced or network-error.
#include <cuda_runtime_api.h>
#include <nccl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <fstream>
#include <map>
#include <string>
#include <utility>
#include <vector>

struct CUstream_st {
  int device;
};

struct ncclComm {
  std::string id;
  int device, rank, size, calls = 0;
};

namespace {

/// One member's part in one collective.
struct Call {
  enum Kind { kReduce, kGather, kAllToAll } kind;
  const std::uint32_t* source;
  std::uint32_t* target;
  std::size_t words;  // of a block, unless it reduces
  ncclComm_t group;
};

int current = 0;
bool grouping = false;
std::deque<std::vector<char>> allocations;
std::deque<CUstream_st> streams;
std::deque<ncclComm> communicators;
std::vector<Call> calls;
std::deque<std::vector<Call>> queued;

bool plays(const std::string& role) {
  const char* chosen = std::getenv("ASSAY_NCCL_DOUBLE");
  return chosen != nullptr && role == chosen;
}

void insist(bool holds, const char* rule) {
  if (holds) return;
  std::fprintf(stderr, "broken rule: %s\n", rule);
  std::abort();
}

void log(const std::string& line) {
  const char* level = std::getenv("NCCL_DEBUG");
  const char* file = std::getenv("NCCL_DEBUG_FILE");
  if (level != nullptr && std::string(level) == "INFO" && file != nullptr)
    std::ofstream(file, std::ios::app) << "n0:41:57 [0] " << line << '\n';
}

ncclResult_t add(const Call& call, ncclDataType_t type, cudaStream_t stream) {
  insist(grouping, "one thread groups its calls for several GPUs");
  insist(type == ncclUint32 && stream->device == call.group->device, "the arguments agree");
  calls.push_back(call);
  return ncclSuccess;
}

std::string file_of(const Call& call, int rank) {
  return call.group->id + "." + std::to_string(call.group->calls) + "." + std::to_string(rank);
}

std::size_t source_words(const Call& call) {
  return call.words * (call.kind == Call::kAllToAll ? call.group->size : 1);
}

void publish(const Call& call) {
  std::vector<std::uint32_t> words(call.source, call.source + source_words(call));
  if (plays("corrupt") && words.size() > 4) words.back() ^= 4;
  const std::string file = file_of(call, call.group->rank);
  std::ofstream(file + ".new").write(reinterpret_cast<char*>(words.data()), 4 * std::ssize(words));
  std::rename((file + ".new").c_str(), file.c_str());
}

void collect(const Call& call) {
  std::vector<std::uint32_t> words(source_words(call));
  if (call.kind == Call::kReduce) std::fill_n(call.target, call.words, 0);
  for (int from = 0; from < call.group->size; ++from) {
    while (access(file_of(call, from).c_str(), F_OK) != 0) usleep(500);
    std::ifstream(file_of(call, from))
        .read(reinterpret_cast<char*>(words.data()), 4 * std::ssize(words));
    if (call.kind == Call::kReduce) {
      for (std::size_t i = 0; i < call.words; ++i) call.target[i] += words[i];
      continue;
    }
    const int block = call.kind == Call::kGather || plays("misplaced") ? 0 : call.group->rank;
    std::copy_n(&words[block * call.words], call.words, call.target + from * call.words);
  }
  ++call.group->calls;
}

}  // namespace

const char* cudaGetErrorString(cudaError_t /*error*/) { return "from the double"; }
const char* cudaGetErrorName(cudaError_t /*error*/) { return "an error"; }
cudaError_t cudaGetLastError() { return cudaSuccess; }

cudaError_t cudaSetDevice(int device) {
  current = device;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  *memory = allocations.emplace_back(bytes).data();
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  *stream = &streams.emplace_back(CUstream_st{current});
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  insist(stream->device == current && queued.empty(),
         "collectives are polled for, since they can fail");
  return cudaSuccess;
}

cudaError_t cudaStreamQuery(cudaStream_t /*stream*/) {
  if (queued.empty()) return cudaSuccess;
  if (plays("network-error")) return cudaErrorNotReady;
  if (queued[0][0].words > 4) usleep(11'000);
  for (const Call& call : queued[0]) publish(call);
  for (const Call& call : queued[0]) collect(call);
  queued.pop_front();
  return cudaErrorNotReady;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind /*kind*/,
                            cudaStream_t /*stream*/) {
  std::memcpy(to, from, bytes);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* memory, int value, std::size_t bytes, cudaStream_t /*stream*/) {
  std::memset(memory, value, bytes);
  return cudaSuccess;
}

const char* ncclGetErrorString(ncclResult_t /*result*/) { return "remote process exited"; }

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  std::snprintf(id->internal, sizeof id->internal, "group-%d", getpid());
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* made, int size, ncclUniqueId id, int rank) {
  insist(grouping && rank < size && id.internal[0] != 0,
         "all GPUs join at once, with the first's id");
  *made = &communicators.emplace_back(ncclComm{id.internal, current, rank, size});
  log(plays("sockets") ? "NCCL INFO Using network Socket" : "NCCL INFO Using network IB");
  return ncclSuccess;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t /*group*/, ncclResult_t* error) {
  *error = plays("network-error") ? ncclRemoteError : ncclSuccess;
  if (*error != ncclSuccess) log("net_ib.cc:1 NCCL WARN NET/IB: Got completion with error 12");
  return ncclSuccess;
}

ncclResult_t ncclGroupStart() {
  grouping = true;
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
  insist(calls.empty() || calls.size() == communicators.size(), "every GPU takes part");
  if (!calls.empty()) queued.push_back(std::exchange(calls, {}));
  grouping = false;
  return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void* source, void* target, std::size_t words, ncclDataType_t type,
                           ncclRedOp_t op, ncclComm_t group, cudaStream_t stream) {
  insist(op == ncclSum, "it sums");
  return add({Call::kReduce, static_cast<const std::uint32_t*>(source),
              static_cast<std::uint32_t*>(target), words, group},
             type, stream);
}

ncclResult_t ncclAllGather(const void* source, void* target, std::size_t words, ncclDataType_t type,
                           ncclComm_t group, cudaStream_t stream) {
  return add({Call::kGather, static_cast<const std::uint32_t*>(source),
              static_cast<std::uint32_t*>(target), words, group},
             type, stream);
}

// The first send stands for the whole all-to-all, and the other calls must agree with it.
ncclResult_t ncclSend(const void* source, std::size_t words, ncclDataType_t type, int peer,
                      ncclComm_t group, cudaStream_t stream) {
  const auto* block = static_cast<const std::uint32_t*>(source);
  if (peer == 0) add({Call::kAllToAll, block, nullptr, words, group}, type, stream);
  insist(block == calls.back().source + peer * words, "each peer gets its own block");
  return ncclSuccess;
}

ncclResult_t ncclRecv(void* target, std::size_t words, ncclDataType_t /*type*/, int peer,
                      ncclComm_t /*group*/, cudaStream_t /*stream*/) {
  auto* block = static_cast<std::uint32_t*>(target);
  if (peer == 0) calls.back().target = block;
  insist(block == calls.back().target + peer * words, "each peer fills its own block");
  return ncclSuccess;
}

extern "C" {

void* __wrap_dlopen(const char* file, int /*flags*/) {
  return std::string(file) == "libnccl.so.2" && !plays("no-nccl") ? &communicators : nullptr;
}

const char* __wrap_dlerror() { return "no such file"; }

void* __wrap_dlsym(void* /*library*/, const char* name) {
#define ENTRY(function) \
  { #function, reinterpret_cast < void*>(function) }
  const std::map<std::string, void*> functions{
      ENTRY(ncclGetErrorString), ENTRY(ncclGetUniqueId),
      ENTRY(ncclCommInitRank),   ENTRY(ncclCommGetAsyncError),
      ENTRY(ncclGroupStart),     ENTRY(ncclGroupEnd),
      ENTRY(ncclAllReduce),      ENTRY(ncclAllGather),
      ENTRY(ncclSend),           ENTRY(ncclRecv)};
  return functions.contains(name) ? functions.at(name) : nullptr;
}
}
