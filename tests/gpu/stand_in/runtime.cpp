// The stand-in's memory, stream, events and graphs.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>
#include <deque>
#include <thread>
#include <utility>

#include "machine.hpp"

using stand_in::Operation;
using Clock = std::chrono::steady_clock;

struct CUgraph_st {
  std::vector<Operation> operations;
};
struct CUgraphExec_st : CUgraph_st {};

struct CUevent_st {
  std::uint64_t position = 0;  // in the stream; 0 until it is recorded
  double seconds = 0;
};

struct CUstream_st {
  std::deque<std::pair<Operation, Clock::time_point>> pending;
  std::uint64_t queued = 0, done = 0;
  std::uint64_t starts_at = 0;  // a position in the first stream
  std::optional<CUgraph_st> capture;
  bool capture_is_broken = false;
};

namespace stand_in {
namespace {

constexpr std::size_t kAlignment = 256;
constexpr std::size_t kGarbageBytes = 1 << 20;

struct Allocation {
  std::size_t bytes;
  char* pages;
  std::size_t page_bytes;  // without the inaccessible page behind them
  bool on_device;
  bool is_open = false;
};

struct Process {
  int gpu = -1;
  cudaStream_t stream = nullptr;  // the first; any other may only keep units busy
  unsigned busy_units = 0;
  std::map<const char*, Allocation, std::greater<>> allocations;
  cudaError_t sticky = cudaSuccess;
  double busy_seconds = 0;
  Clock::time_point idle_at;
  std::string last_identity;
} process;

Allocation* allocation_of(const void* address, std::size_t bytes = 1) {
  const auto* start = static_cast<const char*>(address);
  const auto found = process.allocations.lower_bound(start);
  if (found == process.allocations.end()) return nullptr;
  const auto offset = static_cast<std::size_t>(start - found->first);
  return offset <= found->second.bytes && bytes <= found->second.bytes - offset ? &found->second
                                                                                : nullptr;
}

void set_open(Allocation& allocation, bool open) {
  if (!allocation.on_device || allocation.is_open == open) return;
  mprotect(allocation.pages, allocation.page_bytes, open ? PROT_READ | PROT_WRITE : PROT_NONE);
  allocation.is_open = open;
}

std::size_t free_bytes() {
  auto free = static_cast<std::size_t>(number("MEMORY_MIB", process.gpu, 256)) << 20;
  for (const auto& [start, allocation] : process.allocations) {
    if (allocation.on_device) free -= allocation.bytes;
  }
  return free;
}

/// What any call that needs the context returns first.
cudaError_t standing_error() {
  if (process.gpu < 0) undefined("a call before cudaSetDevice would open device 0");
  return process.sticky;
}

/// The same, for calls that are not allowed during a capture.
cudaError_t uncaptured_error() {
  const cudaError_t error = standing_error();
  return error != cudaSuccess ? error : refuse_in_capture();
}

template <class Object>
cudaError_t create(Object** handle, Object object = {}) {
  if (const cudaError_t error = uncaptured_error(); error != cudaSuccess) return error;
  *handle = new Object(std::move(object));
  ++counters().allocations;
  ++counters().alive;
  return cudaSuccess;
}

template <class Object>
cudaError_t destroy(Object* handle) {
  delete handle;
  --counters().alive;
  return process.sticky;
}

void execute(const Operation& operation) {
  while (has("HUNG", process.gpu)) pause();
  if (has("LOST", process.gpu)) process.sticky = cudaErrorUnknown;
  if (has("ERROR", process.gpu)) {
    process.sticky = static_cast<cudaError_t>(number("ERROR_CODE", process.gpu, 214));
  }
  if (process.sticky != cudaSuccess) return;
  const bool wrong = operation.result != nullptr && has("WRONG", process.gpu);
  if (wrong || operation.identity.empty() || operation.identity != process.last_identity) {
    for (const void* address : operation.touches) {
      if (Allocation* allocation = allocation_of(address)) set_open(*allocation, true);
    }
    operation.work();
  }
  if (wrong) *static_cast<unsigned char*>(operation.result) ^= 1;
  if (!operation.touches.empty()) process.last_identity = operation.identity;
  process.busy_seconds += operation.seconds;
}

cudaError_t wait_until(std::uint64_t position) {
  if (const cudaError_t error = refuse_in_capture(); error != cudaSuccess) return error;
  ++counters().waits;
  for (cudaStream_t stream = process.stream; stream->done < position; ++stream->done) {
    const auto& [operation, queued_at] = stream->pending.front();
    execute(operation);
    process.idle_at = std::max(process.idle_at, queued_at) +
                      std::chrono::nanoseconds(static_cast<std::int64_t>(operation.seconds * 1e9));
    stream->pending.pop_front();
  }
  for (auto& [start, allocation] : process.allocations) set_open(allocation, false);
  if (process.sticky == cudaSuccess && number("PACED", process.gpu, 1) != 0) {
    std::this_thread::sleep_until(process.idle_at);
  }
  return process.sticky;
}

/// The memory ends where an inaccessible page begins.
cudaError_t allocate(void** memory, std::size_t bytes, bool on_device) {
  if (const cudaError_t error = uncaptured_error(); error != cudaSuccess) return error;
  *memory = nullptr;
  if (bytes == 0) return cudaSuccess;
  if (bytes > (on_device ? free_bytes() : std::size_t{1} << 36)) return cudaErrorMemoryAllocation;
  const auto page = static_cast<std::size_t>(getpagesize());
  const std::size_t page_bytes = (bytes + page - 1) / page * page;
  auto* pages = static_cast<char*>(
      mmap(nullptr, page_bytes + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (pages == MAP_FAILED) return cudaErrorMemoryAllocation;
  mprotect(pages, page_bytes, PROT_READ | PROT_WRITE);
  std::memset(pages, 0xA5, std::min(page_bytes, kGarbageBytes));
  char* start = pages + (page_bytes - bytes) / kAlignment * kAlignment;
  set_open(process.allocations[start] = {bytes, pages, page_bytes, on_device, true}, false);
  ++counters().allocations;
  ++counters().alive;
  *memory = start;
  return cudaSuccess;
}

cudaError_t release(void* memory, bool on_device) {
  if (memory == nullptr) return cudaSuccess;
  const auto found = process.allocations.find(static_cast<char*>(memory));
  if (found == process.allocations.end() || found->second.on_device != on_device) {
    undefined("freeing what was not allocated that way");
  }
  if (process.stream != nullptr) wait_until(process.stream->queued);
  munmap(found->second.pages, found->second.page_bytes + getpagesize());
  process.allocations.erase(found);
  process.last_identity.clear();
  --counters().alive;
  return process.sticky;
}

}  // namespace

Counters& counters() {
  static Counters all;
  return all;
}

void restart() {
  process = {};
  counters() = {};
  restart_sensors();
}

int current_gpu() { return process.gpu; }

unsigned take_busy_units() { return std::exchange(process.busy_units, 0); }

bool has(const std::string& fault, int gpu) {
  return gpu == process.gpu && process.busy_seconds >= number(fault, gpu, 1e300);
}

double seconds_for(double amount) {
  constexpr double kLaunchSeconds = 3e-6;
  return kLaunchSeconds +
         amount / (1e9 * number("SPEED", process.gpu, 1)) * (has("SLOW", process.gpu) ? 10 : 1);
}

double transfer_seconds(double bytes) {
  const int gpu = process.gpu;
  if (setting("SPEED", gpu)) return seconds_for(bytes);
  const double link = number("NVLINK_TO_HOST", gpu, 0) != 0
                          ? 450e9
                          : number("PCIE_WIDTH", gpu, 16) * 0.985e9 *
                                std::exp2(number("PCIE_GENERATION", gpu, 5) - 3);
  return seconds_for(0) + bytes / (0.83 * std::abs(link));
}

bool is_on_device(const void* address, std::size_t bytes) {
  const Allocation* allocation = allocation_of(address, bytes);
  return allocation != nullptr && allocation->on_device;
}

bool is_capturing(cudaStream_t stream) { return stream != nullptr && stream->capture; }

cudaError_t refuse_in_capture() {
  if (!is_capturing(process.stream)) return cudaSuccess;
  process.stream->capture_is_broken = true;
  return cudaErrorStreamCaptureUnsupported;
}

cudaError_t enqueue(cudaStream_t stream, Operation operation) {
  if (const cudaError_t error = standing_error(); error != cudaSuccess) return error;
  if (stream == nullptr) undefined("the default stream is not ordered with a non-blocking one");
  if (stream != process.stream) return cudaErrorInvalidResourceHandle;
  if (stream->capture) {
    if (stream->capture_is_broken) return cudaErrorStreamCaptureInvalidated;
    stream->capture->operations.push_back(std::move(operation));
  } else {
    stream->pending.emplace_back(std::move(operation), Clock::now());
    ++stream->queued;
  }
  return cudaSuccess;
}

}  // namespace stand_in

using namespace stand_in;

cudaError_t cudaSetDevice(int device) {
  const std::vector<int> visible = visible_gpus();
  if (device < 0 || device >= static_cast<int>(visible.size())) return cudaErrorInvalidDevice;
  if (process.stream != nullptr) undefined("a second device is opened beside the first");
  if (number("COMPUTE_MODE", visible[device], 0) != 0) return cudaErrorDevicesUnavailable;
  if (const double error = number("OPEN_ERROR", visible[device], 0); error != 0) {
    return static_cast<cudaError_t>(error);
  }
  process.gpu = visible[device];
  return cudaSuccess;
}

cudaError_t cudaGetLastError() { return process.sticky; }

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  if (const cudaError_t error = standing_error(); error != cudaSuccess) return error;
  *free = free_bytes();
  *total = static_cast<std::size_t>(number("MEMORY_MIB", process.gpu, 256)) << 20;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) { return allocate(memory, bytes, true); }
cudaError_t cudaFree(void* memory) { return release(memory, true); }
cudaError_t cudaFreeHost(void* memory) { return release(memory, false); }

cudaError_t cudaHostAlloc(void** memory, std::size_t bytes, unsigned /*flags*/) {
  return allocate(memory, bytes, false);
}

cudaError_t cudaHostGetDevicePointer(void** on_device, void* host, unsigned flags) {
  const Allocation* allocation = allocation_of(host);
  if (flags != 0 || allocation == nullptr || allocation->on_device) return cudaErrorInvalidValue;
  *on_device = host;
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* memory, int value, std::size_t bytes, cudaStream_t stream) {
  if (!is_on_device(memory, bytes)) return cudaErrorInvalidValue;
  return enqueue(stream, {[=] { std::memset(memory, value, bytes); },
                          seconds_for(static_cast<double>(bytes) / 100),
                          {memory}});
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  if (kind != cudaMemcpyDefault) return cudaErrorInvalidMemcpyDirection;
  bool pageable = false;
  for (const void* side : {static_cast<const void*>(to), from}) {
    if (allocation_of(side) == nullptr) {
      pageable = true;
    } else if (allocation_of(side, bytes) == nullptr) {
      return cudaErrorInvalidValue;
    }
  }
  const bool within = is_on_device(to, bytes) && is_on_device(from, bytes);
  const cudaError_t error = enqueue(stream, {[=] { std::memcpy(to, from, bytes); },
                                             within ? seconds_for(2.2 * static_cast<double>(bytes))
                                                    : transfer_seconds(static_cast<double>(bytes)),
                                             {to, from}});
  // The runtime has finished with pageable memory by the time that it returns.
  return error == cudaSuccess && pageable ? wait_until(stream->queued) : error;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
  *attributes = {};
  return kernel == nullptr ? cudaErrorInvalidDeviceFunction : uncaptured_error();
}

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                             std::size_t shared_bytes, cudaStream_t stream) {
  if (grid.x == 0 || grid.x > INT32_MAX) return cudaErrorInvalidConfiguration;
  if (grid.y * grid.z * block.y * block.z != 1 || block.x != 256 || shared_bytes != 0) {
    undefined("the kernels are written for rows of 256 threads");
  }
  if (!is_capturing(stream)) ++counters().launches;
  Operation operation = static_cast<const HostKernel*>(kernel)->bind(arguments[0], grid.x);
  if (stream == nullptr || stream == process.stream) return enqueue(stream, std::move(operation));
  if (!operation.touches.empty()) undefined("work on a second stream races with the first");
  // It is in the way of the next product only if it starts when the work before that ends.
  if (stream->starts_at == process.stream->queued) process.busy_units = grid.x;
  return standing_error();
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  const cudaError_t error = create(stream);
  if (error == cudaSuccess && process.stream == nullptr) process.stream = *stream;
  return error;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  stream->starts_at = event->position;
  return standing_error();
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  if (stream != process.stream) return destroy(stream);
  wait_until(stream->queued);
  process.stream = nullptr;
  return destroy(stream);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return wait_until(stream->queued); }

