// Operands whose product is exact, and that product by three plain loops.
#pragma once

#include <assay/plugin.h>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace assay::test {

/// As sdk::decode, but it knows infinities.
double value_of(assay_format format, std::uint64_t bits);

/// The bits of the nearest floating-point number, ties to even.
std::uint64_t nearest(assay_format format, double value);

/// A, B and C, each in an allocation of exactly its size. A and B hold small whole numbers if they
/// are floats and any values otherwise; C is poisoned.
class Operands {
 public:
  Operands(const assay_work& work, std::uint64_t seed);

  [[nodiscard]] const assay_matrix* matrices() const { return matrices_.data(); }
  [[nodiscard]] const std::vector<char>& result() const { return storage_[2]; }

  /// Replaces the inputs with numbers whose sums depend on their order.
  void randomize_inputs();
  void poison();

 private:
  std::array<std::vector<char>, 3> storage_;
  std::array<assay_matrix, 3> matrices_{};
};

/// The same product with other storage, or a batch of it.
assay_work in_form(assay_work work, bool transposed_a, bool transposed_b, std::uint64_t batch);

/// Describes the first wrong scalar of C, or is empty.
std::string first_mismatch(const assay_work& work, const assay_matrix* operands);

}  // namespace assay::test
