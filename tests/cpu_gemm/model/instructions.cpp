#include <array>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <cstring>

#include "../reference.hpp"
#include "immintrin.h"

namespace {

template <class Lane, class Vector>
auto lanes_of(const Vector& vector) {
  std::array<Lane, sizeof vector / sizeof(Lane)> lanes{};
  std::memcpy(lanes.data(), &vector, sizeof vector);
  return lanes;
}

template <class Vector, class Lanes>
Vector vector_of(const Lanes& lanes) {
  static_assert(sizeof(Vector) == sizeof lanes);
  Vector vector;
  std::memcpy(&vector, lanes.data(), sizeof vector);
  return vector;
}

/// Adds the products within each 32 bits, without saturation.
template <class A, class B, class Vector>
Vector dot(Vector sums, Vector a, Vector b) {
  auto result = lanes_of<std::uint32_t>(sums);
  const auto left = lanes_of<A>(a);
  const auto right = lanes_of<B>(b);
  for (std::size_t at = 0; at < left.size(); ++at) {
    result[at * sizeof(A) / 4] += static_cast<std::uint32_t>(left[at] * right[at]);
  }
  return vector_of<Vector>(result);
}

float widen(std::uint16_t bf16) { return std::bit_cast<float>(std::uint32_t{bf16} << 16); }

void require(bool allowed) {
  if (!allowed) std::abort();
}

struct Tile {
  std::size_t rows = 0, row_bytes = 0;  // 0 until configured
  std::array<std::array<std::uint32_t, 16>, 16> words{};
};

thread_local std::array<Tile, 8> tiles;

Tile& configured(int number) {
  require(tiles.at(number).rows != 0);
  return tiles.at(number);
}

/// Calls `add(sum, word of A, word of B)` as every tile product does.
template <class Add>
void tile_product(int sums, int left, int right, Add add) {
  Tile& c = configured(sums);
  const Tile& a = configured(left);
  const Tile& b = configured(right);
  require(sums != left && sums != right && left != right);
  require(c.rows == a.rows && c.row_bytes == b.row_bytes && a.row_bytes == 4 * b.rows);
  for (std::size_t m = 0; m < c.rows; ++m) {
    for (std::size_t k = 0; k < b.rows; ++k) {
      for (std::size_t n = 0; n < c.row_bytes / 4; ++n) {
        add(c.words[m][n], a.words[m][k], b.words[k][n]);
      }
    }
  }
}

}  // namespace

__m512 _mm512_fmadd_ps(__m512 a, __m512 b, __m512 c) { return a * b + c; }
__m512d _mm512_fmadd_pd(__m512d a, __m512d b, __m512d c) { return a * b + c; }

__m512i _mm512_madd_epi16(__m512i a, __m512i b) { return _mm512_dpwssd_epi32(__m512i{}, a, b); }

__m512i _mm512_ternarylogic_epi32(__m512i a, __m512i b, __m512i c, int table) {
  __m512i result{};
  for (int row = 0; row < 8; ++row) {
    if ((table >> row & 1) == 0) continue;
    result |= ((row & 4) != 0 ? a : ~a) & ((row & 2) != 0 ? b : ~b) & ((row & 1) != 0 ? c : ~c);
  }
  return result;
}

__m512 _mm512_maskz_cvtph_ps(std::uint16_t mask, __m256i halves) {
  const auto from = lanes_of<std::uint16_t>(halves);
  __m512 result{};
  for (int at = 0; at < 16; ++at) {
    if ((mask >> at & 1) == 0) continue;
    result[at] = static_cast<float>(assay::test::value_of(ASSAY_FORMAT_F16, from[at]));
  }
  return result;
}

__m256i _mm512_maskz_cvtps_ph(std::uint16_t mask, __m512 floats, int rounding) {
  require(rounding == _MM_FROUND_TO_NEAREST_INT);
  std::array<std::uint16_t, 16> result{};
  for (int at = 0; at < 16; ++at) {
    if ((mask >> at & 1) == 0) continue;
    result[at] = static_cast<std::uint16_t>(assay::test::nearest(ASSAY_FORMAT_F16, floats[at]));
  }
  return vector_of<__m256i>(result);
}

