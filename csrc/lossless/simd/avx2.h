// See ../vector.h.
#pragma once
#include <immintrin.h>

INLINE Ints minimum(Ints a, Ints b) { return (Ints)_mm256_min_epi32((__m256i)a, (__m256i)b); }
INLINE Ints maximum(Ints a, Ints b) { return (Ints)_mm256_max_epi32((__m256i)a, (__m256i)b); }
INLINE int any(Ints v) { return !_mm256_testz_si256((__m256i)v, (__m256i)v); }
INLINE Ints gather(const int32_t *table, Ints i) { return (Ints)_mm256_i32gather_epi32(table, (__m256i)i, 4); }

INLINE Ints look_up(const int32_t *table, Ints i) {
  Ints parts[4];
  for (int k = 0; k < 4; k++) parts[k] = (Ints)_mm256_permutevar8x32_epi32((__m256i)load(table + 8 * k), (__m256i)i);
  return choose(i > 15, choose(i > 23, parts[3], parts[2]), choose(i > 7, parts[1], parts[0]));
}

INLINE Uints refill(Uints x, const uint16_t **words) {
  Ints low = x >> 16 == 0;
  uint32_t nibbles = (uint32_t)_mm256_movemask_epi8((__m256i)low) & 0x11111111;
  // The product's nibbles count the lanes before each that take a word. The permutation reads three bits.
  Uints ranks = (Uints)splat((int32_t)(nibbles * 0x11111110)) >> (Uints){0, 4, 8, 12, 16, 20, 24, 28};
  __m256i next = _mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)*words));
  *words += __builtin_popcount(nibbles);
  return x << (Uints)(low & 16) | (Uints)((Ints)_mm256_permutevar8x32_epi32(next, (__m256i)ranks) & low);
}
