// Stands in for the compiler's header, so that the kernels for instructions which this CPU may lack
// can run unchanged. Each function follows Intel's definition of its instruction, lane by lane.
#pragma once

#include <cstddef>
#include <cstdint>

using __m256i [[gnu::vector_size(32)]] = long long;
using __m256bh [[gnu::vector_size(32)]] = short;
using __m512i [[gnu::vector_size(64)]] = long long;
using __m512 [[gnu::vector_size(64)]] = float;
using __m512d [[gnu::vector_size(64)]] = double;
using __m512bh [[gnu::vector_size(64)]] = short;

constexpr int _MM_FROUND_TO_NEAREST_INT = 0;

__m512 _mm512_fmadd_ps(__m512 a, __m512 b, __m512 c);
__m512d _mm512_fmadd_pd(__m512d a, __m512d b, __m512d c);
__m512i _mm512_madd_epi16(__m512i a, __m512i b);
__m512i _mm512_ternarylogic_epi32(__m512i a, __m512i b, __m512i c, int table);
__m512 _mm512_maskz_cvtph_ps(std::uint16_t mask, __m256i halves);
__m256i _mm512_maskz_cvtps_ph(std::uint16_t mask, __m512 floats, int rounding);
__m256bh _mm512_cvtneps_pbh(__m512 floats);
__m512 _mm512_dpbf16_ps(__m512 sums, __m512bh a, __m512bh b);
__m512i _mm512_dpbusd_epi32(__m512i sums, __m512i a, __m512i b);
__m512i _mm512_dpwssd_epi32(__m512i sums, __m512i a, __m512i b);
__m256i _mm256_dpbusd_avx_epi32(__m256i sums, __m256i a, __m256i b);
__m256i _mm256_dpwssd_avx_epi32(__m256i sums, __m256i a, __m256i b);

// These abort where the hardware would fault.
void _tile_loadconfig(const void* configuration);
void _tile_release();
void _tile_zero(int tile);
void _tile_loadd(int tile, const void* base, std::size_t stride);
void _tile_stream_loadd(int tile, const void* base, std::size_t stride);
void _tile_stored(int tile, void* base, std::size_t stride);
void _tile_dpbssd(int sums, int a, int b);
void _tile_dpbf16ps(int sums, int a, int b);
