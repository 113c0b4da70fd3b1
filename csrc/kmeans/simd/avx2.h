// See plain.h.
#pragma once
#include <immintrin.h>

enum { LANES = 8, TILE_GROUPS = 1 };
typedef int32_t Lanes __attribute__((vector_size(32)));

INLINE __m256i load(const int16_t *from) { return _mm256_loadu_si256((const __m256i *)from); }

INLINE void add_products(Lanes *sums, const int16_t *pairs, const int16_t *point) {
  int32_t pair;
  memcpy(&pair, point, sizeof pair);
  *sums += (Lanes)_mm256_madd_epi16(load(pairs), _mm256_set1_epi32(pair));
}

INLINE void keep_least(Lanes *least, Lanes *least_labels, const Lanes *values, const Lanes *labels) {
  __m256i below = _mm256_cmpgt_epi32((__m256i)*least, (__m256i)*values);
  *least = (Lanes)_mm256_min_epi32((__m256i)*least, (__m256i)*values);
  *least_labels = (Lanes)_mm256_blendv_epi8((__m256i)*least_labels, (__m256i)*labels, below);
}

INLINE __m256i least_in_all_lanes(__m256i values) {
  values = _mm256_min_epi32(values, _mm256_permute2x128_si256(values, values, 1));
  values = _mm256_min_epi32(values, _mm256_shuffle_epi32(values, 0x4E));
  return _mm256_min_epi32(values, _mm256_shuffle_epi32(values, 0xB1));
}

INLINE int winner(const Lanes *values, const Lanes *labels) {
  Lanes losers = *values > (Lanes)least_in_all_lanes((__m256i)*values);
  return ((Lanes)least_in_all_lanes((__m256i)(*labels | (losers & INT32_MAX))))[0];
}

INLINE int32_t dot(const int16_t *point, const int16_t *centre, int dimensions) {
  __m256i sums = _mm256_madd_epi16(load(point), load(centre));
  for (int i = 16; i < dimensions; i += 16)
    sums = _mm256_add_epi32(sums, _mm256_madd_epi16(load(point + i), load(centre + i)));
  __m128i half = _mm_add_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
  half = _mm_add_epi32(half, _mm_shuffle_epi32(half, 0x4E));
  return _mm_cvtsi128_si32(_mm_add_epi32(half, _mm_shuffle_epi32(half, 0xB1)));
}
