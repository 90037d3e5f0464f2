#include "runtime.hpp"

#include <cstdlib>
#include <string>
#include <utility>

#include "errors.hpp"

namespace assay::gpu {
namespace {

#ifdef __HIP_PLATFORM_AMD__
constexpr unsigned kPinned = hipHostMallocDefault;
constexpr unsigned kMapped = hipHostMallocMapped | hipHostMallocCoherent;
Error host_allocate(void** memory, std::size_t bytes, unsigned flags) {
  return hipHostMalloc(memory, bytes, flags);
}
Error host_free(void* memory) { return hipHostFree(memory); }
#else
constexpr unsigned kPinned = cudaHostAllocDefault;
constexpr unsigned kMapped = cudaHostAllocMapped;
Error host_allocate(void** memory, std::size_t bytes, unsigned flags) {
  return cudaHostAlloc(memory, bytes, flags);
}
Error host_free(void* memory) { return cudaFreeHost(memory); }
#endif

constexpr std::uint64_t kPageBytes = 4096;

/// Destroying fails only after an error that an earlier call has reported.
template <class Native, Error (*Destroy)(Native)>
Handle own(Native native) {
  return {native, [](void* handle) { static_cast<void>(Destroy(static_cast<Native>(handle))); }};
}

GPU(Stream_t) stream_of(const Handle& handle) { return static_cast<GPU(Stream_t)>(handle.get()); }
GPU(Event_t) event_of(const Handle& handle) { return static_cast<GPU(Event_t)>(handle.get()); }

Handle new_event() {
  GPU(Event_t) event = nullptr;
  check(GPU(EventCreateWithFlags)(&event, GPU(EventBlockingSync)), "creating an event");
  return own<GPU(Event_t), GPU(EventDestroy)>(event);
}

Handle new_stream() {
  GPU(Stream_t) stream = nullptr;
  check(GPU(StreamCreateWithFlags)(&stream, GPU(StreamNonBlocking)), "creating a stream");
  return own<GPU(Stream_t), GPU(StreamDestroy)>(stream);
}

}  // namespace

void select_device(std::uint32_t index) {
  check(GPU(SetDevice)(static_cast<int>(index)), "opening the GPU");
  for (std::size_t kernel = 0; kernel < Kernels::kCount; ++kernel) {
    GPU(FuncAttributes) attributes{};
    check(GPU(FuncGetAttributes)(&attributes, kernel_address(kernel)), "loading the kernels");
  }
}

std::uint64_t free_device_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  check(GPU(MemGetInfo)(&free, &total), "asking for free memory");
  return free;
}

void wait_for_device() { check(GPU(DeviceSynchronize)(), "work on the GPU"); }

void* allocate_bytes(assay_place place, std::uint64_t bytes) {
  void* memory = nullptr;
  const std::string doing = "allocating " + std::to_string(bytes) + " bytes";
  switch (place) {
    case ASSAY_PLACE_DEVICE: check(GPU(Malloc)(&memory, bytes), doing.c_str()); return memory;
    case ASSAY_PLACE_PINNED:
      check(host_allocate(&memory, bytes, kPinned), (doing + " of pinned host memory").c_str());
      return memory;
    case ASSAY_PLACE_PAGEABLE:
      if (posix_memalign(&memory, kPageBytes, bytes) == 0) return memory;
      throw sdk::Failure(ASSAY_NO_MEMORY, doing + " of host memory failed. Use a smaller size.");
  }
  throw sdk::Failure(ASSAY_UNSUPPORTED, "this plug-in does not know that kind of memory");
}

void free_bytes(assay_place place, void* memory) noexcept {
  switch (place) {
    case ASSAY_PLACE_DEVICE: static_cast<void>(GPU(Free)(memory)); break;
    case ASSAY_PLACE_PINNED: static_cast<void>(host_free(memory)); break;
    case ASSAY_PLACE_PAGEABLE: std::free(memory); break;
  }
}

