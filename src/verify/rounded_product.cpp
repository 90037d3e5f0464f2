#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "model/dtype.hpp"
#include "verify/evidence.hpp"
#include "verify/product.hpp"

namespace assay {
namespace {

using Reals = std::vector<double>;

/// Each of the weights of `project_real` sums one segment.
constexpr std::uint64_t kSegments = ASSAY_REAL_WEIGHTS;
/// Longer sides are cut into pieces of this length, which limits the memory for their sums.
constexpr std::uint64_t kPiece = 1 << 16;

/// A segment is short enough that one wrong element stands out from the rounding of the others.
std::uint64_t segment_length(const Product& product) {
  const std::uint64_t longest = info_of(product.precision.dtype).input_bits < 24 ? 64 : 256;
  const std::uint64_t even_share = 2 * ((product.c.cols + 2 * kSegments - 1) / (2 * kSegments));
  return std::min(longest, even_share);
}

/// From 1 to 1.5 with a random sign, so that equal errors do not cancel.
double weight_of(const Product& product, std::uint64_t col) {
  const std::uint64_t word = random_word(product.a.pattern.seed, Stream::kWeights, col);
  return (1 + static_cast<double>(word >> 12) * 0x1p-53) * (word % 2 == 0 ? 1 : -1);
}

class Checksums {
 public:
  Checksums(OpenDevice& device, const Product& product) : device_(device), product_(product) {}

  Segment worst() {
    Segment worst;
    for (std::uint64_t left = 0; left < product_.c.cols; left += width_) {
      for (std::uint64_t top = 0; top < product_.c.rows; top += kPiece) {
        const Reals found = residuals(top, left);
        for (std::size_t at = 0; at < found.size(); ++at) {
          if (std::abs(found[at]) <= std::abs(worst.residual)) continue;
          worst = {top + at / kSegments, left + at % kSegments * length_, found[at]};
          if (std::isnan(worst.residual)) return worst;
        }
      }
    }
    return worst;
  }

 private:
  /// With `turned`, the weights for a complex row times i: (x, y, ...) becomes (-y, x, ...).
  [[nodiscard]] Reals weights(std::uint64_t left, bool turned) const {
    Reals all(width_ * kSegments);
    for (std::uint64_t col = 0; col < width_; ++col) {
      const double sign = turned && col % 2 == 1 ? -1 : 1;
      all[col * kSegments + col / length_] =
          sign * weight_of(product_, left + (turned ? col ^ 1 : col));
    }
    return all;
  }

  /// B w for a piece of B's rows, as weights for the columns of A.
  Reals through_b(std::uint64_t first, std::uint64_t left) {
    const assay_matrix b = block_of(product_.b.matrix, first, left, kPiece, width_);
    Reals real = device_.project_real(b, weights(left, false));
    if (parts_ == 1) return real;
    const Reals imaginary = device_.project_real(b, weights(left, true));
    Reals both;
    for (std::size_t at = 0; at < real.size(); at += kSegments) {
      both.insert(both.end(), real.data() + at, real.data() + at + kSegments);
      both.insert(both.end(), imaginary.data() + at, imaginary.data() + at + kSegments);
    }
    return both;
  }

  Reals residuals(std::uint64_t top, std::uint64_t left) {
    Reals sums =
        device_.project_real(block_of(product_.c, top, left, kPiece, width_), weights(left, false));
    for (std::uint64_t first = 0; first < product_.b.matrix.rows; first += kPiece) {
      const Reals expected = device_.project_real(
          block_of(product_.a.matrix, top, first * parts_, kPiece, kPiece * parts_),
          through_b(first, left));
      std::transform(sums.begin(), sums.end(), expected.begin(), sums.begin(), std::minus{});
    }
    return sums;
  }

  OpenDevice& device_;
  const Product& product_;
  std::uint64_t parts_ = parts_of(product_.precision.dtype);
  std::uint64_t length_ = segment_length(product_), width_ = kSegments * length_;
};

}  // namespace

Segment worst_segment(OpenDevice& device, const Product& product) {
  return Checksums(device, product).worst();
}

void require_segment(OpenDevice& device, const Product& product, const Segment& worst) {
  const std::uint64_t left = std::min(worst.left, product.c.cols);
  const Indices cols = indices_from(left, std::min(segment_length(product), product.c.cols - left));
  const Reals errors = require_elements(device, product, {worst.row}, cols);

  // A checksum that is wrong itself would draw the search away from a wrong element. Its own
  // rounding, in fp64, is far below this.
  double residual = 0;
  for (std::size_t at = 0; at < cols.size(); ++at)
    residual += weight_of(product, cols[at]) * errors[at];
  if (std::abs(worst.residual - residual) <=
      0x1p-20 * typical_output(product.precision, product.b.matrix.rows)) {
    return;
  }
  throw WrongResult(fmt::format(
      "a checksum of row {} of the product was computed wrongly: it is off by {:.3g}, although the "
      "elements are right",
      worst.row, worst.residual - residual));
}

}  // namespace assay
