#pragma once

#include <cstdint>

#include "python.hpp"

namespace assay::pytorch {

/// Zeroed bytes in a tensor from PyTorch's own allocator. Every buffer handle points to one.
class Bytes : public sdk::Interface {
 public:
  Bytes(Python& python, assay_place place, std::uint64_t count);
  ~Bytes() override;

  /// Python's name for the tensor.
  [[nodiscard]] std::uintptr_t handle() const { return reinterpret_cast<std::uintptr_t>(this); }

  void read(std::uint64_t offset, std::uint64_t count, void* to) const;
  void write(std::uint64_t offset, std::uint64_t count, const void* from);
  void fill(std::uint64_t offset, std::uint64_t count, std::uint8_t byte);
  [[nodiscard]] bool equals(std::uint64_t offset, std::uint64_t count, const Bytes& other,
                            std::uint64_t other_offset) const;

 private:
  Python& python_;
};

inline Bytes& bytes_of(const assay_matrix& matrix) { return *static_cast<Bytes*>(matrix.buffer); }

}  // namespace assay::pytorch