__m256bh _mm512_cvtneps_pbh(__m512 floats) {
  std::array<std::uint16_t, 16> result{};
  for (int at = 0; at < 16; ++at) {
    const float value = floats[at];
    const float flushed = std::fpclassify(value) == FP_SUBNORMAL ? value * 0 : value;
    result[at] = static_cast<std::uint16_t>(assay::test::nearest(ASSAY_FORMAT_BF16, flushed));
  }
  return vector_of<__m256bh>(result);
}

__m512 _mm512_dpbf16_ps(__m512 sums, __m512bh a, __m512bh b) {
  const auto left = lanes_of<std::uint16_t>(a);
  const auto right = lanes_of<std::uint16_t>(b);
  for (int at = 31; at >= 0; --at) sums[at / 2] += widen(left[at]) * widen(right[at]);
  return sums;
}

__m512i _mm512_dpbusd_epi32(__m512i sums, __m512i a, __m512i b) {
  return dot<std::uint8_t, std::int8_t>(sums, a, b);
}
__m512i _mm512_dpwssd_epi32(__m512i sums, __m512i a, __m512i b) {
  return dot<std::int16_t, std::int16_t>(sums, a, b);
}
__m256i _mm256_dpbusd_avx_epi32(__m256i sums, __m256i a, __m256i b) {
  return dot<std::uint8_t, std::int8_t>(sums, a, b);
}
__m256i _mm256_dpwssd_avx_epi32(__m256i sums, __m256i a, __m256i b) {
  return dot<std::int16_t, std::int16_t>(sums, a, b);
}

void _tile_loadconfig(const void* configuration) {
  const auto* bytes = static_cast<const std::uint8_t*>(configuration);
  require(bytes[0] == 1);
  for (std::size_t at = 1; at < 64; ++at) {
    const bool describes_a_tile = (at >= 16 && at < 32) || (at >= 48 && at < 56);
    require(describes_a_tile || bytes[at] == 0);
  }
  for (std::size_t at = 0; at < tiles.size(); ++at) {
    tiles[at] = {bytes[48 + at], bytes[16 + 2 * at] + std::size_t{256} * bytes[17 + 2 * at]};
    require(tiles[at].rows <= 16 && tiles[at].row_bytes <= 64);
  }
}

void _tile_release() { tiles = {}; }

void _tile_zero(int tile) { configured(tile).words = {}; }

void _tile_loadd(int tile, const void* base, std::size_t stride) {
  Tile& to = configured(tile);
  for (std::size_t row = 0; row < to.rows; ++row) {
    std::memcpy(to.words[row].data(), static_cast<const char*>(base) + row * stride, to.row_bytes);
  }
}

void _tile_stream_loadd(int tile, const void* base, std::size_t stride) {
  _tile_loadd(tile, base, stride);
}

void _tile_stored(int tile, void* base, std::size_t stride) {
  const Tile& from = configured(tile);
  for (std::size_t row = 0; row < from.rows; ++row) {
    std::memcpy(static_cast<char*>(base) + row * stride, from.words[row].data(), from.row_bytes);
  }
}

void _tile_dpbssd(int sums, int a, int b) {
  tile_product(sums, a, b, [](std::uint32_t& sum, std::uint32_t x, std::uint32_t y) {
    for (int shift = 0; shift < 32; shift += 8) {
      sum += static_cast<std::int8_t>(x >> shift) * static_cast<std::int8_t>(y >> shift);
    }
  });
}

void _tile_dpbf16ps(int sums, int a, int b) {
  tile_product(sums, a, b, [](std::uint32_t& sum, std::uint32_t x, std::uint32_t y) {
    auto total = std::bit_cast<float>(sum);
    for (int shift = 0; shift < 32; shift += 16) {
      total += widen(static_cast<std::uint16_t>(x >> shift)) *
               widen(static_cast<std::uint16_t>(y >> shift));
    }
    sum = std::bit_cast<std::uint32_t>(total);
  });
}
