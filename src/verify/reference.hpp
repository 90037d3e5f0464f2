// Elements of C = A B, computed again on the host from the seed alone.
#pragma once

#include <optional>
#include <vector>

#include "device/open_device.hpp"
#include "verify/rounding.hpp"
#include "verify/seeded.hpp"

namespace assay {

struct Product {
  Precision precision;
  Seeded a, b;
  assay_matrix c;
  bool exact;
};

using Indices = std::vector<std::uint64_t>;

/// `count` indices from `first` on.
Indices indices_from(std::uint64_t first, std::uint64_t count);

/// The bits of a whole number that is given modulo 2^64.
std::uint64_t bits_of_whole(assay_format format, std::uint64_t whole);

/// Checks the scalars where the rows and the columns cross, and throws WrongResult for the first
/// that is wrong. Returns how far each is from its true value, row after row.
std::vector<double> require_elements(OpenDevice& device, const Product& product,
                                     const Indices& rows, const Indices& cols);

/// A grid of a few elements, with the corners.
void require_sampled_elements(OpenDevice& device, const Product& product);

/// Looks along the row and the column of a wrong scalar for others.
std::optional<Spread> spread_around(OpenDevice& device, const Product& product, std::uint64_t row,
                                    std::uint64_t col);

}  // namespace assay
