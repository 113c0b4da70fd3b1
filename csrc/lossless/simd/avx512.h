// See ../vector.h.
#pragma once
#include <immintrin.h>

INLINE Ints minimum(Ints a, Ints b) { return (Ints)_mm512_min_epi32((__m512i)a, (__m512i)b); }
INLINE Ints maximum(Ints a, Ints b) { return (Ints)_mm512_max_epi32((__m512i)a, (__m512i)b); }
INLINE int any(Ints v) { return _mm512_test_epi32_mask((__m512i)v, (__m512i)v) != 0; }
INLINE Ints gather(const int32_t *table, Ints i) { return (Ints)_mm512_i32gather_epi32((__m512i)i, table, 4); }

INLINE Ints look_up(const int32_t *table, Ints i) {
  return (Ints)_mm512_permutex2var_epi32((__m512i)load(table), (__m512i)i, (__m512i)load(table + 16));
}

INLINE Uints refill(Uints x, const uint16_t **words) {
  __mmask16 low = _mm512_cmplt_epu32_mask((__m512i)x, _mm512_set1_epi32(1 << 16));
  __m512i next = _mm512_cvtepu16_epi32(_mm256_loadu_si256((const __m256i *)*words));
  *words += __builtin_popcount(low);
  return (Uints)_mm512_mask_or_epi32((__m512i)x, low, (__m512i)(x << 16), _mm512_mask_expand_epi32(next, low, next));
}
