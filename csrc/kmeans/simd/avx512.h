// See plain.h.
#pragma once
#include <immintrin.h>

enum { LANES = 16, TILE_GROUPS = 2 };
typedef int32_t Lanes __attribute__((vector_size(64)));

INLINE void add_products(Lanes *sums, const int16_t *pairs, const int16_t *point) {
  int32_t pair;
  memcpy(&pair, point, sizeof pair);
  *sums = (Lanes)_mm512_dpwssd_epi32((__m512i)*sums, _mm512_load_si512(pairs), _mm512_set1_epi32(pair));
}

INLINE void keep_least(Lanes *least, Lanes *least_labels, const Lanes *values, const Lanes *labels) {
  __mmask16 below = _mm512_cmplt_epi32_mask((__m512i)*values, (__m512i)*least);
  *least = (Lanes)_mm512_min_epi32((__m512i)*least, (__m512i)*values);
  *least_labels = (Lanes)_mm512_mask_mov_epi32((__m512i)*least_labels, below, (__m512i)*labels);
}

INLINE int winner(const Lanes *values, const Lanes *labels) {
  __m512i least = _mm512_set1_epi32(_mm512_reduce_min_epi32((__m512i)*values));
  return _mm512_mask_reduce_min_epi32(_mm512_cmpeq_epi32_mask((__m512i)*values, least), (__m512i)*labels);
}

INLINE int32_t dot(const int16_t *point, const int16_t *centre, int dimensions) {
  __m512i sums = _mm512_madd_epi16(_mm512_loadu_si512(point), _mm512_loadu_si512(centre));
  for (int i = 32; i < dimensions; i += 32)
    sums = _mm512_dpwssd_epi32(sums, _mm512_loadu_si512(point + i), _mm512_loadu_si512(centre + i));
  return _mm512_reduce_add_epi32(sums);
}