Handle device_memory(std::uint64_t bytes) {
  return own<void*, GPU(Free)>(allocate_bytes(ASSAY_PLACE_DEVICE, bytes));
}

Mapped mapped_memory(std::uint64_t bytes) {
  void* host = nullptr;
  check(host_allocate(&host, bytes, kMapped), "allocating mapped host memory");
  Mapped mapped{own<void*, host_free>(host), nullptr};
  check(GPU(HostGetDevicePointer)(&mapped.on_device, host, 0), "mapping host memory");
  return mapped;
}

Event::Event() : event_(new_event()) {}

void Event::wait() const { check(GPU(EventSynchronize)(event_of(event_)), "work on the GPU"); }

double Event::seconds_since(const Event& start) const {
  float milliseconds = 0;
  check(GPU(EventElapsedTime)(&milliseconds, event_of(start.event_), event_of(event_)),
        "reading the GPU's timer");
  return milliseconds * 1e-3;
}

Stream::Stream() : stream_(new_stream()) {}

void Stream::launch(std::size_t kernel, void* arguments, std::uint64_t blocks) const {
  // HIP counts a grid's threads in 32 bits, which is the tighter of the two limits.
  if (blocks > UINT32_MAX / kThreads) {
    throw sdk::Failure(ASSAY_UNSUPPORTED, "the work needs more blocks than a GPU's grid holds");
  }
  void* parameters[] = {arguments};
  check(GPU(LaunchKernel)(kernel_address(kernel), dim3(static_cast<unsigned>(blocks)),
                          dim3(kThreads), parameters, 0, stream_of(stream_)),
        "launching a kernel");
}

void Stream::copy(void* to, const void* from, std::uint64_t bytes) const {
  check(GPU(MemcpyAsync)(to, from, bytes, GPU(MemcpyDefault), stream_of(stream_)), "a copy");
}

void Stream::fill(void* device_memory, int byte, std::uint64_t bytes) const {
  check(GPU(MemsetAsync)(device_memory, byte, bytes, stream_of(stream_)), "filling memory");
}

void Stream::start_after(const Event& event) const {
  check(GPU(StreamWaitEvent)(stream_of(stream_), event_of(event.event_), 0), "ordering work");
}

void Stream::record(const Event& event) const {
  check(GPU(EventRecord)(event_of(event.event_), stream_of(stream_)), "recording an event");
}

Graph Stream::capture(const std::function<void()>& enqueue) const {
  check(GPU(StreamBeginCapture)(stream_of(stream_), GPU(StreamCaptureModeThreadLocal)),
        "starting a graph");
  GPU(Graph_t) graph = nullptr;
  try {
    enqueue();
  } catch (...) {
    // The stream is of no use until its capture has ended.
    if (GPU(StreamEndCapture)(stream_of(stream_), &graph) == GPU(Success)) {
      static_cast<void>(GPU(GraphDestroy)(graph));
    }
    static_cast<void>(GPU(GetLastError)());
    throw;
  }
  check(GPU(StreamEndCapture)(stream_of(stream_), &graph), "capturing a graph");
  Handle captured = own<GPU(Graph_t), GPU(GraphDestroy)>(graph);
  GPU(GraphExec_t) executable = nullptr;
  check(GPU(GraphInstantiateWithFlags)(&executable, graph, 0), "instantiating a graph");
  return {std::move(captured), own<GPU(GraphExec_t), GPU(GraphExecDestroy)>(executable)};
}

void Stream::replay(const Graph& graph) const {
  check(GPU(GraphLaunch)(static_cast<GPU(GraphExec_t)>(graph.executable.get()), stream_of(stream_)),
        "launching a graph");
}

void Stream::wait() const { check(GPU(StreamSynchronize)(stream_of(stream_)), "work on the GPU"); }

void Stream::wait_ignoring_errors() const noexcept {
  static_cast<void>(GPU(StreamSynchronize)(stream_of(stream_)));
}

}  // namespace assay::gpu
