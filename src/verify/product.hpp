// Checking every element of C = A B without multiplying matrices. Each check throws WrongResult.
#pragma once

#include <cmath>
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

/// Part of a row of C.
struct Segment {
  std::uint64_t row = 0, left = 0;
  double residual = 0;  // its weighted sum, less what A and B say that it should be

  [[nodiscard]] bool is_worse_than(const Segment& other) const {
    return !std::isnan(other.residual) && !(std::abs(residual) <= std::abs(other.residual));
  }
};

/// The same for a product that is rounded, in fp64 and for short segments of each row. Returns the
/// segment that is furthest off, and throws nothing. C must be finite.
Segment worst_segment(OpenDevice& device, const Product& product);
/// Computes that segment again on the host. Only this decides.
void require_segment(OpenDevice& device, const Product& product, const Segment& worst);

/// The host computes all of a product of sparse booleans, 64 elements at a time.
void require_boolean_product(OpenDevice& device, const Product& product);

/// The most memory that these checks take beside the matrices.
struct CheckMemory {
  std::uint64_t device_bytes, host_bytes;
};
CheckMemory check_memory(Dtype dtype, const Shape& shape, std::uint64_t batch);

/// A hash of each row's bits.
std::vector<std::uint64_t> row_hashes(OpenDevice& device, assay_matrix matrix);

}  // namespace assay
