// Matrices in a device's memory, between guard bands.
#pragma once

#include <assay/plugin.h>

#include <cstdint>

#include "device/open_device.hpp"

namespace assay {

struct OperandSpec {
  assay_format format = ASSAY_FORMAT_F32;
  std::uint64_t rows = 1, cols = 1;
  std::uint64_t stored_rows = rows, stored_cols = cols;  // with padding
  bool transposed = false;
  assay_place place = ASSAY_PLACE_DEVICE;
  std::uint64_t copies = 1;

  /// From one copy to the next.
  [[nodiscard]] std::uint64_t copy_bytes() const;
  /// All that lies between the guard bands.
  [[nodiscard]] std::uint64_t data_bytes() const;
  /// The whole buffer.
  [[nodiscard]] std::uint64_t bytes() const;
};

/// `n` fp32 in one row.
OperandSpec vector_of(std::uint64_t n, assay_place place = ASSAY_PLACE_DEVICE);

class Operand {
 public:
  Operand(OpenDevice& device, const OperandSpec& spec);
  Operand(const Operand&) = delete;
  Operand& operator=(const Operand&) = delete;
  ~Operand();

  [[nodiscard]] assay_matrix matrix(std::uint64_t copy = 0) const;
  /// A row for each copy, with its padding.
  [[nodiscard]] assay_matrix all_copies() const;
  /// The first `rows` times `cols` 32-bit words, whatever they hold. They must end within the
  /// `copy_bytes` of the last copy.
  [[nodiscard]] assay_matrix words(std::uint64_t rows, std::uint64_t cols) const;
  [[nodiscard]] const OperandSpec& spec() const { return spec_; }
  /// What the allocation alone took.
  [[nodiscard]] double allocation_seconds() const { return allocation_seconds_; }
  /// False once anything has written just before or just past the matrices.
  [[nodiscard]] bool guards_intact() const;

 private:
  void release() noexcept;

  OpenDevice& device_;
  OperandSpec spec_;
  void* buffer_ = nullptr;
  double allocation_seconds_ = 0;
};

}  // namespace assay
