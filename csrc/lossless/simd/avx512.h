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

INLINE __mmask16 first_mask(int count) { return (__mmask16)_bzhi_u32(0xFFFF, (unsigned)clamp_int(count, 0, LANES)); }
INLINE Ints load_first(const int32_t *from, int count) {
  return (Ints)_mm512_maskz_loadu_epi32(first_mask(count), from);
}
INLINE void store_first(int32_t *to, Ints v, int count) { _mm512_mask_storeu_epi32(to, first_mask(count), (__m512i)v); }

INLINE void spill(Uints x, Ints mask, uint16_t **words) {
  __mmask16 full = _mm512_movepi32_mask((__m512i)mask);
  __m256i halves = _mm512_cvtepi32_epi16((__m512i)x);
  *words -= __builtin_popcount(full);
  _mm256_mask_storeu_epi16(*words, first_mask(__builtin_popcount(full)),
                           _mm256_mask_compress_epi16(halves, full, halves));
}
