#include "verify/spread.hpp"

#include <bit>

namespace assay {

std::optional<Spread> spread_of(const assay_outcome& wrong, const assay_matrix& matrix,
                                std::uint64_t parts) {
  constexpr std::uint64_t kLargestTile = 256, kFewestLanes = 4;
  /// With fewer wrong values, columns agree in their low bits by chance.
  constexpr std::uint64_t kLaneEvidence = 8;
  if (wrong.wrong_bits == 0) return std::nullopt;
  const std::uint64_t rows = wrong.last_row - wrong.first_wrong / matrix.cols + 1;
  const std::uint64_t cols = wrong.greatest_col / parts - wrong.least_col / parts + 1;
  if (rows == 1) return cols == 1 ? Spread::kElement : Spread::kRow;
  if (cols == 1) return Spread::kColumn;
  if (wrong.wrong >= kLaneEvidence && wrong.col_changes % kFewestLanes == 0) return Spread::kLane;
  const bool is_whole_matrix = rows == matrix.rows && cols * parts == matrix.cols;
  const bool is_dense = 8 * wrong.wrong >= rows + cols;
  if (rows <= kLargestTile && cols <= kLargestTile && !is_whole_matrix && is_dense) {
    return Spread::kTile;
  }
  return std::has_single_bit(wrong.wrong_bits) ? Spread::kBit : Spread::kScattered;
}

}  // namespace assay
