// What the plug-ins for MPI, libfabric and NCCL share.
#pragma once

#include <sched.h>

#include <algorithm>
#include <assay/sdk/backend.hpp>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string>

#include "modules/transport_table.h"

namespace assay::plugins {

/// A source and a target in the host's memory. They start on a page, as RDMA wants.
class HostBuffers {
 public:
  explicit HostBuffers(std::uint64_t bytes)
      : each_((bytes + kPage - 1) / kPage * kPage),
        memory_(static_cast<char*>(std::aligned_alloc(kPage, 2 * each_)), std::free) {
    if (!memory_) throw sdk::Failure(ASSAY_NO_MEMORY, "there is no memory for the messages");
  }

  [[nodiscard]] char* source() const { return memory_.get(); }
  [[nodiscard]] char* target() const { return memory_.get() + each_; }
  /// Of both, which are adjacent.
  [[nodiscard]] std::uint64_t bytes() const { return 2 * each_; }

  void write(std::uint64_t offset, const void* from, std::uint64_t bytes) const {
    std::memcpy(source() + offset, from, bytes);
  }
  void poison(std::uint64_t offset, std::uint64_t bytes) const {
    std::memset(target() + offset, ASSAY_POISON_BYTE, bytes);
  }
  void read(std::uint64_t offset, void* to, std::uint64_t bytes) const {
    std::memcpy(to, target() + offset, bytes);
  }

 private:
  static constexpr std::uint64_t kPage = 4096;
  std::uint64_t each_;
  std::unique_ptr<char, void (*)(void*)> memory_;
};

/// Polls until `done`, or throws at the limit. The clock is read too seldom to show in a latency.
template <class Done>
void spin_until(double timeout_seconds, const Done& done) {
  using Clock = std::chrono::steady_clock;
  constexpr unsigned kSpinsPerClockRead = 256;
  Clock::time_point read_at;
  double waited = 0;
  for (std::uint64_t spins = 1; !done(); ++spins) {
    if (spins % kSpinsPerClockRead != 0) continue;
    sched_yield();  // the other end may be waiting for this CPU
    const Clock::time_point now = Clock::now();
    // A long gap means that this process did not run either.
    if (spins > kSpinsPerClockRead)
      waited += std::min(std::chrono::duration<double>(now - read_at).count(), 0.25);
    read_at = now;
    if (waited > timeout_seconds) {
      throw sdk::Failure(ASSAY_ERROR,
                         "no reply arrived within " + std::to_string(std::lround(waited)) + " s");
    }
  }
}

/// Makes a transport's table of a class that is constructed from an `assay_group`.
template <class Group>
class TransportTable {
 public:
  template <class Body>
  static assay_status guarded(const Body& body) {
    try {
      body();
      return ASSAY_OK;
    } catch (const sdk::Failure& failure) {
      text = failure.what();
      return failure.status();
    }
  }

  static constexpr assay_transport make(decltype(assay_transport::adapters) adapters = nullptr) {
    return {
        .version = ASSAY_TRANSPORT_VERSION,
        .on_device = Group::kOnDevice,
        .message = [] { return text.c_str(); },
        .adapters = adapters,
        .open = open,
        .address = [](std::uint32_t local) { return (text = group->address(local)).c_str(); },
        .join =
            [](const char* const* addresses) { return guarded([&] { group->join(addresses); }); },
        .route = [] { return (text = group->route()).c_str(); },
        .write_source =
            [](std::uint32_t local, auto... rest) {
              return guarded([&] { group->buffers(local).write(rest...); });
            },
        .poison_target =
            [](std::uint32_t local, auto... rest) {
              return guarded([&] { group->buffers(local).poison(rest...); });
            },
        .read_target =
            [](std::uint32_t local, auto... rest) {
              return guarded([&] { group->buffers(local).read(rest...); });
            },
        .run = [](auto... arguments) { return guarded([&] { group->run(arguments...); }); }};
  }

 private:
  static assay_status open(const assay_group* wanted) {
    group.reset();
    return guarded([&] { group = std::make_unique<Group>(*wanted); });
  }

  static inline std::string text;
  static inline std::unique_ptr<Group> group;
};

}  // namespace assay::plugins