cudaError_t cudaDeviceSynchronize() { return wait_until(process.stream->queued); }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  if ((flags & ~cudaEventBlockingSync) != 0) undefined("the stand-in's events all keep time");
  return create(event);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  if (process.stream != nullptr) wait_until(event->position);
  return destroy(event);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  if (is_capturing(stream)) undefined("an event in a graph keeps no time");
  const cudaError_t error = enqueue(stream, {[event] { event->seconds = process.busy_seconds; }});
  if (error == cudaSuccess) event->position = stream->queued;
  return error;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) { return wait_until(event->position); }

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t stop) {
  if (start->position == 0 || stop->position == 0) return cudaErrorInvalidResourceHandle;
  if (std::max(start->position, stop->position) > process.stream->done) return cudaErrorNotReady;
  *milliseconds = static_cast<float>((stop->seconds - start->seconds) * 1e3);
  return process.sticky;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  if (stream == nullptr) return cudaErrorStreamCaptureUnsupported;
  if (stream->capture) return cudaErrorIllegalState;
  if (process.sticky != cudaSuccess) return process.sticky;
  stream->capture.emplace();
  stream->capture_is_broken = false;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  if (!stream->capture) return cudaErrorIllegalState;
  CUgraph_st captured = std::move(*stream->capture);
  stream->capture.reset();
  *graph = nullptr;
  return stream->capture_is_broken ? cudaErrorStreamCaptureInvalidated
                                   : create(graph, std::move(captured));
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long flags) {
  return flags != 0 ? cudaErrorInvalidValue : create(executable, CUgraphExec_st{*graph});
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  if (const cudaError_t error = uncaptured_error(); error != cudaSuccess) return error;
  ++counters().graph_launches;
  for (const Operation& operation : executable->operations) enqueue(stream, operation);
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return destroy(graph); }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) { return destroy(executable); }
