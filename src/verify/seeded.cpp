#include "verify/seeded.hpp"

#include <assay/sdk/pattern.hpp>

namespace assay {

assay_pattern make_pattern(assay_pattern_kind kind, std::uint64_t seed, Stream stream,
                           std::uint64_t parameter) {
  return {kind, static_cast<std::uint32_t>(stream), seed, parameter, 1};
}

std::uint64_t random_word(std::uint64_t seed, Stream stream, std::uint64_t index) {
  const sdk::Draw words = sdk::draw(make_pattern(ASSAY_PATTERN_UNIFORM, seed, stream), 0, index);
  return std::uint64_t{words.v[0]} << 32 | words.v[1];
}

std::uint64_t Seeded::bits(std::uint64_t row, std::uint64_t col) const {
  return sdk::pattern_bits(pattern, matrix, row, col);
}

double Seeded::value(std::uint64_t row, std::uint64_t col) const {
  return sdk::decode(matrix.format, bits(row, col));
}

std::uint64_t Seeded::whole(std::uint64_t row, std::uint64_t col) const {
  return static_cast<std::uint64_t>(static_cast<std::int64_t>(value(row, col)));
}

}  // namespace assay
