// The part of the CUDA and HIP runtimes that this plug-in uses, with owners for its handles.
// No vendor's header is needed here, so most of the plug-in is compiled once for both.
// A call that fails throws sdk::Failure with the status that errors.hpp gives the error.
#pragma once

#include <assay/sdk/backend.hpp>
#include <cstdint>
#include <functional>
#include <memory>

#include "kernels/all.hpp"

namespace assay::gpu {

using Handle = std::unique_ptr<void, void (*)(void*)>;

/// Makes the device the calling thread's, and loads every kernel, so that no launch has to.
void select_device(std::uint32_t index);
std::uint64_t free_device_bytes();
/// Waits for every stream, such as the one on which a library sets up a new handle.
void wait_for_device();

/// Neither zeroed nor touched.
void* allocate_bytes(assay_place place, std::uint64_t bytes);
void free_bytes(assay_place place, void* memory) noexcept;
Handle device_memory(std::uint64_t bytes);

/// Host memory that kernels write to.
struct Mapped {
  Handle host;
  void* on_device;
};
Mapped mapped_memory(std::uint64_t bytes);

class Event {
 public:
  Event();
  /// Sleeps rather than spins: a node has more GPUs than CPUs to spare.
  void wait() const;
  [[nodiscard]] double seconds_since(const Event& start) const;

 private:
  friend class Stream;
  Handle event_;
};

/// Captured work, ready to be replayed.
struct Graph {
  Handle captured, executable;
};

/// Work runs in the order of the calls, which return at once.
class Stream {
 public:
  Stream();

  template <class Kernel>
  void launch(Kernel kernel, std::uint64_t blocks) const {
    launch(Kernels::index_of<Kernel>(), &kernel, blocks);
  }
  /// Between any two places. With pageable memory the runtime may wait.
  void copy(void* to, const void* from, std::uint64_t bytes) const;
  void fill(void* device_memory, int byte, std::uint64_t bytes) const;
  void zero(void* device_memory, std::uint64_t bytes) const { fill(device_memory, 0, bytes); }
  void record(const Event& event) const;
  /// Later work waits until the event, as last recorded, has happened.
  void start_after(const Event& event) const;

  /// `enqueue` may only queue kernels and device copies on this stream.
  [[nodiscard]] Graph capture(const std::function<void()>& enqueue) const;
  void replay(const Graph& graph) const;

  void wait() const;
  /// For destructors, which must not free what queued work uses, and cannot report an error.
  void wait_ignoring_errors() const noexcept;

  [[nodiscard]] void* native() const { return stream_.get(); }

 private:
  void launch(std::size_t kernel, void* arguments, std::uint64_t blocks) const;

  Handle stream_;
};

}  // namespace assay::gpu
