// Checking every element of C = A B without multiplying matrices. Each check throws WrongResult.
#pragma once

#include <vector>

#include "verify/reference.hpp"

namespace assay {

/// Freivalds' check of an exact product: C w = A (B w) for random w, modulo 2^64. The weights are
/// odd, so that one wrong element in a row always shows.
class Probe {
 public:
  /// Reads A and B.
  Probe(OpenDevice& device, const Product& product);
  /// Reads all of C.
  void check(OpenDevice& device, const Product& product) const;

 private:
  std::vector<std::uint64_t> weights_, expected_;
};

/// The same for a product that is rounded, in fp64 and for short segments of each row. The segment
/// that is furthest off is computed again on the host, and only that decides. C must be finite.
void require_rounded_product(OpenDevice& device, const Product& product);

/// The host computes all of a product of sparse booleans, 64 elements at a time.
void require_boolean_product(OpenDevice& device, const Product& product);

/// The most memory that these checks take beside the matrices.
struct CheckMemory {
  std::uint64_t device_bytes, host_bytes;
};
CheckMemory check_memory(Dtype dtype, const Shape& shape);

/// A hash of each row's bits.
std::vector<std::uint64_t> row_hashes(OpenDevice& device, assay_matrix matrix);

}  // namespace assay
