// Moves a burn's work to other multiprocessors from turn to turn.
#pragma once

#include <cstdint>

#include "runtime.hpp"

namespace assay::gpu {

/// A library gives no say in where its blocks run, and a product that is cut up differently may
/// round differently. So the product stays as it is, and some multiprocessors are busy when it
/// starts: its first blocks then go to the others.
class Rotation {
 public:
  Rotation(const Stream& stream, std::uint32_t units) : stream_(stream), units_(units) {}
  ~Rotation() { beside_.wait_ignoring_errors(); }
  Rotation(const Rotation&) = delete;
  Rotation& operator=(const Rotation&) = delete;

  /// Call it just before work that takes `seconds` is queued. Turn 0 stays where it is.
  void before(std::uint64_t turn, double seconds) const;

 private:
  const Stream& stream_;
  std::uint32_t units_;
  Stream beside_;
  Event ready_;
};

}  // namespace assay::gpu
